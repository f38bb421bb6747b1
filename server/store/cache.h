/* A cache: keys to values, in order of worth, with expiry times. Caches share a pool of memory.
 *
 * This is mechanism only. It reads no clock, enforces no limit, and never evicts or expires by
 * itself: a due entry is found like any other until the caller removes it.
 *
 * Entries move. Only puts, loads, edits, cache_set_expiry and pool_tidy move them, but those may
 * move any entry of the pool, so no `struct entry *`, nor a slice of one, outlives such a call.
 * They may be its arguments. */
#pragma once

#include <stdint.h>

#include "proto/base/slice.h"

#define EXPIRES_NEVER UINT64_MAX

/* The most accounted bytes that a pool can address. Keep the memory limit at or below it. */
#define POOL_MAX_BYTES ((uint64_t)112 << 30)

enum {
    POOL_MAX_CACHES = 1536,
    CACHE_DUE_BATCH = 128,
    CACHE_TICK_MS = 100,
    CACHE_MAX_HOTTEST = 10000,
    GENERATIONS = 3,
    DEFAULT_PROMOTE_AFTER = 1,
    MAX_PROMOTE_AFTER = 15,
};

struct pool;
struct cache;
struct entry;

struct pool *pool_open(void);
/* Close its caches first. */
void pool_close(struct pool *pool);

/* Lookups get slower, but growth never waits some milliseconds for a huge page. */
void pool_forgo_huge_pages(struct pool *pool);

/* The sum of cache_used_bytes. Resident memory stays within a few percent and some MiB of it. */
uint64_t pool_used_bytes(const struct pool *pool);

/* A slice of upkeep: frees cleared entries, shrinks tables, compacts, and returns memory to the
 * system. True if more is waiting. Cheap when there is none. */
bool pool_tidy(struct pool *pool);

struct cache *cache_open(struct pool *pool, uint64_t hash_seed);
/* Both take constant time, and the bytes stop counting at once. pool_tidy frees them. */
void cache_close(struct cache *cache);
void cache_clear(struct cache *cache);

/* A cache opens with all zeros, which is exact LRU. Clearing it keeps its policy. */
struct cache_policy {
    bool is_generational;   /* see docs/generations.md; the rest matters only if it is */
    bool reports_changes;   /* for cache_take_changes: set it on a leader that has followers */
    unsigned promote_after; /* hits for each step up; 0 for the default */
    uint64_t gen0_age_ms;   /* for cache_find_aged; 0 for none */
    /* What the cache may grow to, or 0: give the lower of its own memory limit and the node's. If
     * it is asked for victims sooner, it takes the size that it has then as its share. */
    uint64_t max_entries, max_bytes;
};

/* Takes constant time, whatever the cache holds, and next to none if nothing changes. */
void cache_set_policy(struct cache *cache, const struct cache_policy *policy);

/* A slice of upkeep, for every cache on every node, at least each CACHE_TICK_MS. The clock must not
 * go back. True if more is waiting. Cheap when there is none. */
bool cache_tick(struct cache *cache, uint64_t now_ms);

uint64_t cache_count(const struct cache *cache);
uint64_t cache_expiring_count(const struct cache *cache);
/* The sum of entry_cost over the entries, and the surcharge, so equal data counts the same on
 * every node. */
uint64_t cache_used_bytes(const struct cache *cache);

/* Counts memory that is kept elsewhere for the entries. Make it 0 before clearing or closing. */
void cache_set_surcharge(struct cache *cache, uint64_t bytes);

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

/* Counts a use, for the policy and in the entry's touch count. */
void cache_touch(struct cache *cache, struct entry *entry);
uint64_t cache_touches(const struct cache *cache, const struct entry *entry);
void cache_set_touches(struct cache *cache, struct entry *entry, uint64_t touches);

/* Creates or overwrites, and touches. The caller has checked the lengths (proto/base/bounds.h). */
void cache_put(struct cache *cache, struct cache_key key, struct slice value,
               uint64_t expires_wall_ms);

/* The same, given the key's entry. If its size stays, that spares a second search. */
void cache_put_over(struct cache *cache, struct entry *old, struct cache_key key,
                    struct slice value, uint64_t expires_wall_ms);

enum cache_end { COLD_END, HOT_END };

struct standing {
    unsigned generation; /* below GENERATIONS; an LRU cache ignores it */
    uint64_t touches;
    enum cache_end end; /* of its generation */
};

/* Like cache_put, for an entry that was saved: it is no use, and the entry gets this standing. */
void cache_load(struct cache *cache, struct cache_key key, struct slice value,
                uint64_t expires_wall_ms, struct standing standing);

struct content {
    struct cache_key key;
    struct slice value;
    uint64_t expires_wall_ms;
    bool is_hash;
};

/* Those two write strings. This writes either type: it loads, or with no standing it puts. */
void cache_write(struct cache *cache, struct content content, const struct standing *standing);

/* A put of another entry's value that copies no bytes. That entry, which is `giver_key`'s in a
 * cache of the same pool, must be able to give its value. It is left with junk, to be removed. */
bool entry_can_give_value(const struct entry *entry);
void cache_take_value(struct cache *cache, struct content content, struct cache *giver,
                      struct cache_key giver_key);

/* A change to part of a value. */
struct edit {
    enum { EDIT_SET_FIELDS, EDIT_DELETE_FIELDS, EDIT_RANGE } kind;
    struct slice bytes;    /* pairs (hash.h), or those of the range; they lie in no entry */
    size_t offset, length; /* the range's start, and the string's new length: zeros fill it up */
};

