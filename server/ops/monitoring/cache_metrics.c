#include "server/ops/monitoring/cache_metrics.h"

#include <stdlib.h>

#include "server/data/keyspace.h"

enum figure {
    ENTRIES,
    BYTES,
    HITS,
    EVICTIONS,
    EXPIRIES,
    MISSES,
    RULE_ERRORS,
    MAX_ENTRIES,
    MAX_BYTES,
    FIGURES
};

static const struct family {
    const char *of_cache, *of_generation, *help;
    bool is_limit; /* so 0 is none, and has no sample */
} families[FIGURES] = {
    [ENTRIES] = {"zcache_cache_entries", "zcache_generation_entries",
                 .help = "Entries in this node's copy."},
    [BYTES] = {"zcache_cache_memory_bytes", "zcache_generation_memory_bytes",
               .help = "Memory that the entries take."},
    [HITS] = {"zcache_cache_hits_total", "zcache_generation_hits_total",
              .help = "Reads that found their key while this node led."},
    [EVICTIONS] = {"zcache_cache_evictions_total", "zcache_generation_evictions_total",
                   .help = "Entries evicted while this node led."},
    [EXPIRIES] = {"zcache_cache_expiries_total", "zcache_generation_expiries_total",
                  .help = "Entries that expired while this node led."},
    [MISSES] = {"zcache_cache_misses_total",
                .help = "Reads that found no key while this node led."},
    [RULE_ERRORS] = {"zcache_cache_ttl_rule_errors_total",
                     .help = "Failures of the TTL rule while this node led."},
    [MAX_ENTRIES] = {"zcache_cache_max_entries", .help = "The cache's own limit on entries.",
                     .is_limit = true},
    [MAX_BYTES] = {"zcache_cache_max_memory_bytes", .help = "The cache's own limit on memory.",
                   .is_limit = true},
};

/* The format goes figure by figure, so each cache is read once beforehand. */
struct cache_reading {
    const char *name;
    bool is_generational;
    struct figures {
        uint64_t of[FIGURES];
    } whole, generations[GENERATIONS];
};

static struct figures figures_of(struct tally tally, struct counters counters) {
    return (struct figures){{[ENTRIES] = tally.entries,
                             [BYTES] = tally.bytes,
                             [HITS] = counters.hits,
                             [EVICTIONS] = counters.evictions,
                             [EXPIRIES] = counters.expiries,
                             [MISSES] = counters.misses}};
}

static void read_cache(const struct keyspace *keyspace, struct cache_reading *reading) {
    const struct cache *cache = keyspace->cache;
    reading->name = keyspace->definition->name;
    reading->is_generational = keyspace->settings.policy == POLICY_GENERATIONAL;
    reading->whole = figures_of((struct tally){cache_count(cache), cache_used_bytes(cache)},
                                keyspace_counters(keyspace));
    reading->whole.of[RULE_ERRORS] = keyspace->rule_errors;
    reading->whole.of[MAX_ENTRIES] = keyspace->settings.max_entries;
    reading->whole.of[MAX_BYTES] = keyspace->settings.max_memory;
    for (unsigned i = 0; reading->is_generational && i < GENERATIONS; i++)
        reading->generations[i] =
            figures_of(cache_generation_tally(cache, i), keyspace->counters[i]);
}

static void expose_generations(struct exposition *page, const struct cache_reading *cache,
                               enum figure figure) {
    static const char *const numbers[GENERATIONS] = {"0", "1", "2"};
    for (size_t i = 0; cache->is_generational && i < GENERATIONS; i++)
        expose_count(page, LABELS({"cache", cache->name}, {"generation", numbers[i]}),
                     cache->generations[i].of[figure]);
}

void expose_caches(struct exposition *page, const struct dataset *dataset) {
    struct cache_reading *caches = must_allocate((dataset->keyspace_count + 1) * sizeof *caches);
    struct cache_reading *end = caches;
    KEYSPACES_EACH (keyspace, dataset) read_cache(keyspace, end++);

    for (enum figure figure = 0; figure < FIGURES; figure++) {
        const struct family *family = &families[figure];
        expose_family(page, family->of_cache, family->help);
        for (const struct cache_reading *cache = caches; cache < end; cache++)
            if (cache->whole.of[figure] || !family->is_limit)
                expose_count(page, LABELS({"cache", cache->name}), cache->whole.of[figure]);
        if (!family->of_generation) continue;
        expose_family(page, family->of_generation, family->help);
        for (const struct cache_reading *cache = caches; cache < end; cache++)
            expose_generations(page, cache, figure);
    }
    free(caches);
}
