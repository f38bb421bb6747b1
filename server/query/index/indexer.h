/* Keeps a node's indexes in step with its caches, for server/data.
 *
 * Indexes count as part of their cache, in cache_used_bytes. The charge depends only on the paths
 * and the entries, so it is the same on every node that has no index left to build or free. */
#pragma once

#include "server/query/index/index.h"

struct indexer;

/* For the caches of this pool. Close their indexes first, and the pool afterwards. */
struct indexer *indexer_open(struct pool *pool);
void indexer_close(struct indexer *indexer);

/* A slice of building or freeing. True if more is waiting. Cheap when there is none. */
bool indexer_tidy(struct indexer *indexer);

/* Whether these are paths as `struct path` writes them, all different and not too many. */
bool indexes_can_be(char *const *path_texts, size_t count);

/* Makes them the cache's indexes, in constant time: those that it had already stay built. Returns
 * what takes the place of `indexes`. Both are NULL for none. */
struct indexes *indexes_define(struct indexer *indexer, struct indexes *indexes,
                               struct cache *cache, uint64_t hash_seed, char *const *path_texts,
                               size_t count);
/* `indexes` may be NULL. */
void indexes_close(struct indexes *indexes);

/* An indexed cache is changed only through these, which do as the store's functions do. */
void indexes_write(struct indexes *indexes, struct content content,
                   const struct standing *standing);
void indexes_set_expiry(struct indexes *indexes, struct entry *entry, uint64_t expires_wall_ms);
void indexes_remove(struct indexes *indexes, struct entry *entry);
void indexes_clear(struct indexes *indexes);

/* After a hash has changed in place. It costs the indexed fields, not the hash. */
void indexes_refresh(struct indexes *indexes, const struct entry *entry);

/* What the indexes may add for new entries of this total cost: their rows, and their texts once
 * more. `indexes` may be NULL. */
uint64_t indexes_estimate_bytes(const struct indexes *indexes, size_t entry_count,
                                uint64_t entry_bytes);
