/* One cache line of the table: twelve handles, each with a byte of its key's hash as a tag.
 *
 * A full bucket overflows into a chain of buckets in slab slots. Of those, only the first may have
 * room, and none is empty. */
#pragma once

#if defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "server/store/entry.h"

enum { BUCKET_LANES = 12, ALL_LANES = (1 << BUCKET_LANES) - 1, EMPTY_TAG = 0 };

struct bucket {
    uint8_t tags[BUCKET_LANES];
    uint32_t overflow;
    uint32_t handles[BUCKET_LANES];
};
_Static_assert(sizeof(struct bucket) == CACHE_LINE_BYTES, "a lookup reads one line");

static inline uint8_t tag_of(uint64_t hash) {
    return MAX((uint8_t)hash, (uint8_t)(EMPTY_TAG + 1));
}

/* A bit for each lane that has this tag. */
static inline unsigned bucket_match(const struct bucket *bucket, uint8_t tag) {
#if defined(__SSE2__)
    __m128i equal = _mm_cmpeq_epi8(_mm_load_si128((const void *)bucket), _mm_set1_epi8((char)tag));
    return (unsigned)_mm_movemask_epi8(equal) & ALL_LANES;
#elif defined(__aarch64__)
    const uint8x16_t lane_bits = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8};
    uint8x16_t equal = vceqq_u8(vld1q_u8((const void *)bucket), vdupq_n_u8(tag));
    uint8x16_t bits = vandq_u8(equal, lane_bits);
    return vaddv_u8(vget_low_u8(bits)) | (unsigned)vaddv_u8(vget_high_u8(bits)) << 8;
#else
    unsigned lanes = 0;
    for (unsigned lane = 0; lane < BUCKET_LANES; lane++)
        lanes |= (unsigned)(bucket->tags[lane] == tag) << lane;
    return lanes;
#endif
}

static inline unsigned bucket_used_lanes(const struct bucket *bucket) {
    return bucket_match(bucket, EMPTY_TAG) ^ ALL_LANES;
}

/* Steps through a chain's lanes: those with one tag, or all that are used. */
struct chain_walk {
    struct bucket *bucket;
    unsigned lane; /* set by chain_next */
    unsigned lanes_left;
    uint8_t tag; /* EMPTY_TAG for all */
};

static inline struct chain_walk chain_walk_tag(struct bucket *bucket, uint8_t tag) {
    unsigned lanes = tag == EMPTY_TAG ? bucket_used_lanes(bucket) : bucket_match(bucket, tag);
    return (struct chain_walk){.bucket = bucket, .lanes_left = lanes, .tag = tag};
}

static inline struct chain_walk chain_walk_all(struct bucket *home) {
    return chain_walk_tag(home, EMPTY_TAG);
}

static inline bool chain_next(const struct slabs *slabs, struct chain_walk *walk) {
    while (!walk->lanes_left) {
        if (walk->bucket->overflow == NO_HANDLE) return false;
        *walk = chain_walk_tag(slabs_at(slabs, walk->bucket->overflow), walk->tag);
    }
    walk->lane = (unsigned)__builtin_ctz(walk->lanes_left);
    walk->lanes_left &= walk->lanes_left - 1;
    return true;
}

static inline uint32_t *chain_handle(const struct chain_walk *walk) {
    return &walk->bucket->handles[walk->lane];
}

static inline struct entry *chain_entry(const struct slabs *slabs, const struct chain_walk *walk) {
    return entry_at(slabs, *chain_handle(walk));
}

void chain_add(struct slabs *slabs, struct bucket *home, uint8_t tag, uint32_t handle);
/* Removes the lane where the walk stands, which ends the walk. */
void chain_remove(struct slabs *slabs, struct bucket *home, const struct chain_walk *walk);
void chain_clear(struct slabs *slabs, struct bucket *home);
void chain_prefetch_entries(const struct slabs *slabs, struct bucket *home);
