/* All that a node stores: the caches and their definitions. It changes only through effects, so
 * a follower that applies the leader's effects holds the same data. */
#pragma once

#include "proto/base/columns.h"
#include "server/data/tunables.h"

enum { MAX_CACHES = 1024, NUMBERED_CACHES = 16 };
enum { DEFAULT_KEYSPACE = 0 }; /* the id of `default` */

struct dataset;
struct cache;

/* Saved files hold the numbers of these two. */
enum policy { POLICY_LRU = 0, POLICY_GENERATIONAL = 1 };
enum saving { SAVE_ALL = 0, SAVE_GEN1 = 1, SAVE_GEN2 = 2, SAVE_NONE = 3 };

/* As users write them. */
const char *policy_name(enum policy policy);
const char *saving_name(enum saving save);

/* All zeros is an LRU cache with no limit of its own and no default TTL. */
struct cache_settings {
    uint64_t max_entries, max_memory;
    uint64_t default_ttl_ms;
    enum policy policy;
    uint32_t promote_after;
    uint64_t gen0_age_ms;
    enum saving save; /* its number is the lowest generation that is saved */
};

/* Counted by the node that leads at the time. */
struct counters {
    uint64_t hits, misses, evictions, expiries;
};

struct dataset_stats {
    uint64_t entries;
    uint64_t used_bytes; /* entries and tables: what the memory limit bounds */
    uint64_t hits, misses, evictions, expiries; /* of all caches, dropped ones included */
};

/* A new dataset is blank: it has no cache until it is founded or effects arrive. */
struct dataset *dataset_open(void);
void dataset_close(struct dataset *dataset);

/* Starts a cluster's data in a blank dataset. Every copy shares the hash seed, which keeps a scan's
 * cursor good across a failover. */
void dataset_found(struct dataset *dataset, uint64_t hash_seed, struct cache_settings settings);

/* Makes the dataset blank at once. dataset_tidy frees the memory. */
void dataset_discard(struct dataset *dataset);

/* Applies effects from a log, a snapshot or a file. False, with nothing changed, if they are
 * malformed or name a cache that is not there. */
bool dataset_apply(struct dataset *dataset, struct columns_reader effects);

/* A slice of the upkeep that every node does and that changes no entry: building indexes, resizing
 * tables, compacting and freeing memory. True if more is waiting. Cheap when there is none. */
bool dataset_tidy(struct dataset *dataset);

/* Tells the caches the time, by which their entries age. Every node calls it in every turn. True
 * if more is waiting. */
bool dataset_tick(struct dataset *dataset, uint64_t now_boot_ms);

struct dataset_stats dataset_stats(const struct dataset *dataset);

int64_t dataset_tunable(const struct dataset *dataset, enum tunable tunable);

/* Those of the cache `default`. */
struct cache_settings dataset_default_settings(const struct dataset *dataset);

/* One cache, until the dataset next changes. */
struct cache_view {
    uint64_t id; /* the same on every node, and never given to another cache of the cluster */
    const char *name;
    bool is_numbered; /* `default` is, as 0 */
    struct cache_settings settings;
    uint64_t entries, expiring_entries;
    struct cache *cache; /* to read or walk; NULL if there is no such cache */
};

/* In the order of their names. */
size_t dataset_cache_count(const struct dataset *dataset);
struct cache_view dataset_cache_at(const struct dataset *dataset, size_t index);

struct cache_view dataset_cache_by_id(const struct dataset *dataset, uint64_t id);

/* Appends the effects that give a blank dataset the seed, the processors and all the caches of this
 * one, empty. */
void dataset_write_definitions(const struct dataset *dataset, struct columns *effects);

/* The same on every node, and 0 in a new cluster. Creating, changing or dropping a cache or a
 * processor raises it, to at least the leader's Unix time in ms: so the higher is the newer, even
 * of two clusters. */
uint64_t dataset_definitions_version(const struct dataset *dataset);

/* This node's own count, which grows whenever dataset_write_definitions would write otherwise. */
uint64_t dataset_definition_changes(const struct dataset *dataset);
