#include "client/cli/load/repeats.h"

#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "proto/base/memory.h"

enum { FIRST_SLOTS = 1 << 12, MOST_SLOTS = 1 << 21 };

/* Where the hash is, or else belongs. */
static uint64_t *slot_for(const struct repeats *repeats, uint64_t hash) {
    size_t mask = repeats->slots - 1, slot = hash & mask;
    while (repeats->hashes[slot] && repeats->hashes[slot] != hash) slot = (slot + 1) & mask;
    return &repeats->hashes[slot];
}

static bool is_full(const struct repeats *repeats) {
    return repeats->remembered == repeats->slots / 4 * 3;
}

static void grow(struct repeats *repeats) {
    struct repeats old = *repeats;
    repeats->slots = old.slots ? 2 * old.slots : FIRST_SLOTS;
    repeats->hashes = must_allocate_zeroed(repeats->slots, sizeof *repeats->hashes);
    for (size_t i = 0; i < old.slots; i++)
        if (old.hashes[i]) *slot_for(repeats, old.hashes[i]) = old.hashes[i];
    free(old.hashes);
}

void repeats_note(struct repeats *repeats, struct slice key) {
    if (is_full(repeats) && repeats->slots < MOST_SLOTS) grow(repeats);
    uint64_t hash = XXH3_64bits(key.bytes, key.length) | 1ULL << 63; /* 0 marks a free slot */
    uint64_t *slot = slot_for(repeats, hash);
    if (*slot) {
        repeats->count++;
    } else if (!is_full(repeats)) {
        *slot = hash;
        repeats->remembered++;
    } else {
        repeats->is_lower_bound = true;
    }
}

void repeats_free(struct repeats *repeats) {
    free(repeats->hashes);
}
