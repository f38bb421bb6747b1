/* The follower's side of the link to the leader: it holds and applies the log, takes full copies,
 * grants leases, and notices when the leader is gone. */
#pragma once

#include "server/cluster/outbox.h"

struct follower {
    struct contact *contact; /* NULL between dials */
    uint64_t epoch;          /* of the leader that has answered on it, or 0 */
    enum { STREAM_ASKED, STREAM_NONE, STREAM_FLOWING } stream;
    uint64_t ask_again_boot_us;
    uint64_t copied_slices;
    struct buffer arriving; /* the frame of the next record */

    uint64_t dialled_boot_us, heard_boot_us, lost_boot_us;
    unsigned failed_dials;    /* since it was last attached */
    bool leader_serves;       /* by its own last word */
    uint64_t stalled_boot_us; /* since when it has said that it does not; or 0 */

    bool owes_ack;
    uint64_t acked_boot_us, granted_us;

    /* E2: until then, some leader may hold a lease from us. */
    uint64_t promise_end_boot_us, earlier_promise_end_boot_us;
};

/* Closes the link, and starts afresh with whoever the view names. Promises stay. */
void follower_restart(struct partition *node);

void follower_link_opened(struct partition *node);
void follower_link_lost(struct partition *node, const char *cause);
void follower_heard(struct partition *node);

/* False if the frame is malformed or out of place. */
bool follower_take_frame(struct partition *node, const struct frame *frame);

/* Whether calls can be forwarded. */
bool follower_is_attached(const struct partition *node);

/* Whether the leader has said within a lease's time that it serves. */
bool follower_trusts_leader(struct partition *node);

/* Why the leader should be replaced (D2), or NULL. */
const char *follower_complaint(struct partition *node);

uint64_t follower_promise_end_boot_us(const struct follower *follower);

void follower_advance(struct partition *node);
void follower_turn(struct partition *node);
