/* All that a node stores: the caches and their definitions. It changes only through effects, so
 * a follower that applies the leader's effects holds the same data. */
#pragma once

#include "proto/base/columns.h"

struct dataset;

struct cache_settings {
    uint64_t max_entries;    /* 0 for no limit */
    uint64_t default_ttl_ms; /* 0 for none */
};

struct dataset_stats {
    uint64_t entries;
    uint64_t cache_entries[16], cache_expiring[16]; /* by the cache's number */
    uint64_t used_bytes; /* entries and tables: what the memory limit bounds */
    uint64_t hits, misses, evictions, expiries; /* counted by the node that leads at the time */
};

/* A new dataset is blank: it has no cache until it is founded or effects arrive. */
struct dataset *dataset_open(void);
void dataset_close(struct dataset *dataset);

/* Starts a cluster's data in a blank dataset. Every copy shares the hash seed, which keeps a scan's
 * cursor good across a failover. */
void dataset_found(struct dataset *dataset, uint64_t hash_seed, struct cache_settings settings);

/* Makes the dataset blank at once. dataset_tidy frees the memory. */
void dataset_discard(struct dataset *dataset);

/* Applies a leader's effects, from its log or a snapshot. False if they are malformed. */
bool dataset_apply(struct dataset *dataset, struct columns_reader effects);

/* A slice of the upkeep that every node does and that changes no entry: resizing tables, compacting
 * and freeing memory. True if more is waiting. Cheap when there is none. */
bool dataset_tidy(struct dataset *dataset);

struct dataset_stats dataset_stats(const struct dataset *dataset);

/* Those of the cache `default`. */
struct cache_settings dataset_default_settings(const struct dataset *dataset);
