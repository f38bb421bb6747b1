/* One follower, as its leader sees it, and the stream of records and copied data that feeds it. */
#pragma once

#include "server/cluster/outbox.h"
#include "server/cluster/replication/changes.h"
#include "server/data/snapshot.h"

struct replica {
    struct list in_leader;
    struct identity identity;
    struct contact *contact; /* NULL while it is away */
    bool hung_up;            /* it had a contact, which closed */
    bool leaving;
    uint64_t heard_boot_us;
    uint64_t timely_boot_us; /* when a grant of its last came before that lease had ended */

    enum { FEED_NONE, FEED_COPY, FEED_LOG } feed;
    uint64_t sent_index, acked_index;
    size_t sent_piece_bytes; /* of the record after sent_index */
    uint64_t floor_index;    /* it has applied up to here, committed or not */
    struct snapshot_cursor cursor;
    uint64_t sent_slices, acked_slices;
    int64_t credit_bytes; /* how much may be written while it is far behind */

    bool waited; /* in the waiting set */
    bool member; /* in the last confirmed view */
    uint64_t waited_since_boot_us;
    uint64_t granted_boot_us; /* when we asked for the latest lease granted since; or 0 */

    uint64_t penalty_us, rejoin_boot_us; /* D5 */
};

/* Answers its Follow, and starts whichever feed it needs. */
void replica_start_feed(struct partition *node, struct replica *replica,
                        const Wire__Follow *follow);

/* Leaves it able to forward only. */
void replica_stop_feed(struct partition *node, struct replica *replica, uint64_t retry_us,
                       const char *reason);

void replica_feed(struct partition *node, struct replica *replica);

/* False if the Ack claims what was never sent. */
bool replica_take_ack(struct partition *node, struct replica *replica, const Wire__Ack *ack);

/* A joiner that has fallen behind slows writes to half its own pace, so that it always arrives. */
bool replica_holds_back_writes(const struct partition *node, const struct replica *replica);
void replica_note_record(struct replica *replica, size_t bytes);

/* The records that it has yet to acknowledge. */
struct lag {
    uint64_t records, bytes;
    uint64_t age_us; /* of the oldest */
};

/* False unless it follows the log. */
bool replica_lag(const struct partition *node, const struct replica *replica, struct lag *lag);
