#include "server/data/dataset.h"

#include <assert.h>
#include <stdlib.h>

#include "server/data/effect.h"

struct dataset *dataset_open(void) {
    struct dataset *dataset = must_allocate_zeroed(1, sizeof *dataset);
    dataset->tunables = DEFAULT_TUNABLES;
    dataset->pool = pool_open();
    dataset->indexer = indexer_open(dataset->pool);
    dataset->rule_engine = rule_engine_new();
    dataset->script_engine = script_engine_new();
    for (size_t kind = 0; kind < PROGRAM_KINDS; kind++) programs_init(&dataset->programs[kind]);
    leases_init(&dataset->leases);
    list_init(&dataset->ticking);
    list_init(&dataset->tending);
    return dataset;
}

void dataset_close(struct dataset *dataset) {
    dataset_discard(dataset);
    leases_free(dataset);
    rule_engine_free(dataset->rule_engine);
    script_engine_free(dataset->script_engine);
    cursors_free(&dataset->cursors);
    undo_log_free(&dataset->undo);
    buffer_free(&dataset->spare_pairs);
    buffer_free(&dataset->spare_value);
    indexer_close(dataset->indexer);
    pool_close(dataset->pool);
    free(dataset);
}

void dataset_found(struct dataset *dataset, uint64_t hash_seed, struct cache_settings settings) {
    assert(!dataset->founded);
    Stored__Definition definition = definition_of(DEFAULT_CACHE_NAME, settings);
    struct buffer packed = definition_pack(&definition);
    effect_apply(&(struct effect){.kind = EFFECT_FOUND, .hash_seed = hash_seed}, dataset);
    effect_apply(&(struct effect){.kind = EFFECT_DEFINE,
                                  .keyspace = DEFAULT_KEYSPACE,
                                  .value = buffer_slice(&packed)},
                 dataset);
    buffer_free(&packed);
}

void dataset_discard(struct dataset *dataset) {
    while (dataset->keyspace_count > 0)
        keyspace_drop(dataset, dataset->by_name[dataset->keyspace_count - 1]);
    for (size_t kind = 0; kind < PROGRAM_KINDS; kind++) programs_clear(&dataset->programs[kind]);
    dataset->tunables = DEFAULT_TUNABLES;
    dataset->founded = false;
    dataset->definitions_version = 0;
}

bool dataset_tidy(struct dataset *dataset) {
    bool has_more = indexer_tidy(dataset->indexer);
    has_more |= leases_tidy(dataset);
    return pool_tidy(dataset->pool) || has_more;
}

bool dataset_tick(struct dataset *dataset, uint64_t now_boot_ms) {
    if (now_boot_ms >= dataset->ticked_boot_ms + CACHE_TICK_MS / 2) {
        dataset->ticked_boot_ms = now_boot_ms;
        cursors_expire(&dataset->cursors, now_boot_ms);
        KEYSPACES_EACH (keyspace, dataset) {
            if (list_is_empty(&keyspace->in_ticking))
                list_append(&dataset->ticking, &keyspace->in_ticking);
        }
    }
    LIST_EACH (keyspace, &dataset->ticking, struct keyspace, in_ticking) {
        list_remove(&keyspace->in_ticking);
        if (!cache_tick(keyspace->cache, dataset->ticked_boot_ms)) continue;
        list_append(&dataset->ticking, &keyspace->in_ticking);
        return true;
    }
    return false;
}

static void add_counters(struct dataset_stats *stats, struct counters counters) {
    stats->hits += counters.hits;
    stats->misses += counters.misses;
    stats->evictions += counters.evictions;
    stats->expiries += counters.expiries;
}

struct dataset_stats dataset_stats(const struct dataset *dataset) {
    struct dataset_stats stats = {.used_bytes = pool_used_bytes(dataset->pool)};
    add_counters(&stats, dataset->retired);
    KEYSPACES_EACH (keyspace, dataset) {
        stats.entries += cache_count(keyspace->cache);
        add_counters(&stats, keyspace_counters(keyspace));
    }
    return stats;
}

static struct cache_view view_of(const struct keyspace *keyspace) {
    if (!keyspace) return (struct cache_view){0};
    const char *name = keyspace->definition->name;
    return (struct cache_view){.id = keyspace->id,
                               .name = name,
                               .is_numbered = name_is_numbered(slice_of(name)),
                               .settings = keyspace->settings,
                               .entries = cache_count(keyspace->cache),
                               .expiring_entries = cache_expiring_count(keyspace->cache),
                               .cache = keyspace->cache};
}

size_t dataset_cache_count(const struct dataset *dataset) {
    return dataset->keyspace_count;
}

struct cache_view dataset_cache_at(const struct dataset *dataset, size_t index) {
    return view_of(dataset->by_name[index]);
}

struct cache_view dataset_cache_by_id(const struct dataset *dataset, uint64_t id) {
    return view_of(keyspace_by_id(dataset, id));
}

int64_t dataset_tunable(const struct dataset *dataset, enum tunable tunable) {
    return dataset->tunables.of[tunable];
}

struct cache_settings dataset_default_settings(const struct dataset *dataset) {
    return dataset_cache_by_id(dataset, DEFAULT_KEYSPACE).settings;
}

void dataset_write_definitions(const struct dataset *dataset, struct columns *effects) {
    if (!dataset->founded) return;
    effect_write(&(struct effect){.kind = EFFECT_FOUND,
                                  .hash_seed = dataset->hash_seed,
                                  .version = dataset->definitions_version,
                                  .last_serial = dataset->last_serial},
                 effects);
    KEYSPACES_EACH (keyspace, dataset) {
        struct buffer packed = definition_pack(keyspace->definition);
        effect_write(&(struct effect){.kind = EFFECT_DEFINE,
                                      .keyspace = keyspace->id,
                                      .value = buffer_slice(&packed)},
                     effects);
        buffer_free(&packed);
    }
    programs_write(&dataset->programs[PROGRAM_PROCESSOR], PROGRAM_PROCESSOR, effects);
}

uint64_t dataset_definitions_version(const struct dataset *dataset) {
    return dataset->definitions_version;
}

uint64_t dataset_definition_changes(const struct dataset *dataset) {
    return dataset->definition_changes;
}
