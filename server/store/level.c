#include "server/store/level.h"

#include <stdlib.h>

#include "proto/base/memory.h"

struct level level_open(unsigned bits) {
    struct level level = {.bits = bits};
    level.segments = must_allocate_zeroed(level_segment_count(&level), sizeof(struct segment));
    size_t bytes = level_bucket_count(&level) * sizeof(struct bucket);
    if (bytes < PAGE_BYTES) {
        level.small = aligned_alloc(CACHE_LINE_BYTES, bytes);
        if (!level.small) out_of_memory(bytes);
        memset(level.small, 0, bytes);
    }
    return level;
}

void level_close(struct level *level, struct pages *pages) {
    for (size_t index = 0; index < level_bucket_count(level); index += SEGMENT_BUCKETS)
        level_release_segment(level, pages, index);
    free(level->segments);
    free(level->small);
}

void level_add(struct level *level, struct slabs *slabs, size_t index, uint8_t tag,
               uint32_t handle) {
    struct segment *segment = level_segment_of(level, index);
    if (UNLIKELY(segment->page == NO_PAGE) && !level->small) {
        segment->page = pages_take(&slabs->pages);
        memset(slabs->pages.directory[segment->page].bytes, 0, PAGE_BYTES);
    }
    chain_add(slabs, level_bucket(level, &slabs->pages, index), tag, handle);
}

void level_release_segment(struct level *level, struct pages *pages, size_t index) {
    struct segment *segment = level_segment_of(level, index);
    if (segment->page != NO_PAGE) pages_give(pages, segment->page);
    free(segment->bounds_wall_ms);
    *segment = (struct segment){0};
}

static uint64_t *bound_in(const struct segment *segment, size_t index) {
    return &segment->bounds_wall_ms[index % SEGMENT_BUCKETS / BUCKETS_PER_BOUND];
}

uint64_t level_bound_wall_ms(const struct level *level, size_t index) {
    const struct segment *segment = level_segment_of(level, index);
    return segment->bounds_wall_ms ? *bound_in(segment, index) : EXPIRES_NEVER;
}

void level_lower_bound(struct level *level, size_t index, uint64_t expires_wall_ms) {
    if (expires_wall_ms == EXPIRES_NEVER) return;
    struct segment *segment = level_segment_of(level, index);
    if (UNLIKELY(!segment->bounds_wall_ms)) {
        size_t count = level_bounds_per_segment(level);
        segment->bounds_wall_ms = must_allocate(count * sizeof(uint64_t));
        for (size_t i = 0; i < count; i++) segment->bounds_wall_ms[i] = EXPIRES_NEVER;
        segment->earliest_wall_ms = EXPIRES_NEVER;
    }
    uint64_t *bound = bound_in(segment, index);
    *bound = MIN(*bound, expires_wall_ms);
    segment->earliest_wall_ms = MIN(segment->earliest_wall_ms, expires_wall_ms);
}
