/* The listeners of all nodes, as their leader sees them. What the tracker has to tell one leaves at
 * once (C1), unless a reply of its own is held: then it travels with that reply. */
#pragma once

#include "server/cluster/outbox.h"
#include "server/ops/listening/tracker.h"
#include "server/ops/slots.h"

struct hearer {
    struct tracked_client client;
    struct topic_reader subscriber;
    struct contact *origin; /* NULL for one of this node's own */
    uint64_t handle;
    struct call *call; /* its latest, until that has left the leader */
    bool has_reply;    /* that call has run */
    struct list in_delayed;
};

struct audience {
    struct tracker *tracker; /* NULL until somebody tracks */
    struct slots own;        /* a follower's are with its contact */
    struct list delayed;     /* by a congested link */
    struct topics topics;
    bool is_out_of_touch;
};

void audience_init(struct audience *audience);

/* The node leads no more. Its followers must have been dismissed. */
void audience_end(struct partition *node);

/* Forgets the listeners behind a contact that is closing, and cuts their leases short. If their
 * node lives, it will bring them again. */
void audience_dismiss(struct partition *node, struct contact *origin);

/* One that `resumes` may have missed changes. */
void audience_listen(struct partition *node, struct contact *origin, uint64_t handle,
                     const struct interest *interest, bool resumes);
void audience_subscribe(struct partition *node, struct contact *origin, uint64_t handle,
                        enum topic_kind kind, struct slice name, bool subscribes);
void audience_leave(struct partition *node, struct contact *origin, uint64_t handle);

/* False if the Listen, Subscribe or Leave is malformed. */
bool audience_take_frame(struct partition *node, struct contact *origin, const struct frame *frame);

/* The tracker, while anybody tracks; or NULL. */
struct tracker *audience_tracker(const struct audience *audience);

/* The life of a call that has a listener. It arrives, runs perhaps several times, gets its reply,
 * and leaves: with a verdict, which must be sent next, or without. */
void audience_call_arrives(struct partition *node, struct call *call);
void audience_call_runs(struct partition *node, struct call *call);
void audience_call_leaves(struct partition *node, struct call *call);

/* Sends the news that may leave. */
void audience_announce(struct partition *node);

void audience_turn(struct partition *node);