/* Touches, and costs about the edit's own bytes. Does nothing to an entry of the other type. */
void cache_edit(struct cache *cache, struct entry *entry, const struct edit *edit);

/* Does not count as a use. Gaining or losing an expiry time changes the entry's cost. */
void cache_set_expiry(struct cache *cache, struct entry *entry, uint64_t expires_wall_ms);

void cache_remove(struct cache *cache, struct entry *entry);

/* The entry to evict, which the caller must remove, or NULL if all are sheltered or there is none.
 * Its work is bounded. It also prefetches for the victims that come next. */
struct entry *cache_victim(struct cache *cache);

/* How many victims to take once one is needed: 1 for LRU, and 1 to 32 for generations. */
size_t cache_eviction_slice(const struct cache *cache);

/* Keeps an entry from being a victim; twice is harmless, and it is no use. Until cache_end_shelter,
 * the only changes to the pool may be to shelter entries, and to find and remove victims. Under LRU
 * the entries end up the most recently used, so those just put need it only to get the NULL. */
void cache_shelter(struct cache *cache, struct entry *entry);
void cache_end_shelter(struct cache *cache);

struct due_entries {
    size_t count;
    struct entry *entries[CACHE_DUE_BATCH];
};

/* A slice of the search for entries that expire at or before `now_wall_ms`. The caller must remove
 * all that it is given, for they are not offered again. True if more may be due, even when this
 * slice found none. One comparison when idle. */
bool cache_find_due(struct cache *cache, uint64_t now_wall_ms, struct due_entries *due);

/* A slice of the search for entries of generation 0 that were older than gen0_age_ms at the last
 * tick. None comes early, or later than by a sixteenth of that age and two ticks. The caller must
 * remove all that it is given. True if there may be more. */
bool cache_find_aged(struct cache *cache, struct due_entries *aged);

/* It must not change the cache. */
typedef void cache_visitor(void *context, const struct entry *entry);

/* Visits about `count` entries, perhaps none, and returns the next cursor, which is below 2^32. A
 * scan starts and ends at 0. It visits no key twice, and every key that is there throughout, even
 * if it goes on in another cache with the same seed. Any number is safe as a cursor. */
uint64_t cache_scan(const struct cache *cache, uint64_t cursor, size_t count, cache_visitor *visit,
                    void *context);

struct tally {
    uint64_t entries, bytes;
};

/* The same for a visitor that reads the values. It fetches them ahead, and ends early once the keys
 * and values that it has visited have enough bytes. */
uint64_t cache_scan_values(const struct cache *cache, uint64_t cursor, struct tally enough,
                           cache_visitor *visit, void *context);

/* One try at a random entry, in constant time. Each has the same chance, and most tries give NULL.
 */
struct entry *cache_draw(const struct cache *cache, uint64_t *random_state);

/* A walk goes from the coldest entry to the hottest, through `from_generation` and those above.
 * Anything may happen between its slices. It visits every entry that is in those generations
 * throughout, and it ends under any load. Entries that were used or changed generation on the way
 * come last, perhaps for a second time. A cache has one walk: starting again abandons it, and
 * clearing the cache ends it. */
void cache_start_walk(struct cache *cache, unsigned from_generation);
void cache_stop_walk(struct cache *cache);
/* Visits up to about `count` entries, perhaps none. False once the walk has ended. */
bool cache_walk(struct cache *cache, size_t count, cache_visitor *visit, void *context);

/* All of an LRU cache is in generation 0, and setting a generation there does nothing. */
struct tally cache_generation_tally(const struct cache *cache, unsigned generation);
unsigned cache_generation(const struct cache *cache, const struct entry *entry);
/* It is no use, and is not reported as a change. `generation` is below GENERATIONS. */
void cache_set_generation(struct cache *cache, struct entry *entry, unsigned generation);

/* Visits up to about `count` entries whose generation the policy has changed, perhaps some twice.
 * True if more are waiting. Cheap when idle. Call it often: it is cheapest while they are
 * in the CPU's cache, and after 65,536 untaken changes it goes through all entries instead. */
bool cache_take_changes(struct cache *cache, size_t count, cache_visitor *visit, void *context);

struct hot_entry {
    const struct entry *entry;
    uint64_t touches;
};

/* Lists the `*count` most touched entries, hottest first, and lowers `*count` if fewer have any
 * touches. Ties fall either way. `*count` is at most CACHE_MAX_HOTTEST. False, with nothing
 * changed, if it did a slice of a search and must be called again: that happens when many of the
 * hottest have gone, or more are asked for than ever before. */
bool cache_hottest(struct cache *cache, struct hot_entry *hottest, size_t *count);

/* Starts a new period, in which every count is 0. Its time does not grow with the cache. */
void cache_reset_touches(struct cache *cache);

/* Differs from its last value if a count was raised, set or reset since. */
uint64_t cache_touches_version(const struct cache *cache);

struct slice entry_key(const struct entry *entry);
struct slice entry_value(const struct entry *entry);
/* If so, hash.h reads its value. Otherwise it is a string. */
bool entry_is_hash(const struct entry *entry);
uint64_t entry_expires_wall_ms(const struct entry *entry);

/* A note for whoever has parsed the value, which any change to the value erases. It is this node's
 * own, and is no change to the cache. */
void entry_note_json(const struct entry *entry);
bool entry_is_known_json(const struct entry *entry);

/* The accounted bytes of an entry, with its share of the table. A put adds entry_cost_of its
 * arguments, less the entry_cost of the entry that it overwrites. */
uint64_t entry_cost(const struct entry *entry);
uint64_t entry_cost_of(size_t key_length, size_t value_length, uint64_t expires_wall_ms);
