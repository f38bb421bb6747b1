#include "server/data/snapshot.h"

#include "server/data/effect.h"

#define SLICE_BYTES (256 * KIB)
#define STEP_BYTES (SLICE_BYTES / 16)

/* Also bounds a slice of a table that is mostly empty. */
enum { MAX_STEPS = 64 };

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

struct copier {
    struct effect put;
    struct columns *effects;
};

/* A due entry is copied too: the log will bring its delete. */
static void copy_entry(void *context, const struct entry *entry) {
    struct copier *copier = context;
    copier->put.key.text = entry_key(entry);
    copier->put.value = entry_value(entry);
    copier->put.expires_wall_ms = entry_expires_wall_ms(entry);
    effect_write(&copier->put, copier->effects);
}

/* Returns the next position, which is 0 at the end. */
static uint64_t copy_step(const struct keyspace *keyspace, uint64_t position,
                          struct columns *effects) {
    const struct cache *cache = keyspace->cache;
    if (!cache || cache_count(cache) == 0) return 0;
    uint64_t mean_entry_bytes = cache_used_bytes(cache) / cache_count(cache);
    struct copier copier = {{.kind = EFFECT_PUT, .keyspace = keyspace->id}, effects};
    return cache_scan(cache, position, MAX(STEP_BYTES / mean_entry_bytes, 1), copy_entry, &copier);
}

bool snapshot_next(struct dataset *dataset, struct snapshot_cursor *cursor,
                   struct columns *effects) {
    size_t full_size = columns_size(effects) + SLICE_BYTES;
    if (!cursor->begun && dataset->founded) write_definitions(dataset, effects);
    cursor->begun = true;

    for (size_t step = 0; cursor->cache < MAX_KEYSPACES; step++) {
        if (step == MAX_STEPS || columns_size(effects) >= full_size) return true;
        cursor->position = copy_step(&dataset->keyspaces[cursor->cache], cursor->position, effects);
        if (cursor->position == 0) cursor->cache++;
    }
    return false;
}
