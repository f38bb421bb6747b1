/* Finds due entries by sweeping the table, and skips all that its bounds (level.h) say is not due.
 * Wherever the sweep does look, it makes the bounds exact again. */
#include "server/store/pool.h"

/* One slice's work, in units of about one bound read. */
enum { SLICE_WORK = 64 * 1024, PAIR_WORK = 256 };

struct search {
    struct table *table;
    uint64_t now_wall_ms;
    struct due_entries *due;
    size_t work;
};

static uint64_t segment_earliest(const struct segment *segment) {
    return segment->bounds_wall_ms ? segment->earliest_wall_ms : EXPIRES_NEVER;
}

static void tighten_segment(const struct level *level, struct segment *segment) {
    uint64_t earliest = EXPIRES_NEVER;
    for (size_t i = 0; i < level_bounds_per_segment(level); i++)
        earliest = MIN(earliest, segment->bounds_wall_ms[i]);
    segment->earliest_wall_ms = earliest;
}

static void tighten_table(struct table *table) {
    uint64_t earliest = EXPIRES_NEVER;
    for (const struct level *level = table->levels; level < table->levels + LEVELS; level++)
        for (size_t i = 0; i < level_segment_count(level); i++)
            earliest = MIN(earliest, segment_earliest(&level->segments[i]));
    table->earliest_wall_ms = earliest;
}

/* Collects from the buckets that share a bound. False if the batch filled up first. */
static bool sweep_pair(struct search *search, const struct level *level, size_t index,
                       uint64_t *bound_wall_ms) {
    const struct slabs *slabs = search->table->slabs;
    struct due_entries *due = search->due;
    struct bucket *buckets = level_bucket(level, &slabs->pages, index);
    size_t count = MIN(level_bucket_count(level), BUCKETS_PER_BOUND);
    for (size_t i = 0; i < count; i++) chain_prefetch_entries(slabs, &buckets[i]);
    search->work += PAIR_WORK;

    uint64_t earliest = EXPIRES_NEVER;
    for (size_t i = 0; i < count; i++) {
        for (struct chain_walk walk = chain_walk_all(&buckets[i]); chain_next(slabs, &walk);) {
            struct entry *entry = chain_entry(slabs, &walk);
            uint64_t expires_wall_ms = entry_expires_wall_ms(entry);
            if (expires_wall_ms > search->now_wall_ms) {
                earliest = MIN(earliest, expires_wall_ms);
                continue;
            }
            if (due->count == CACHE_DUE_BATCH) return false;
            due->entries[due->count++] = entry;
            lru_prefetch_neighbours(slabs, entry);
        }
    }
    *bound_wall_ms = earliest;
    return true;
}

/* Sweeps the rest of the current segment. False if the slice ended first. */
static bool sweep_segment(struct search *search, const struct level *level) {
    size_t *index = &search->table->sweep.index;
    struct segment *segment = level_segment_of(level, *index);
    if (segment_earliest(segment) > search->now_wall_ms) return true;

    size_t start = *index - *index % SEGMENT_BUCKETS;
    size_t bound_count = level_bounds_per_segment(level);
    for (size_t i = (*index - start) / BUCKETS_PER_BOUND; i < bound_count; i++) {
        uint64_t *bound_wall_ms = &segment->bounds_wall_ms[i];
        if (*bound_wall_ms > search->now_wall_ms) continue;
        *index = start + i * BUCKETS_PER_BOUND;
        if (search->work >= SLICE_WORK || !sweep_pair(search, level, *index, bound_wall_ms))
            return false;
    }
    tighten_segment(level, segment);
    search->work += 2 * bound_count;
    return true;
}

bool cache_find_due(struct cache *cache, uint64_t now_wall_ms, struct due_entries *due) {
    struct table *table = &cache->table;
    struct search search = {table, MIN(now_wall_ms, EXPIRES_NEVER - 1), due, 0};
    due->count = 0;
    if (table->earliest_wall_ms > search.now_wall_ms) return false;

    for (; table->sweep.level < LEVELS; table->sweep.level++, table->sweep.index = 0) {
        const struct level *level = &table->levels[table->sweep.level];
        while (table->sweep.index < level_bucket_count(level)) {
            if (search.work++ >= SLICE_WORK || !sweep_segment(&search, level)) return true;
            table->sweep.index += SEGMENT_BUCKETS - table->sweep.index % SEGMENT_BUCKETS;
        }
    }
    table->sweep.level = 0;
    tighten_table(table);
    return table->earliest_wall_ms <= search.now_wall_ms;
}
