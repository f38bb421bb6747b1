/* An array of 2^bits buckets, in segments of one page that exist only while they are needed.
 *
 * It also keeps lower bounds on its entries' expiry times: one for each pair of buckets, and one
 * for each segment. A bound may be too early, never too late. */
#pragma once

#include "server/store/bucket.h"

enum {
    SEGMENT_BUCKETS = PAGE_BYTES / sizeof(struct bucket),
    BUCKETS_PER_BOUND = 2,
};

struct segment {
    uint32_t page;
    uint64_t earliest_wall_ms; /* holds only while there are bounds */
    uint64_t *bounds_wall_ms;  /* NULL until an entry here has an expiry time */
};

struct level {
    unsigned bits;
    struct bucket *small; /* all the buckets, if they are less than a page */
    struct segment *segments;
};

struct level level_open(unsigned bits);
/* Its buckets must be empty. */
void level_close(struct level *level, struct pages *pages);

static inline size_t level_bucket_count(const struct level *level) {
    return (size_t)1 << level->bits;
}

static inline size_t level_segment_count(const struct level *level) {
    return howmany(level_bucket_count(level), SEGMENT_BUCKETS);
}

static inline size_t level_bounds_per_segment(const struct level *level) {
    return howmany(MIN(level_bucket_count(level), SEGMENT_BUCKETS), BUCKETS_PER_BOUND);
}

static inline struct segment *level_segment_of(const struct level *level, size_t index) {
    return &level->segments[index / SEGMENT_BUCKETS];
}

/* An empty bucket may be read-only: use level_add to fill it. */
static inline struct bucket *level_bucket(const struct level *level, const struct pages *pages,
                                          size_t index) {
    if (level->small) return &level->small[index];
    void *buckets = pages->directory[level_segment_of(level, index)->page].bytes;
    return (struct bucket *)buckets + index % SEGMENT_BUCKETS;
}

void level_add(struct level *level, struct slabs *slabs, size_t index, uint8_t tag,
               uint32_t handle);

/* Frees the segment around a bucket. Its buckets must be empty. */
void level_release_segment(struct level *level, struct pages *pages, size_t index);

uint64_t level_bound_wall_ms(const struct level *level, size_t index);
void level_lower_bound(struct level *level, size_t index, uint64_t expires_wall_ms);
