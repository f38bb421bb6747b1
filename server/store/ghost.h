/* Fingerprints of keys that were lately evicted, in 3.5 bytes for each entry of the cache.
 *
 * A bucket has a row for keys evicted from generation 0 and one for promoted keys, newest first. */
#pragma once

#include "server/store/entry.h"

enum { YOUNG_ROW = 0, PROMOTED_ROW = 10, GHOST_SLOTS = 14, NOT_IN_GHOST = GHOST_SLOTS };

struct ghost_bucket {
    uint16_t fingerprints[GHOST_SLOTS]; /* 0 is empty */
};

/* All zeros is a ghost with no memory, which remembers nothing. */
struct ghost {
    struct ghost_bucket *buckets;
    uint64_t bucket_count;
};

void ghost_close(struct ghost *ghost);

/* Both forget everything if they change the size, so they put up with some misfit. Trimming frees a
 * ghost that is too large, and fitting also opens one of the right size. */
void ghost_trim(struct ghost *ghost, uint64_t entry_count);
void ghost_fit(struct ghost *ghost, uint64_t entry_count);

static inline struct ghost_bucket *ghost_bucket(const struct ghost *ghost, uint64_t hash) {
    return &ghost->buckets[(hash >> 32) * ghost->bucket_count >> 32];
}

static inline void ghost_prefetch(const struct ghost *ghost, uint64_t hash) {
    if (!ghost->buckets) return;
    const struct ghost_bucket *bucket = ghost_bucket(ghost, hash);
    prefetch(bucket);
    prefetch(&bucket->fingerprints[GHOST_SLOTS - 1]);
}

/* `row` is YOUNG_ROW or PROMOTED_ROW. The ghost must have been fitted. */
void ghost_add(struct ghost *ghost, uint64_t hash, size_t row);

/* Remembers a key as the oldest of the promoted. */
void ghost_add_faintly(struct ghost *ghost, uint64_t hash);

/* Forgets the key, and returns the slot that it had, or NOT_IN_GHOST. */
size_t ghost_take(struct ghost *ghost, uint64_t hash);
