/* The insides of a pool and its caches, for the store's own files. */
#pragma once

#include "server/store/lru.h"
#include "server/store/table.h"
#include "server/store/touches.h"

enum { CACHE_IDS = 1 << CACHE_ID_BITS };

struct cache {
    struct pool *pool;
    struct table table;
    struct lru lru;
    uint64_t used_bytes, expiring_count;
    uint32_t id;
    struct list in_closed, in_oversized;
};

struct pool {
    struct slabs slabs;
    struct blobs blobs;
    struct spilled_touches spilled_touches;
    uint64_t entry_bytes;  /* the cost of all entries */
    uint64_t closed_bytes; /* of which this much waits to be freed */
    struct list closed;    /* caches that still have entries, and so keep their ids */
    struct list oversized; /* caches whose tables may have shrinking to catch up on */
    struct cache **caches; /* by id */
    uint32_t id_count;
};

/* Gives the cache an id. */
void pool_enrol(struct pool *pool, struct cache *cache);

/* Gives back about as much waste as the pool has lately grown, so that memory stays
 * bounded however seldom pool_tidy runs. It moves entries. */
void pool_offset_growth(struct pool *pool);

static inline bool pool_has_grown(const struct pool *pool) {
    return UNLIKELY(pool->slabs.pages.taken_bytes | pool->blobs.fresh_bytes);
}

/* Empties one slab page into the holes of others. There must be an excess page. */
void pool_compact_page(struct pool *pool);
