#include "server/store/cache.h"

#include "proto/base/memory.h"
#include "server/store/pool.h"

enum { PREFETCH_BATCH = 64 };

static void start_empty(struct cache *cache, struct pool *pool, uint64_t hash_seed) {
    *cache = (struct cache){.pool = pool};
    list_init(&cache->in_oversized);
    table_init(&cache->table, &pool->slabs, hash_seed, 0);
    pool_enrol(pool, cache);
}

struct cache *cache_open(struct pool *pool, uint64_t hash_seed) {
    struct cache *cache = must_allocate(sizeof *cache);
    start_empty(cache, pool, hash_seed);
    return cache;
}

/* The entries, and the id that they carry, pass to a cache that is then closed. */
void cache_clear(struct cache *cache) {
    struct cache *heir = must_allocate(sizeof *heir);
    list_remove(&cache->in_oversized);
    *heir = *cache;
    list_init(&heir->in_oversized);
    cache->pool->caches[cache->id] = heir;
    cache_close(heir);
    start_empty(cache, cache->pool, cache->table.seed);
}

uint64_t cache_count(const struct cache *cache) {
    return cache->table.count;
}

uint64_t cache_expiring_count(const struct cache *cache) {
    return cache->expiring_count;
}

uint64_t cache_used_bytes(const struct cache *cache) {
    return cache->used_bytes;
}

void cache_reserve(struct cache *cache, uint64_t expected_count) {
    if (cache->table.count) return;
    table_destroy(&cache->table);
    table_init(&cache->table, &cache->pool->slabs, cache->table.seed, expected_count);
}

struct cache_key cache_key(const struct cache *cache, struct slice text) {
    return (struct cache_key){text, hash_key(text, cache->table.seed)};
}

/* A key whose entry is still to be found, and the bucket of its chain that is being fetched. */
struct probe {
    const struct bucket *bucket;
    uint8_t tag;
};

/* No step waits for one key's miss: each pass asks for what the next pass will read. */
static void prefetch_batch(const struct table *table, const struct cache_key *keys, size_t count) {
    const struct slabs *slabs = table->slabs;
    struct probe probes[PREFETCH_BATCH];
    for (size_t i = 0; i < count; i++) {
        probes[i] = (struct probe){table_bucket(table, keys[i].hash), tag_of(keys[i].hash)};
        prefetch(probes[i].bucket);
    }
    const struct entry *entries[PREFETCH_BATCH];
    size_t found = 0;
    for (size_t left = 0; count > 0; count = left, left = 0) {
        for (size_t i = 0; i < count; i++) {
            struct probe probe = probes[i];
            unsigned lanes = bucket_match(probe.bucket, probe.tag);
            if (LIKELY(lanes)) {
                entries[found] = entry_at(slabs, probe.bucket->handles[__builtin_ctz(lanes)]);
                entry_prefetch(entries[found++]);
                if (UNLIKELY(lanes &= lanes - 1)) /* the first may be another key's */
                    entry_prefetch(entry_at(slabs, probe.bucket->handles[__builtin_ctz(lanes)]));
            } else if (probe.bucket->overflow != NO_HANDLE) {
                probes[left] = (struct probe){slabs_at(slabs, probe.bucket->overflow), probe.tag};
                prefetch(probes[left++].bucket);
            }
        }
    }
    for (size_t i = 0; i < found; i++) lru_prefetch_neighbours(slabs, entries[i]);
}

void cache_prefetch(const struct cache *cache, const struct cache_key *keys, size_t count) {
    for (size_t i = 0; i < count; i += PREFETCH_BATCH)
        prefetch_batch(&cache->table, &keys[i], MIN(count - i, PREFETCH_BATCH));
}

struct entry *cache_find(const struct cache *cache, struct cache_key key) {
    const uint32_t *handle = table_find(&cache->table, key);
    return handle ? entry_at(cache->table.slabs, *handle) : NULL;
}

void cache_touch(struct cache *cache, struct entry *entry) {
    struct pool *pool = cache->pool;
    touches_add_one(&pool->spilled_touches, entry);
    if (entry->newer == NO_HANDLE) return;
    lru_push(&cache->lru, &pool->slabs, entry, lru_remove(&cache->lru, &pool->slabs, entry));
}

uint64_t cache_touches(const struct cache *cache, const struct entry *entry) {
    return touches_get(&cache->pool->spilled_touches, entry);
}

void cache_set_touches(struct cache *cache, struct entry *entry, uint64_t touches) {
    touches_set(&cache->pool->spilled_touches, entry, touches);
}

