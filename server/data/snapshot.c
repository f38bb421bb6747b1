#include "server/data/snapshot.h"

#include <stdlib.h>

#include "server/data/effect.h"

#define SLICE_BYTES (256 * KIB)

enum {
    STEP_ENTRIES = 256,
    MAX_STEPS = 64, /* bounds a slice of a table that is mostly empty */
};

/* A cache that is defined after this reaches the copy through the log, with all its entries. */
static void write_definitions(const struct dataset *dataset, struct columns *effects) {
    effect_write(&(struct effect){.kind = EFFECT_FOUND, .hash_seed = dataset->hash_seed}, effects);
    KEYSPACES_EACH (keyspace, dataset) {
        struct effect define = {
            .kind = EFFECT_DEFINE, .keyspace = keyspace->id, .settings = keyspace->settings};
        struct effect presize = {.kind = EFFECT_PRESIZE,
                                 .keyspace = keyspace->id,
                                 .expected_count = cache_count(keyspace->cache)};
        effect_write(&define, effects);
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

/* Returns the next position, which is 0 at the end. A due entry is copied too: the log will bring
 * its delete. */
static uint64_t copy_step(const struct keyspace *keyspace, uint64_t position,
                          struct columns *effects) {
    struct step step = {0};
    position = cache_scan(keyspace->cache, position, STEP_ENTRIES, gather, &step);
    if (step.bytes > SLICE_BYTES) cut_short(&step, keyspace->cache, &position);

    const struct candidate *candidates = (const struct candidate *)step.candidates.bytes;
    for (size_t i = 0; i < step.count; i++) {
        const struct entry *entry = candidates[i].entry;
        effect_write(&(struct effect){.kind = EFFECT_PUT,
                                      .keyspace = keyspace->id,
                                      .key.text = entry_key(entry),
                                      .value = entry_value(entry),
                                      .expires_wall_ms = entry_expires_wall_ms(entry)},
                     effects);
    }
    buffer_free(&step.candidates);
    return position;
}

bool snapshot_next(struct dataset *dataset, struct snapshot_cursor *cursor,
                   struct columns *effects) {
    size_t full_size = columns_size(effects) + SLICE_BYTES;
    if (!cursor->begun && dataset->founded) write_definitions(dataset, effects);
    cursor->begun = true;

    for (size_t step = 0; cursor->cache < MAX_KEYSPACES; step++) {
        if (step == MAX_STEPS || columns_size(effects) >= full_size) return true;
        const struct keyspace *keyspace = &dataset->keyspaces[cursor->cache];
        cursor->position = keyspace->cache ? copy_step(keyspace, cursor->position, effects) : 0;
        if (cursor->position == 0) cursor->cache++;
    }
    return false;
}
