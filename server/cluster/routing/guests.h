/* The calls that followers have forwarded to this leader. */
#pragma once

#include "server/cluster/outbox.h"

struct guests {
    struct list spare;
    size_t spare_count;
};

void guests_init(struct guests *guests);
void guests_free(struct guests *guests);

/* False if the Forward is malformed. */
bool guests_take_forward(struct partition *node, struct contact *origin, const struct frame *frame);

/* Sends the Answer for a finished call. */
void guest_finish(struct partition *node, struct call *call);

/* Tells its node that the call sleeps, and that its time has started again. */
void guest_renew(struct call *call);

/* Forgets the calls from a contact that is closing. Their follower will send them again. */
void guests_dismiss(struct partition *node, const struct contact *origin);