/* `sign` is +1 for an entry that comes, and -1 for one that goes. */
static void account(struct cache *cache, const struct entry *entry, int sign) {
    uint64_t change = (uint64_t)sign * entry_cost(entry);
    cache->used_bytes += change;
    cache->pool->entry_bytes += change;
    cache->expiring_count += (uint64_t)sign * entry->has_expiry;
}

static void insert(struct cache *cache, struct cache_key key, struct slice value,
                   uint64_t expires_wall_ms) {
    struct pool *pool = cache->pool;
    uint32_t handle = entry_create(&pool->slabs, &pool->blobs, key, value, expires_wall_ms);
    struct entry *entry = entry_at(&pool->slabs, handle);
    entry->cache_id = cache->id % CACHE_IDS;
    entry->touches = 1;
    lru_push(&cache->lru, &pool->slabs, entry, handle);
    account(cache, entry, +1);
    table_insert(&cache->table, key.hash, handle);
}

/* Puts a new entry in the place of the one whose handle the table keeps at `place`, with its order
 * and touches. Returns the old handle, to be freed. */
static uint32_t replace(struct cache *cache, uint32_t *place, uint32_t handle) {
    const struct slabs *slabs = &cache->pool->slabs;
    uint32_t old_handle = *place;
    const struct entry *old = entry_at(slabs, old_handle);
    struct entry *entry = entry_at(slabs, handle);
    entry->newer = old->newer;
    entry->older = old->older;
    entry->touches = old->touches;
    entry->touches_spilled = old->touches_spilled;
    entry->cache_id = old->cache_id;
    lru_link(&cache->lru, slabs, entry, handle);
    *place = handle;
    account(cache, old, -1);
    account(cache, entry, +1);
    return old_handle;
}

void cache_put(struct cache *cache, struct cache_key key, struct slice value,
               uint64_t expires_wall_ms) {
    struct pool *pool = cache->pool;
    uint64_t former_wall_ms = EXPIRES_NEVER;
    uint32_t *place = table_find(&cache->table, key);
    if (place) {
        struct entry *entry = entry_at(&pool->slabs, *place);
        former_wall_ms = entry_expires_wall_ms(entry);
        cache_touch(cache, entry);
        if (!entry_overwrite(entry, value, expires_wall_ms)) {
            uint32_t handle = entry_create(&pool->slabs, &pool->blobs, key, value, expires_wall_ms);
            entry_destroy(&pool->slabs, &pool->blobs, replace(cache, place, handle));
        }
    } else {
        insert(cache, key, value, expires_wall_ms);
    }
    if (expires_wall_ms < former_wall_ms)
        table_note_expiry(&cache->table, key.hash, expires_wall_ms);
    if (pool_has_grown(pool)) pool_offset_growth(pool);
}

void cache_set_expiry(struct cache *cache, struct entry *entry, uint64_t expires_wall_ms) {
    struct pool *pool = cache->pool;
    uint64_t hash = entry_hash(entry, cache->table.seed);
    table_note_expiry(&cache->table, hash, expires_wall_ms);
    if (entry_overwrite_expiry(entry, expires_wall_ms)) return;

    uint32_t handle = entry_copy_with_expiry(&pool->slabs, entry, expires_wall_ms);
    slabs_free(&pool->slabs, replace(cache, table_locate(&cache->table, hash, entry), handle));
    if (pool_has_grown(pool)) pool_offset_growth(pool);
}

void cache_remove(struct cache *cache, struct entry *entry) {
    struct pool *pool = cache->pool;
    table_remove(&cache->table, entry);
    if (UNLIKELY(table_is_oversized(&cache->table)) && list_is_empty(&cache->in_oversized))
        list_append(&pool->oversized, &cache->in_oversized);
    account(cache, entry, -1);
    if (UNLIKELY(entry->touches_spilled)) cache_set_touches(cache, entry, 0);
    entry_destroy(&pool->slabs, &pool->blobs, lru_remove(&cache->lru, &pool->slabs, entry));
}

/* Over a run of evictions, each victim's bytes are fetched two calls ahead, and its bucket one. */
struct entry *cache_victim(struct cache *cache) {
    const struct table *table = &cache->table;
    if (cache->lru.oldest == NO_HANDLE) return NULL;
    struct entry *victim = entry_at(table->slabs, cache->lru.oldest);
    if (victim->newer != NO_HANDLE) {
        const struct entry *next = entry_at(table->slabs, victim->newer);
        entry_prefetch(entry_at(table->slabs, next->newer));
        prefetch(table_bucket(table, entry_hash(next, table->seed)));
    }
    return victim;
}
