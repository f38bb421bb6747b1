#include "server/data/snapshot.h"

#include <stdlib.h>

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

struct candidate {
    const struct entry *entry;
    uint64_t position; /* known only in a step that is cut short */
};

/* The entries that one step of the scan found. */
struct step {
    struct buffer candidates;
    size_t count, bytes;
};

static size_t copied_bytes(const struct entry *entry) {
    return entry_key(entry).length + entry_value(entry).length;
}

static void gather(void *context, const struct entry *entry) {
    struct step *step = context;
    struct candidate *candidate = buffer_extend(&step->candidates, sizeof *candidate);
    candidate->entry = entry;
    step->count++;
    step->bytes += copied_bytes(entry);
}

static int by_position(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    return (a->position > b->position) - (a->position < b->position);
}

/* A scan gives several entries at the least, which for the largest values is far too much. This
 * keeps the first slice's worth, and moves `next_position` back to the rest. */
static void cut_short(struct step *step, const struct cache *cache, uint64_t *next_position) {
    struct candidate *candidates = (struct candidate *)step->candidates.bytes;
    for (size_t i = 0; i < step->count; i++)
        candidates[i].position = cache_position(cache, candidates[i].entry);
    qsort(candidates, step->count, sizeof *candidates, by_position);

    for (size_t kept = 1, bytes = 0; kept < step->count; kept++) {
        bytes += copied_bytes(candidates[kept - 1].entry);
        if (bytes < SLICE_BYTES || candidates[kept].position == candidates[kept - 1].position)
            continue;
        *next_position = candidates[kept].position;
        step->count = kept;
    }
}

uint64_t snapshot_step(const struct cache *cache, uint64_t position, cache_visitor *visit,
                       void *context) {
    struct step step = {0};
    position = cache_scan(cache, position, SNAPSHOT_STEP_ENTRIES, gather, &step);
    if (step.bytes > SLICE_BYTES) cut_short(&step, cache, &position);

    const struct candidate *candidates = (const struct candidate *)step.candidates.bytes;
    for (size_t i = 0; i < step.count; i++) visit(context, candidates[i].entry);
    buffer_free(&step.candidates);
    return position;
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
