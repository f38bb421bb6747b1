/* An entry's bytes, in one slot:
 *
 *     header (16) | expiry time (8, if any) | lengths (8, if long) | key | value
 *
 * A key or value of MIN_BLOB_BYTES or more lies in a blob, and the slot holds a pointer to that. */
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "server/store/blobs.h"
#include "server/store/cache.h"
#include "server/store/slabs.h"

enum {
    CACHE_ID_BITS = 11,
    TOUCH_BITS = 24,
    RANK_BITS = 3,
    HIT_BITS = 4,
    LONG_KEY = 127, /* as short_key_length, it says that both lengths follow the header */
    MAX_SHORT_VALUE = 511,
};

struct entry {
    uint32_t newer, older; /* handles: see lru.h */

    uint32_t touches : TOUCH_BITS; /* see touches.h */
    uint32_t is_listed : 1;
    uint32_t rank : RANK_BITS; /* see order.h */
    uint32_t hits : HIT_BITS;  /* towards the next rank */

    uint32_t short_key_length : 7;
    uint32_t has_expiry : 1;
    uint32_t short_value_length : 9;
    uint32_t is_bookmarked : 1;        /* may stay set after the bookmark has gone */
    uint32_t is_straggler : 1;         /* see walk.c */
    uint32_t is_hash : 1;              /* see hash.h */
    uint32_t is_known_json : 1;        /* whatever changes the value must clear it */
    uint32_t cache_id : CACHE_ID_BITS; /* caches share pages, and a move must find the owner */
};
_Static_assert(sizeof(struct entry) == 16, "every entry pays for the header");
_Static_assert(MAX_PROMOTE_AFTER < 1 << HIT_BITS, "the header counts the hits");

static inline struct entry *entry_at(const struct slabs *slabs, uint32_t handle) {
    return slabs_at(slabs, handle);
}

/* Into the second-level cache, which can wait for more lines at once than the first. */
static inline void prefetch(const void *address) {
    __builtin_prefetch(address, 0, 2);
    __asm__ volatile(""); /* or GCC drops calls to functions that do nothing but prefetch */
}

/* Enough for the header, a usual key and the start of the value, wherever the slot starts. */
static inline void entry_prefetch(const struct entry *entry) {
    prefetch(entry);
    prefetch((const char *)entry + CACHE_LINE_BYTES - 1);
}

/* Goes on from there for a hash, as a search steps through its pairs and would wait at each line.
 */
static inline void entry_prefetch_pairs(const struct entry *entry) {
    size_t bytes =
        sizeof *entry + entry->short_key_length +
        (entry->short_key_length == LONG_KEY ? MAX_SHORT_VALUE : entry->short_value_length);
    for (size_t at = 2 * CACHE_LINE_BYTES - 1; at < bytes + CACHE_LINE_BYTES;
         at += CACHE_LINE_BYTES)
        prefetch((const char *)entry + at);
}

static inline uint64_t hash_key(struct slice key, uint64_t seed) {
    return XXH3_64bits_withSeed(key.bytes, key.length, seed);
}

uint64_t entry_hash(const struct entry *entry, uint64_t seed);
bool entry_has_key(const struct entry *entry, struct slice key);

/* The new entry has no touches, and is in no list or table. */
uint32_t entry_create(struct slabs *slabs, struct blobs *blobs, struct cache_key key,
                      struct slice value, uint64_t expires_wall_ms);
void entry_destroy(struct slabs *slabs, struct blobs *blobs, uint32_t handle);

/* These two change an entry where it lies, or return false if its size would change. */
bool entry_overwrite(struct entry *entry, struct slice value, uint64_t expires_wall_ms);
bool entry_overwrite_expiry(struct entry *entry, uint64_t expires_wall_ms);

/* Both values must lie in blobs. */
void entry_swap_values(struct entry *a, struct entry *b);

/* The copy takes over the blobs, so free the original with slabs_free. */
uint32_t entry_copy_with_expiry(struct slabs *slabs, const struct entry *entry,
                                uint64_t expires_wall_ms);

/* These give the value another length, and keep the bytes that fit both. The first says whether
 * the slot can stay, for the second. If it cannot, the third makes a new entry. */
bool entry_can_resize(const struct entry *entry, size_t length);
void entry_resize(struct blobs *blobs, struct entry *entry, size_t length);
uint32_t entry_copy_resized(struct slabs *slabs, struct blobs *blobs, const struct entry *entry,
                            uint64_t key_hash, size_t length);
