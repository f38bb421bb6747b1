/* A cache: keys to values, in exact order of use, with expiry times. Caches share a pool of memory.
 *
 * This is mechanism only. It reads no clock, knows no limit, and never evicts or expires by itself:
 * a due entry is found like any other until the caller removes it.
 *
 * Entries move. Only cache_put, cache_set_expiry and pool_tidy move them, but those may move any
 * entry of the pool, so no `struct entry *`, nor a slice of one, outlives such a call. They may be
 * its arguments. */
#pragma once

#include <stdint.h>

#include "proto/base/slice.h"

#define EXPIRES_NEVER UINT64_MAX

/* The most accounted bytes that a pool can address. Keep the memory limit at or below it. */
#define POOL_MAX_BYTES ((uint64_t)112 << 30)

enum { POOL_MAX_CACHES = 1536, CACHE_DUE_BATCH = 128 };

struct pool;
struct cache;
struct entry;

struct pool *pool_open(void);
/* Close its caches first. */
void pool_close(struct pool *pool);

/* The sum of cache_used_bytes. Resident memory stays within a few percent and some MiB of it. */
uint64_t pool_used_bytes(const struct pool *pool);

/* A slice of upkeep: frees cleared entries, shrinks tables, compacts, and returns memory to the
 * system. True if more is waiting. Cheap when there is none. */
bool pool_tidy(struct pool *pool);

struct cache *cache_open(struct pool *pool, uint64_t hash_seed);
/* Both take constant time, and the bytes stop counting at once. pool_tidy frees them. */
void cache_close(struct cache *cache);
void cache_clear(struct cache *cache);

uint64_t cache_count(const struct cache *cache);
uint64_t cache_expiring_count(const struct cache *cache);
/* The sum of entry_cost over the entries, so equal data counts the same on every node. */
uint64_t cache_used_bytes(const struct cache *cache);

/* Sizes an empty cache for entries that are about to arrive, in any order. Takes constant time. */
void cache_reserve(struct cache *cache, uint64_t expected_count);

struct cache_key {
    struct slice text;
    uint64_t hash;
};

/* Good for every cache with the same seed. */
struct cache_key cache_key(const struct cache *cache, struct slice text);

/* Fetches, in stages, what finding and touching these keys will read: buckets, then entries, then
 * their neighbours in the order of use. Best with 16 to 64 keys. */
void cache_prefetch(const struct cache *cache, const struct cache_key *keys, size_t count);

/* NULL if absent. Does not count as a use. */
struct entry *cache_find(const struct cache *cache, struct cache_key key);

/* Makes the entry the most recently used, and adds one to its touch count. */
void cache_touch(struct cache *cache, struct entry *entry);
uint64_t cache_touches(const struct cache *cache, const struct entry *entry);
void cache_set_touches(struct cache *cache, struct entry *entry, uint64_t touches);

/* Creates or overwrites, and touches. The caller has checked the lengths (proto/base/bounds.h). */
void cache_put(struct cache *cache, struct cache_key key, struct slice value,
               uint64_t expires_wall_ms);

/* Does not count as a use. Gaining or losing an expiry time changes the entry's cost. */
void cache_set_expiry(struct cache *cache, struct entry *entry, uint64_t expires_wall_ms);

void cache_remove(struct cache *cache, struct entry *entry);

/* The least recently used entry, or NULL. It also prefetches for the victims that come next. */
struct entry *cache_victim(const struct cache *cache);

struct due_entries {
    size_t count;
    struct entry *entries[CACHE_DUE_BATCH];
};

/* A slice of the search for entries that expire at or before `now_wall_ms`. The caller must remove
 * all that it is given, for they are not offered again. True if more may be due, even when this
 * slice found none. One comparison when idle. */
bool cache_find_due(struct cache *cache, uint64_t now_wall_ms, struct due_entries *due);

/* It must not change the cache. */
typedef void cache_visitor(void *context, const struct entry *entry);

/* Visits about `count` entries, perhaps none, and returns the next cursor, which is below 2^32. A
 * scan starts and ends at 0. It visits no key twice, and every key that is there throughout, even
 * if it goes on in another cache with the same seed. Any number is safe as a cursor. */
uint64_t cache_scan(const struct cache *cache, uint64_t cursor, size_t count, cache_visitor *visit,
                    void *context);

/* A scan from a cursor visits the entries whose position is not below it. */
uint64_t cache_position(const struct cache *cache, const struct entry *entry);

struct slice entry_key(const struct entry *entry);
struct slice entry_value(const struct entry *entry);
uint64_t entry_expires_wall_ms(const struct entry *entry);

/* The accounted bytes of an entry, with its share of the table. A put adds entry_cost_of its
 * arguments, less the entry_cost of the entry that it overwrites. */
uint64_t entry_cost(const struct entry *entry);
uint64_t entry_cost_of(size_t key_length, size_t value_length, uint64_t expires_wall_ms);
