/* How the leader grants and ends leases (server/data/leases.h). Each change is one effect.
 *
 * A load may be stored for as long as its lease is in the table with its token. So whatever writes
 * or deletes a key, or would if the key were there, must overtake its load. */
#pragma once

#include "server/ops/execution.h"

/* Each for the loads and for the misses. Past it, the oldest are forgotten. */
#define MAX_LEASE_BYTES (8 * MIB)

enum {
    ORPHANED_LEASE_MS = 1000, /* what is left to a holder whose connection has gone */
    /* How long they stay after their time: for a slow loader, and for those who poll. */
    LAPSED_LOAD_MS = 60000,
    LAPSED_MISS_MS = 2000,
};

/* Never 0. */
uint64_t leasing_new_token(struct turn *turn);

/* It may end others, to make room. */
void leasing_set(struct turn *turn, uint64_t keyspace, struct cache_key key,
                 struct lease_terms terms);
void leasing_end(struct turn *turn, struct lease *lease);
void leasing_end_all(struct turn *turn, uint64_t keyspace);

/* Ends those under a prefix, from `bucket` on, for as long as the turn lasts. Returns the bucket to
 * go on from, or 0 at the end. */
size_t leasing_end_under(struct turn *turn, uint64_t keyspace, struct slice prefix, size_t bucket);

/* For overtake_load. */
void leasing_overtake(struct turn *turn, const struct keyspace *keyspace, struct slice key);

/* Ends the key's lease, if it has one. In a transaction, that waits for the commit. */
static inline void overtake_load(struct turn *turn, const struct keyspace *keyspace,
                                 struct slice key) {
    if (UNLIKELY(turn->dataset->leases.count)) leasing_overtake(turn, keyspace, key);
}

/* One of these follows each transaction. */
void leasing_commit(struct turn *turn);
void leasing_roll_back(struct turn *turn);

/* Ends a slice of those that lapsed long ago. */
void leasing_sweep(struct turn *turn);
