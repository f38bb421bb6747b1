/* The leader's side of its links: who follows, which leases it holds, and what is committed. */
#pragma once

#include "server/cluster/replication/replica.h"

#define DROPPED_REASON "its turn to rejoin, as the leader dropped it a moment ago"

struct leader {
    uint64_t epoch;
    uint64_t inherited_index; /* the log's end at the takeover */
    struct list replicas;
    uint64_t memory_limit;
    uint64_t lease_end_boot_us; /* the earliest in the waiting set */
    uint64_t beaten_boot_us;
    uint64_t told_boot_us, told_committed_index; /* by the latest beat or record */
    struct changes copy_slice;
};

#define EACH_REPLICA(replica, node) \
    LIST_EACH (replica, &(node)->leader.replicas, struct replica, in_leader)

void leader_init(struct leader *leader);
void leader_begin(struct partition *node);
void leader_end(struct partition *node);

/* Whether a call may run now. */
bool leader_admits(const struct partition *node, bool writes);

/* Whether it leads, and its followers have answered lately. */
bool leader_is_serving(const struct partition *node);

/* A frame on an accepted contact. False if it is malformed, or has no place here. */
bool leader_take_frame(struct partition *node, struct contact *contact, const struct frame *frame);

/* Parts a replica from its contact, and returns that for the caller to close or free. */
struct contact *leader_detach(struct partition *node, struct replica *replica);
void leader_forget(struct partition *node, struct replica *replica);

void leader_note_record(struct partition *node, size_t bytes);

/* After the waiting set has changed. */
void leader_recount(struct partition *node);

/* Asks for leases in this turn. */
void leader_beat_now(struct partition *node);

/* Frees every follower from its promise (S1). The caller must then step down for good. */
void leader_release_promises(struct partition *node);

/* Returns the boot time by which it needs the next turn. */
uint64_t leader_turn(struct partition *node);
