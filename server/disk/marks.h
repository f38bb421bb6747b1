/* A mark is the 64-bit hash by which a journal names a changed key, or a cleared cache. Two that
 * collide can only make a restart forget an entry. */
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "proto/base/slice.h"

/* Never 0. */
static inline uint64_t mark_of_key(uint64_t cache_id, struct slice key) {
    return XXH3_64bits_withSeed(key.bytes, key.length, cache_id) | 1;
}

static inline uint64_t mark_of_cache(uint64_t cache_id) {
    return (cache_id + 1) << 1;
}

/* A set of marks, of a size that is known beforehand. A zeroed one is empty. */
struct mark_set {
    uint64_t *slots;
    uint64_t slot_count;
    uint64_t multiplier; /* random, so that no choice of keys can crowd the slots */
};

void mark_set_open(struct mark_set *set, uint64_t most_marks, uint64_t random);
void mark_set_close(struct mark_set *set);

void mark_set_add(struct mark_set *set, const uint64_t *marks, size_t count);
void mark_set_prefetch(const struct mark_set *set, uint64_t mark);
bool mark_set_has(const struct mark_set *set, uint64_t mark);
