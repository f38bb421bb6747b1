/* The keys that somebody is loading, and those that a load has found missing. They change through
 * effects and are part of a full copy, but are never saved. Forgetting one is always safe: its load
 * is then not stored. server/ops/keeping/leasing.h keeps them within their bounds. */
#pragma once

#include "proto/base/columns.h"
#include "proto/base/list.h"
#include "server/data/dataset.h"
#include "server/store/cache.h"

enum { LEASE_BUCKETS = 1 << 15, HOLDER_BUCKETS = 1 << 10 };

struct lease_terms {
    uint64_t token;  /* 0 if nobody is loading: the key is remembered as missing */
    uint64_t holder; /* the loader's connection, or 0 */
    uint64_t ends_wall_ms;
    uint64_t missed_wall_ms; /* when a load last found nothing, or 0 */
};

struct lease {
    struct lease *next; /* in its bucket */
    uint64_t keyspace, era;
    struct cache_key key;
    struct lease_terms terms;
    struct list in_order, in_held;

    /* A leader's own. */
    bool is_inherited; /* from another leader, whose answer to the holder may have been lost */
    struct list waiters, in_overtaken;
};

struct lease_queue {
    struct list oldest_first;
    size_t bytes;
};

struct leases {
    size_t count;
    struct lease_queue loads, misses;
    struct lease *buckets[LEASE_BUCKETS];
    struct list held[HOLDER_BUCKETS];

    /* A cache's leases all end at once when its slot's era moves on. leases_tidy frees them. */
    uint64_t eras[MAX_CACHES];
    size_t untidy_buckets, next_tidied;

    /* A leader's own. */
    struct list overtaken; /* by the transaction under way */
    size_t next_swept;
    uint64_t token_state;
};

void leases_init(struct leases *leases);
void leases_free(struct dataset *dataset);

/* NULL if there is none. Its time may have passed. */
struct lease *leases_find(const struct leases *leases, uint64_t keyspace, struct cache_key key);

/* Has the holder's leases, among others, by `in_held`. */
static inline struct list *leases_held_by(struct leases *leases, uint64_t holder) {
    return &leases->held[(holder ^ holder >> 32) % HOLDER_BUCKETS];
}

/* False for one that waits for leases_tidy, which only the buckets and the lists still show. */
bool lease_is_current(const struct leases *leases, const struct lease *lease);

/* For effect_apply. Each wakes those who wait. Setting keeps a lease that exists where it is. */
void leases_set(struct dataset *dataset, uint64_t keyspace, struct cache_key key,
                struct lease_terms terms);
void leases_end(struct dataset *dataset, uint64_t keyspace, struct cache_key key);
void leases_end_all(struct leases *leases, uint64_t keyspace);

/* Frees one that is not current, ahead of leases_tidy. */
void leases_remove(struct dataset *dataset, struct lease *lease);

/* A slice. True if more is waiting. */
bool leases_tidy(struct dataset *dataset);

/* Appends the effects that set the leases of one bucket. */
void leases_write(const struct leases *leases, size_t bucket, struct columns *effects);
