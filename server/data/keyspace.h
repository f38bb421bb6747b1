/* The inside of a dataset, for server/data, ops and disk alone. A keyspace is one cache as users
 * know it: its definition, and the store's cache that holds its entries.
 *
 * An id is a serial number above a slot. Slots are reused and serial numbers are not, so an id
 * finds its keyspace in one step, and never finds a later one. */
#pragma once

#include "proto/base/list.h"
#include "server/data/definition.h"
#include "server/data/leases.h"
#include "server/data/programs.h"
#include "server/data/undo.h"
#include "server/query/cursors.h"
#include "server/query/index/indexer.h"
#include "server/store/cache.h"
#include "server/store/headroom.h"

enum { SLOT_BITS = 10 };
_Static_assert(MAX_CACHES == 1 << SLOT_BITS, "every cache has a slot");

struct keyspace {
    uint64_t id;
    struct cache *cache;
    struct indexes *indexes; /* NULL if it has none */
    struct cache_settings settings;
    bool has_rule;
    Stored__Definition *definition;

    /* The rest is this node's own. */
    struct counters counters[GENERATIONS]; /* misses count in the first */
    uint64_t reserved_bytes; /* room that unfinished writes have made for themselves */
    uint64_t node_memory_limit;
    bool keeps_log;
    struct list in_ticking, in_tending;

    struct rule *rule; /* compiled when a leader first needs it */
    uint64_t rule_errors;
    struct rule_message last_rule_error;

    struct query_stats *query_stats; /* NULL until a query has ended */

    /* What a leader last logged about the hottest entries. */
    struct shared_counts {
        struct buffer counts;
        uint64_t least_touches;
        uint64_t touches_version, logged_wall_ms;
    } shared;
};

struct dataset {
    struct pool *pool;
    bool founded;
    uint64_t hash_seed;
    uint64_t definitions_version, last_serial;

    size_t keyspace_count;
    struct keyspace *by_slot[MAX_CACHES], *by_name[MAX_CACHES];
    uint64_t sizes[2 * MAX_CACHES]; /* a tournament: see keyspace_note_size */
    struct programs programs[PROGRAM_KINDS];
    struct leases leases;
    struct tunables tunables;

    /* This node's own: effects do not carry these, and dataset_discard leaves them. */
    struct rule_engine *rule_engine;
    struct script_engine *script_engine;
    struct indexer *indexer;
    struct undo_log undo;
    struct buffer spare_pairs, spare_value; /* for one command to build its effect in */
    struct cursors cursors;
    size_t query_kept_bytes; /* by all queries, to group and sort */
    struct headroom headroom;
    struct counters retired; /* of the keyspaces that are gone */
    uint64_t definition_changes;
    uint64_t reserved_bytes; /* the sum over the keyspaces */
    bool has_woken_waiters;  /* see waiters.h */

    /* The keyspaces that wait for a slice of dataset_tick, and of ops_reclaim. */
    struct list ticking, tending;
    uint64_t ticked_boot_ms;
    size_t next_tended;
};

/* In the order of their names. The body must not define or drop any. */
#define KEYSPACES_EACH(keyspace, dataset)                                        \
    for (struct keyspace * keyspace, *const *keyspace##_at = (dataset)->by_name; \
         keyspace##_at < (dataset)->by_name + (dataset)->keyspace_count &&       \
         (keyspace = *keyspace##_at);                                            \
         keyspace##_at++)

static inline size_t slot_of(uint64_t id) {
    return id % MAX_CACHES;
}

/* These return NULL if there is none. */
static inline struct keyspace *keyspace_by_id(const struct dataset *dataset, uint64_t id) {
    struct keyspace *keyspace = dataset->by_slot[slot_of(id)];
    return keyspace && keyspace->id == id ? keyspace : NULL;
}

struct keyspace *keyspace_by_name(const struct dataset *dataset, struct slice name);

/* The sum over its generations. */
struct counters keyspace_counters(const struct keyspace *keyspace);

/* For a new keyspace. There must be fewer than MAX_CACHES. */
uint64_t keyspace_next_id(const struct dataset *dataset);

/* For effect_apply. Defining creates the keyspace or changes it, and keeps its entries. */
void keyspace_define(struct dataset *dataset, uint64_t id, struct slice packed_definition);
void keyspace_clear(struct dataset *dataset, struct keyspace *keyspace);
void keyspace_drop(struct dataset *dataset, struct keyspace *keyspace);

/* Tells the store what it needs for the policy. Cheap if that has not changed. */
void keyspace_lead(struct keyspace *keyspace, uint64_t memory_limit, bool keeps_log);
void keyspace_follow(struct keyspace *keyspace);

/* Whoever has changed a keyspace's entries calls this before turning to another keyspace. */
void keyspace_note_size(struct dataset *dataset, const struct keyspace *keyspace);

/* The one that holds the most bytes, or NULL if all are empty. `except` may be NULL. */
struct keyspace *keyspace_largest(const struct dataset *dataset, const struct keyspace *except);
