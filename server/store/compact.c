/* Moves slots, and mends what refers to them. */
#include "server/store/pool.h"

enum { MOVE_BATCH = 32 };

static void move_bucket(struct pool *pool, uint32_t handle) {
    struct slabs *slabs = &pool->slabs;
    const struct bucket *bucket = slabs_at(slabs, handle);
    const struct entry *entry =
        entry_at(slabs, bucket->handles[__builtin_ctz(bucket_used_lanes(bucket))]);
    struct table *table = &pool->caches[entry->cache_id]->table;
    table_relink_overflow(table, entry_hash(entry, table->seed), handle, slabs_copy(slabs, handle));
    slabs_free(slabs, handle);
}

static void move_entries(struct pool *pool, const uint32_t *handles, size_t count) {
    struct slabs *slabs = &pool->slabs;
    uint64_t hashes[MOVE_BATCH];
    for (size_t i = 0; i < count; i++) {
        const struct entry *entry = entry_at(slabs, handles[i]);
        const struct table *table = &pool->caches[entry->cache_id]->table;
        hashes[i] = entry_hash(entry, table->seed);
        prefetch(table_bucket(table, hashes[i]));
        lru_prefetch_neighbours(slabs, entry);
    }
    for (size_t i = 0; i < count; i++) {
        const struct entry *entry = entry_at(slabs, handles[i]);
        struct cache *cache = pool->caches[entry->cache_id];
        uint32_t copy = slabs_copy(slabs, handles[i]);
        *table_locate(&cache->table, hashes[i], entry) = copy;
        cache_relocate(cache, handles[i], copy);
        slabs_free(slabs, handles[i]);
    }
}

void pool_compact_page(struct pool *pool) {
    struct evacuees evacuees;
    slabs_pick_evacuees(&pool->slabs, &evacuees);
    if (evacuees.are_buckets) {
        for (size_t i = 0; i < evacuees.count; i++) move_bucket(pool, evacuees.handles[i]);
        return;
    }
    for (size_t i = 0; i < evacuees.count; i += MOVE_BATCH)
        move_entries(pool, &evacuees.handles[i], MIN(evacuees.count - i, MOVE_BATCH));
}
