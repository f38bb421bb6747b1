/* This node's unfinished calls. Each goes to the leader, here or elsewhere, and again to each new
 * leader, until it is answered or its deadline has passed. */
#pragma once

#include "proto/frame.h"
#include "server/cluster/call.h"
#include "server/cluster/reports/latency.h"

struct partition;

struct calls {
    struct list in_transit;
    struct list unsent;    /* while the link to the leader is congested */
    struct list forwarded; /* to the current leader, oldest first */
    struct list lent;      /* by seq */
    uint64_t session, last_tag;
    uint64_t next_deadline_boot_us;
    struct columns shape;

    /* Of the batches that have finished. Guests are those that followers forwarded. */
    struct latencies own_latencies, guest_latencies;
    uint64_t not_applied_count, maybe_applied_count; /* own ones only */
};

void calls_init(struct calls *calls, uint64_t session);
void calls_free(struct calls *calls);

/* Starts the call's clock. */
void call_begin(struct partition *node, struct call *call);

/* Starts it again. */
void call_renew(struct partition *node, struct call *call);

/* Sends a batch towards the leader, or keeps it until there is one. */
void call_route(struct partition *node, struct call *call);

/* Counts one sending of the call, just before it runs or leaves. */
void call_note_sending(struct partition *node, struct call *call);

/* The verdict on the latest sending. It finishes the call, unless sending again can help. */
void call_resolve(struct partition *node, struct call *call, enum verdict verdict);

/* Finishes the call with no answer. */
void call_expire(struct partition *node, struct call *call);

/* Takes the call out of every list, with no verdict. */
void call_withdraw(struct partition *node, struct call *call);

/* There is a new leader, or a new link to it. */
void calls_resend(struct partition *node);

/* Forwards what the link to the leader has room for. */
void calls_send_more(struct partition *node);

void calls_expire(struct partition *node);

/* False if the Answer is malformed. */
bool calls_take_answer(struct partition *node, const struct frame *frame);
