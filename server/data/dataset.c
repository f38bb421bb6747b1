#include "server/data/dataset.h"

#include <assert.h>
#include <stdlib.h>

#include "server/data/effect.h"

struct dataset *dataset_open(void) {
    struct dataset *dataset = must_allocate_zeroed(1, sizeof *dataset);
    dataset->pool = pool_open();
    return dataset;
}

void dataset_close(struct dataset *dataset) {
    dataset_discard(dataset);
    pool_close(dataset->pool);
    free(dataset);
}

void dataset_found(struct dataset *dataset, uint64_t hash_seed, struct cache_settings settings) {
    assert(!dataset->founded);
    struct effect found = {.kind = EFFECT_FOUND, .hash_seed = hash_seed};
    struct effect define = {
        .kind = EFFECT_DEFINE, .keyspace = DEFAULT_KEYSPACE, .settings = settings};
    effect_apply(&found, dataset);
    effect_apply(&define, dataset);
}

void dataset_discard(struct dataset *dataset) {
    KEYSPACES_EACH (keyspace, dataset) {
        cache_close(keyspace->cache);
        *keyspace = (struct keyspace){0};
    }
    dataset->founded = false;
}

bool dataset_tidy(struct dataset *dataset) {
    return pool_tidy(dataset->pool);
}

struct dataset_stats dataset_stats(const struct dataset *dataset) {
    struct dataset_stats stats = {.used_bytes = pool_used_bytes(dataset->pool),
                                  .hits = dataset->hits,
                                  .misses = dataset->misses,
                                  .evictions = dataset->evictions,
                                  .expiries = dataset->expiries};
    KEYSPACES_EACH (keyspace, dataset) {
        stats.entries += stats.cache_entries[keyspace->id] = cache_count(keyspace->cache);
        stats.cache_expiring[keyspace->id] = cache_expiring_count(keyspace->cache);
    }
    return stats;
}

struct cache_settings dataset_default_settings(const struct dataset *dataset) {
    return dataset->keyspaces[DEFAULT_KEYSPACE].settings;
}
