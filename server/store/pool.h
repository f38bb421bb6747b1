/* The insides of a pool and its caches, for the store's own files. */
#pragma once

#include "server/store/generations.h"
#include "server/store/table.h"
#include "server/store/touches.h"

enum { CACHE_IDS = 1 << CACHE_ID_BITS, PREFETCH_BATCH = 64 };

struct walk {
    unsigned from_generation;
    size_t pass;
    uint64_t scan_cursor;
};

struct cache {
    struct pool *pool;
    struct table table;
    uint64_t used_bytes, expiring_count;
    uint64_t surcharge_bytes;
    struct roster *roster; /* or NULL */
    uint32_t id;
    struct cache_policy policy;
    struct touches touches;
    struct order order;
    struct generations generations;
    struct ages ages;
    struct generation_changes changes;
    struct walk walk;
    struct list in_closed, in_oversized;
};

struct pool {
    struct slabs slabs;
    struct blobs blobs;
    uint64_t entry_bytes;  /* the cost of all entries */
    uint64_t closed_bytes; /* of which this much waits to be freed */
    uint64_t surcharge_bytes;
    struct list closed;    /* caches that still have entries, and so keep their ids */
    struct list oversized; /* caches whose tables may have shrinking to catch up on */
    struct cache **caches; /* by id */
    uint32_t id_count;
    uint64_t tidy_count;
    size_t roster_count;
    struct shelf *discarded; /* whose blocks wait to be freed */
    size_t discarded_count;
};

/* Mends all but the table after an entry's header was copied to another slot. */
void cache_relocate(struct cache *cache, uint32_t former_handle, uint32_t handle);
void roster_relocate(struct roster *roster, uint32_t former_handle, uint32_t handle);

/* For editor_resize. Returns where the entry now lies, and moves no other. */
struct entry *cache_resize_value(struct cache *cache, struct entry *entry, size_t length);

/* Fetches what roster_find will read, for up to PREFETCH_BATCH keys. */
void roster_prefetch(const struct roster *roster, const struct cache_key *keys, size_t count);

static inline void cache_prefetch_eviction(const struct cache *cache, const struct entry *entry) {
    uint64_t hash = entry_hash(entry, cache->table.seed);
    prefetch(table_bucket(&cache->table, hash));
    ghost_prefetch(&cache->generations.ghost, hash);
}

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
