/* Decides when waste is given back. There are five kinds: discarded shelves, entries of closed
 * caches, holes in slabs, spare pages and warm blobs. Each of the last three has an allowance,
 * since it is soon reused. */
#include "server/store/pool.h"

#include <assert.h>
#include <stdlib.h>

#include "server/store/array.h"

enum {
    MIN_ALLOWANCE_BYTES = MIB,
    ALLOWANCE_DIVISOR = 64,
    /* Moving or freeing small entries costs far more than the write that calls for it. */
    MAX_OFFSET_PAGES = 16,
    TIDY_RELEASE_BYTES = MIB,
    TIDY_SHRINK_STEPS = 1024,
    TIDY_BLOCKS = 64,
};

struct pool *pool_open(void) {
    struct pool *pool = must_allocate_zeroed(1, sizeof *pool);
    pages_init(&pool->slabs.pages);
    blobs_init(&pool->blobs);
    list_init(&pool->closed);
    list_init(&pool->oversized);
    return pool;
}

void pool_forgo_huge_pages(struct pool *pool) {
    pool->slabs.pages.forgoes_huge_pages = true;
}

uint64_t pool_used_bytes(const struct pool *pool) {
    return pool->entry_bytes - pool->closed_bytes + pool->surcharge_bytes;
}

/* Frees about `bytes` of a closed cache, and the cache itself after its last entry. */
static void drain(struct cache *cache, uint64_t bytes) {
    struct pool *pool = cache->pool;
    uint64_t bytes_before = cache->used_bytes;
    while (cache->used_bytes && bytes_before - cache->used_bytes < bytes)
        cache_remove(cache, cache_victim(cache));
    pool->closed_bytes -= bytes_before - cache->used_bytes;
    if (cache->used_bytes) return;

    pool->caches[cache->id] = NULL;
    list_remove(&cache->in_closed);
    list_remove(&cache->in_oversized);
    table_destroy(&cache->table);
    free(cache->touches.list);
    free(cache);
}

void cache_close(struct cache *cache) {
    cache_set_policy(cache, &(struct cache_policy){0});
    cache->pool->closed_bytes += cache->used_bytes;
    list_append(&cache->pool->closed, &cache->in_closed);
    drain(cache, 0);
}

static void drain_discarded(struct pool *pool) {
    if (pool->discarded_count &&
        !shelf_drain(&pool->discarded[pool->discarded_count - 1], TIDY_BLOCKS))
        pool->discarded_count--;
}

void pool_close(struct pool *pool) {
    while (pool->discarded_count) drain_discarded(pool);
    free(pool->discarded);
    LIST_EACH (cache, &pool->closed, struct cache, in_closed) drain(cache, UINT64_MAX);
    blobs_destroy(&pool->blobs);
    pages_destroy(&pool->slabs.pages);
    free(pool->caches);
    free(pool);
}

static uint32_t take_id(struct pool *pool) {
    for (uint32_t id = 0; id < pool->id_count; id++)
        if (!pool->caches[id]) return id;
    if (pool->id_count < CACHE_IDS) {
        pool->caches = array_make_room(pool->caches, pool->id_count, sizeof(struct cache *));
        return pool->id_count++;
    }

    /* Hundreds of caches were cleared since the last tidy. The smallest makes way. */
    struct cache *smallest = LIST_FRONT(&pool->closed, struct cache, in_closed);
    assert(smallest && "at most POOL_MAX_CACHES are open");
    LIST_EACH (cache, &pool->closed, struct cache, in_closed)
        if (cache->used_bytes < smallest->used_bytes) smallest = cache;
    uint32_t id = smallest->id;
    drain(smallest, UINT64_MAX);
    return id;
}

void pool_enrol(struct pool *pool, struct cache *cache) {
    cache->id = take_id(pool);
    pool->caches[cache->id] = cache;
}

static bool exceeds_allowance(const struct pool *pool, uint64_t waste_bytes) {
    return waste_bytes > MIN_ALLOWANCE_BYTES + pool_used_bytes(pool) / ALLOWANCE_DIVISOR;
}

static bool has_too_many_holes(const struct pool *pool) {
    return exceeds_allowance(pool, (uint64_t)pool->slabs.excess_pages * PAGE_BYTES);
}

static bool has_too_many_spares(const struct pool *pool) {
    return exceeds_allowance(pool, (uint64_t)pool->slabs.pages.spare_count * PAGE_BYTES);
}

static bool has_too_many_warm_blobs(const struct pool *pool) {
    return exceeds_allowance(pool, pool->blobs.warm_bytes);
}

/* Frees a page's worth of entries, and a little more for their share of the table. */
static void drain_closed(struct pool *pool) {
    struct cache *closed = LIST_FRONT(&pool->closed, struct cache, in_closed);
    if (closed) drain(closed, PAGE_BYTES + PAGE_BYTES / 2);
}

static void release(struct pool *pool, size_t bytes) {
    size_t released = 0;
    while (released < bytes && has_too_many_warm_blobs(pool)) released += blobs_cool(&pool->blobs);
    for (; released < bytes && has_too_many_spares(pool); released += PAGE_BYTES)
        pages_retire_spare(&pool->slabs.pages);
}

void pool_offset_growth(struct pool *pool) {
    size_t growth_bytes = pool->slabs.pages.taken_bytes + pool->blobs.fresh_bytes;
    for (size_t i = 0; i < MIN(howmany(growth_bytes, PAGE_BYTES), MAX_OFFSET_PAGES); i++) {
        drain_closed(pool);
        drain_discarded(pool);
        if (has_too_many_holes(pool)) pool_compact_page(pool);
    }
    release(pool, 2 * growth_bytes);
    pool->slabs.pages.taken_bytes = pool->blobs.fresh_bytes = 0;
}

static void shrink_oversized(struct pool *pool) {
    struct cache *cache = CONTAINER_OF(pool->oversized.next, struct cache, in_oversized);
    int steps = 0;
    while (steps < TIDY_SHRINK_STEPS && table_shrink(&cache->table)) steps++;
    if (steps < TIDY_SHRINK_STEPS) list_remove(&cache->in_oversized);
}

bool pool_tidy(struct pool *pool) {
    pool->tidy_count++;
    if (has_too_many_spares(pool) || has_too_many_warm_blobs(pool))
        release(pool, TIDY_RELEASE_BYTES);
    else if (pool->discarded_count)
        drain_discarded(pool);
    else if (!list_is_empty(&pool->closed))
        drain_closed(pool);
    else if (!list_is_empty(&pool->oversized))
        shrink_oversized(pool);
    else if (has_too_many_holes(pool))
        pool_compact_page(pool);
    return has_too_many_spares(pool) || has_too_many_warm_blobs(pool) || pool->discarded_count ||
           !list_is_empty(&pool->closed) || !list_is_empty(&pool->oversized) ||
           has_too_many_holes(pool);
}
