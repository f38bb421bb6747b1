#include "server/store/ghost.h"

#include "server/store/mapping.h"

/* The count of a small cache swings widely when its entries differ in size. */
enum { ENTRIES_PER_BUCKET = 8, MAX_BYTES_PER_ENTRY = 4, SLACK_BYTES = 4096 };

static size_t ghost_bytes(const struct ghost *ghost) {
    return ghost->bucket_count * sizeof(struct ghost_bucket);
}

void ghost_close(struct ghost *ghost) {
    if (ghost->buckets) mapping_close((char *)ghost->buckets, ghost_bytes(ghost));
    *ghost = (struct ghost){0};
}

void ghost_trim(struct ghost *ghost, uint64_t entry_count) {
    if (ghost_bytes(ghost) > entry_count * MAX_BYTES_PER_ENTRY + SLACK_BYTES) ghost_close(ghost);
}

void ghost_fit(struct ghost *ghost, uint64_t entry_count) {
    uint64_t bucket_count = MAX(entry_count / ENTRIES_PER_BUCKET, 1);
    ghost_trim(ghost, entry_count);
    if (LIKELY(2 * bucket_count <= 3 * ghost->bucket_count)) return;
    ghost_close(ghost);
    ghost->bucket_count = bucket_count;
    ghost->buckets = (struct ghost_bucket *)mapping_open(ghost_bytes(ghost), true);
}

static uint16_t fingerprint_of(uint64_t hash) {
    return MAX((uint16_t)(hash >> 8), (uint16_t)1);
}

/* The row shifts only as far as its first hole. */
void ghost_add(struct ghost *ghost, uint64_t hash, size_t row) {
    uint16_t *fingerprints = ghost_bucket(ghost, hash)->fingerprints;
    size_t end = row == YOUNG_ROW ? PROMOTED_ROW : GHOST_SLOTS;
    uint16_t carried = fingerprint_of(hash);
    for (size_t slot = row; slot < end && carried; slot++) {
        uint16_t displaced = fingerprints[slot];
        fingerprints[slot] = carried;
        carried = displaced;
    }
}

void ghost_add_faintly(struct ghost *ghost, uint64_t hash) {
    if (!ghost->buckets) return;
    uint16_t *fingerprints = ghost_bucket(ghost, hash)->fingerprints;
    if (fingerprints[PROMOTED_ROW] != fingerprint_of(hash))
        fingerprints[GHOST_SLOTS - 1] = fingerprint_of(hash);
}

size_t ghost_take(struct ghost *ghost, uint64_t hash) {
    if (!ghost->buckets) return NOT_IN_GHOST;
    uint16_t *fingerprints = ghost_bucket(ghost, hash)->fingerprints;
    size_t slot = 0;
    while (slot < GHOST_SLOTS && fingerprints[slot] != fingerprint_of(hash)) slot++;
    if (slot < GHOST_SLOTS) fingerprints[slot] = 0;
    return slot;
}
