#include "client/cli/load/repeats.h"

#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "proto/base/memory.h"

enum { SLOTS = 1 << 21, MOST_REMEMBERED = SLOTS / 4 * 3 };

void repeats_note(struct repeats *repeats, struct slice key) {
    if (!repeats->hashes) repeats->hashes = must_allocate_zeroed(SLOTS, sizeof *repeats->hashes);
    uint64_t hash = XXH3_64bits(key.bytes, key.length) | 1ULL << 63; /* 0 marks a free slot */
    size_t slot = hash % SLOTS;
    while (repeats->hashes[slot] && repeats->hashes[slot] != hash) slot = (slot + 1) % SLOTS;
    if (repeats->hashes[slot]) {
        repeats->count++;
    } else if (repeats->remembered < MOST_REMEMBERED) {
        repeats->hashes[slot] = hash;
        repeats->remembered++;
    } else {
        repeats->is_lower_bound = true;
    }
}

void repeats_free(struct repeats *repeats) {
    free(repeats->hashes);
}
