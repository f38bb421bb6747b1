/* The insides of a cache's indexes, for index.c and indexer.c. */
#pragma once

#include "proto/base/list.h"
#include "server/query/index/rows.h"

struct index {
    struct path *path;
    bool is_built;
    struct column column;
};

struct indexes {
    struct indexer *indexer;
    struct cache *cache;
    uint64_t hash_seed, version;

    struct rows rows;
    struct dictionary dictionary;
    size_t count;
    struct index each[MAX_INDEXES];
    struct json_path paths[MAX_INDEXES]; /* the same, side by side for path_read */

    uint64_t build_cursor; /* of cache_scan */
    struct list dropped;   /* columns whose texts are still to be released */
    struct list in_busy;
};

/* What one entry is charged, apart from its texts. */
static inline uint64_t indexes_bytes_per_entry(const struct indexes *indexes) {
    return ROW_BYTES + indexes->count * CELL_BYTES;
}
