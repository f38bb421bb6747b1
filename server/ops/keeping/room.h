/* Eviction: keeps the data within the memory limit, and each cache within its own limits.
 *
 * For the memory limit, victims come from the cache that holds the most bytes, so a flood in one
 * cache cannot empty a smaller one. Its policy picks them. A command never evicts what it writes.
 *
 * A handler adds up what it will write, asks room_admit, writes, and calls room_settle. Most writes
 * evict a few entries as they settle. One that needs much room makes it beforehand, over several
 * turns if need be, and what it has freed is kept from other writers meanwhile. */
#pragma once

#include "server/ops/execution.h"

/* What a command will write under its keys. Starts zeroed. */
struct demand {
    uint64_t bytes, replaced_bytes;
    size_t longest_value;
};

static inline void demand_add(struct demand *demand, const struct entry *replaced,
                              size_t key_length, size_t value_length, uint64_t expires_wall_ms) {
    demand->bytes += entry_cost_of(key_length, value_length, expires_wall_ms);
    if (replaced) demand->replaced_bytes += entry_cost(replaced);
    demand->longest_value = MAX(demand->longest_value, value_length);
}

/* False if the handler must return: the write was refused with an error, or postponed. */
bool room_admit(struct execution *run, const struct demand *demand);

/* The same for a command with one key. `replaced`, which may be NULL, stays where it is. */
static inline bool room_admit_one(struct execution *run, const struct entry *replaced,
                                  size_t value_length, uint64_t expires_wall_ms) {
    struct demand demand = {0};
    demand_add(&demand, replaced, run->keys[0].text.length, value_length, expires_wall_ms);
    return room_admit(run, &demand);
}

void room_settle(struct execution *run);

/* False if a value may change so with neither of those, provided that it keeps its expiry time. */
static inline bool room_is_needed(const struct execution *run, size_t old_length, size_t length) {
    return length > old_length || run->keyspace->indexes;
}

/* These evict towards limits that were lowered: a cache's own, and the memory limit. Each does a
 * slice, and is true if more is over. */
bool room_shrink_keyspace(struct turn *turn, struct keyspace *keyspace);
bool room_shrink_dataset(struct turn *turn);

/* In a transaction, room_admit only refuses, and room_settle does nothing. The rest is for its
 * commit. */
bool room_is_lacking(const struct turn *turn, const struct keyspace *keyspace);

struct written {
    struct keyspace *keyspace;
    struct entry *entry;
};

/* Evicts for these entries, which are distinct and grouped by keyspace, and spares them. If they
 * cannot fit together, it changes nothing and returns the error. Otherwise NULL. */
const char *room_settle_together(struct turn *turn, const struct written *written, size_t count);
