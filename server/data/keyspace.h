/* The inside of a dataset, for server/data and server/ops alone. A keyspace is one cache as users
 * know it: its definition, and the store's cache that holds its entries. */
#pragma once

#include "server/data/dataset.h"
#include "server/store/cache.h"

enum { DEFAULT_KEYSPACE = 0, MAX_KEYSPACES = 16 };

struct keyspace {
    uint32_t id;
    struct cache_settings settings;
    struct cache *cache; /* NULL until it is defined */
};

struct dataset {
    struct pool *pool;
    bool founded;
    uint64_t hash_seed;
    struct keyspace keyspaces[MAX_KEYSPACES];

    /* This node's own: effects do not carry these, and dataset_discard leaves them. */
    uint64_t hits, misses, evictions, expiries;
    uint64_t reserved_bytes; /* room that unfinished writes have made for themselves */
};

#define KEYSPACES_EACH(keyspace, dataset)                                      \
    for (__typeof__(&(dataset)->keyspaces[0]) keyspace = (dataset)->keyspaces; \
         keyspace < (dataset)->keyspaces + MAX_KEYSPACES; keyspace++)          \
        if (keyspace->cache)
