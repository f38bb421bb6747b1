#include "server/data/snapshot.h"

#include "server/data/effect.h"

#define SLICE_BYTES (256 * KIB)

enum { MAX_STEPS = 64 }; /* bounds a slice of a table that is mostly empty */

static void write_tunables(const struct dataset *dataset, struct columns *effects) {
    for (enum tunable tunable = 0; tunable < TUNABLE_COUNT; tunable++) {
        struct effect effect = {.kind = EFFECT_TUNE,
                                .tuning = {tunable, dataset->tunables.of[tunable]}};
        if (effect.tuning.value != DEFAULT_TUNABLES.of[tunable]) effect_write(&effect, effects);
    }
}

/* A cache that is defined after this reaches the copy through the log, with all its entries. So it
 * does no harm if it takes the slot of a dropped one that the cursor is in. */
static void write_definitions(const struct dataset *dataset, struct columns *effects) {
    dataset_write_definitions(dataset, effects);
    write_tunables(dataset, effects);
    programs_write(&dataset->programs[PROGRAM_SCRIPT], PROGRAM_SCRIPT, effects);
    KEYSPACES_EACH (keyspace, dataset) {
        struct effect presize = {.kind = EFFECT_PRESIZE,
                                 .keyspace = keyspace->id,
                                 .expected_count = cache_count(keyspace->cache)};
        effect_write(&presize, effects);
    }
}

uint64_t snapshot_step(const struct cache *cache, uint64_t position, cache_visitor *visit,
                       void *context) {
    return cache_scan_values(cache, position, (struct tally){SNAPSHOT_STEP_ENTRIES, SLICE_BYTES},
                             visit, context);
}

struct copier {
    const struct keyspace *keyspace;
    struct columns *effects;
};

/* A due entry is copied too: the log will bring its delete. */
static void copy_entry(void *context, const struct entry *entry) {
    const struct copier *copier = context;
    struct effect load =
        effect_of_entry(copier->keyspace->id, copier->keyspace->cache, entry, HOT_END);
    effect_write(&load, copier->effects);
}

bool snapshot_next(struct dataset *dataset, struct snapshot_cursor *cursor,
                   struct columns *effects) {
    size_t full_size = columns_size(effects) + SLICE_BYTES;
    if (!cursor->begun) write_definitions(dataset, effects);
    cursor->begun = true;

    for (size_t steps = 0; cursor->slot < MAX_CACHES;) {
        const struct keyspace *keyspace = dataset->by_slot[cursor->slot];
        if (keyspace && (steps++ == MAX_STEPS || columns_size(effects) >= full_size)) return true;
        struct copier copier = {keyspace, effects};
        cursor->position =
            keyspace ? snapshot_step(keyspace->cache, cursor->position, copy_entry, &copier) : 0;
        if (cursor->position == 0) cursor->slot++;
    }
    while (dataset->leases.count > 0 && cursor->lease_bucket < LEASE_BUCKETS) {
        if (columns_size(effects) >= full_size) return true;
        leases_write(&dataset->leases, cursor->lease_bucket++, effects);
    }
    return false;
}
