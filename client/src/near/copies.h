/* The near cache's memory: a bounded hash table that one thread changes while others read it from
 * their seats. Eviction is SIEVE, in which a hit on a popular copy writes nothing. */
#pragma once

#include "client/src/near/seats.h"
#include "proto/base/list.h"
#include "proto/base/slice.h"

struct near_copy {
    struct list in_table;
    uint64_t unreported; /* hits, while a report is being made */

    struct near_copy *_Atomic next;
    uint64_t tag;        /* the key's hash, below the cache's */
    uint64_t until_us;   /* it is served before this */
    uint64_t expires_us; /* the entry's own end, or UINT64_MAX */
    uint32_t key_length, value_length;
    atomic_bool visited;
    char bytes[]; /* the key; then the value and the cache's name, each with a NUL */
};

struct copy_table {
    struct near_copy *_Atomic *buckets;
    size_t bucket_mask, max_bytes, max_entries;
    uint64_t seed;

    /* The writer's; others read only the counts. */
    alignas(128) _Atomic uint64_t entries, bytes, evictions;
    struct list copies;           /* oldest first */
    struct list *hand;            /* the next that eviction looks at */
    struct list removed, cooling; /* `cooling` was removed before `seating` was noted */
    size_t removed_bytes;         /* of both */
    struct seating seating;

    struct seat seats[SEAT_COUNT];
};

static inline struct slice copy_key(const struct near_copy *copy) {
    return (struct slice){copy->bytes, copy->key_length};
}

static inline const char *copy_value(const struct near_copy *copy) {
    return copy->bytes + copy->key_length;
}

static inline const char *copy_cache(const struct near_copy *copy) {
    return copy_value(copy) + copy->value_length + 1;
}

/* The table starts zeroed. False means no memory. */
bool copies_init(struct copy_table *table, size_t max_bytes, size_t max_entries, uint64_t seed);
void copies_free(struct copy_table *table);

uint32_t copies_hash(const struct copy_table *table, struct slice key);

/* For the writer, or from a seat: the copy then lasts until that is left. */
struct near_copy *copies_find(const struct copy_table *table, const char *cache, struct slice key,
                              uint32_t hash);

/* The rest is for the writer. */
struct near_copy *copies_find_tag(const struct copy_table *table, uint64_t tag);

/* There must be no such copy. It adds none if the value is too large, or memory is short. */
void copies_add(struct copy_table *table, const char *cache, struct slice key, struct slice value,
                uint64_t until_us, uint64_t expires_us);
void copies_remove(struct copy_table *table, struct near_copy *copy);

/* In every cache. Returns how many there were. */
size_t copies_remove_key(struct copy_table *table, struct slice key);
void copies_remove_all(struct copy_table *table);

/* Frees the removed copies that no reader can still see. */
void copies_reclaim(struct copy_table *table);
