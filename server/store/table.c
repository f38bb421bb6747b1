#include "server/store/table.h"

#include <assert.h>

/* Mean entries a bucket. Between the two, the table keeps its size. */
enum { GROW_ABOVE_LOAD = 8, SHRINK_BELOW_LOAD = 6 };

void table_init(struct table *table, struct slabs *slabs, uint64_t seed, uint64_t awaited_count) {
    awaited_count = MIN(awaited_count, UINT32_MAX);
    uint64_t bucket_count = MAX(howmany(awaited_count, GROW_ABOVE_LOAD), 1);
    unsigned bits = (unsigned)(63 - __builtin_clzll(bucket_count));
    *table = (struct table){.slabs = slabs,
                            .seed = seed,
                            .split = bucket_count - ((uint64_t)1 << bits),
                            .levels = {level_open(bits), level_open(bits + 1)},
                            .awaited_count = awaited_count,
                            .earliest_wall_ms = EXPIRES_NEVER};
}

void table_destroy(struct table *table) {
    assert(table->count == 0);
    for (size_t i = 0; i < LEVELS; i++) level_close(&table->levels[i], &table->slabs->pages);
}

static size_t bucket_count(const struct table *table) {
    return level_bucket_count(&table->levels[COARSE]) + table->split;
}

/* Moves a bucket's entries to the other level, once `split` says that they belong there. */
static void rehome(struct table *table, struct home from) {
    struct slabs *slabs = table->slabs;
    struct bucket *bucket = table_bucket_at(table, from);
    if (!bucket_used_lanes(bucket)) return;

    for (struct chain_walk walk = chain_walk_all(bucket); chain_next(slabs, &walk);) {
        struct home to = {COARSE, from.index / 2};
        if (from.level == COARSE)
            to = table_home(table, entry_hash(chain_entry(slabs, &walk), table->seed));
        level_add(&table->levels[to.level], slabs, to.index, walk.bucket->tags[walk.lane],
                  *chain_handle(&walk));
    }
    chain_clear(slabs, bucket);

    _Static_assert(BUCKETS_PER_BOUND % 2 == 0, "the halves of a split bucket share a bound");
    uint64_t bound_wall_ms = level_bound_wall_ms(&table->levels[from.level], from.index);
    if (from.level == COARSE)
        level_lower_bound(&table->levels[FINE], from.index * 2, bound_wall_ms);
    else
        level_lower_bound(&table->levels[COARSE], from.index / 2, bound_wall_ms);
}

/* Drops a level that has emptied. The other takes its role, and a new one opens beyond that. */
static void shift_levels(struct table *table, size_t emptied) {
    struct level *levels = table->levels;
    size_t kept = emptied == COARSE ? FINE : COARSE;
    level_close(&levels[emptied], &table->slabs->pages);
    levels[emptied] = levels[kept];
    levels[kept] = level_open(kept == FINE ? levels[kept].bits + 1 : levels[kept].bits - 1);
    table->split = kept == FINE ? 0 : level_bucket_count(&levels[COARSE]);
    table->sweep.level = table->sweep.index = 0;
}

static void grow(struct table *table) {
    struct level *coarse = &table->levels[COARSE];
    if (table->split == level_bucket_count(coarse)) shift_levels(table, COARSE);
    size_t index = table->split++;
    rehome(table, (struct home){COARSE, index});
    if (table->split % SEGMENT_BUCKETS == 0)
        level_release_segment(coarse, &table->slabs->pages, index);

    /* The next split is some insertions away, which is time enough to fetch its keys. */
    if (table->split < level_bucket_count(coarse)) {
        struct bucket *next = table_bucket_at(table, (struct home){COARSE, table->split});
        chain_prefetch_entries(table->slabs, next);
        prefetch(next + 1);
    }
}

bool table_is_oversized(const struct table *table) {
    return table->count + table->awaited_count < SHRINK_BELOW_LOAD * (bucket_count(table) - 1);
}

/* With more than two buckets' worth of entries. */
static bool is_crowded(const struct table *table, struct home home) {
    uint32_t overflow = table_bucket_at(table, home)->overflow;
    return overflow && ((const struct bucket *)slabs_at(table->slabs, overflow))->overflow;
}

bool table_shrink(struct table *table) {
    if (!table_is_oversized(table)) return false;
    if (table->split == 0) shift_levels(table, FINE);
    if (is_crowded(table, (struct home){FINE, 2 * table->split - 1})) return false;

    size_t index = 2 * --table->split;
    rehome(table, (struct home){FINE, index});
    rehome(table, (struct home){FINE, index + 1});
    if (index % SEGMENT_BUCKETS == 0)
        level_release_segment(&table->levels[FINE], &table->slabs->pages, index);
    return true;
}

void table_insert(struct table *table, uint64_t hash, uint32_t handle) {
    struct home home = table_home(table, hash);
    level_add(&table->levels[home.level], table->slabs, home.index, tag_of(hash), handle);
    if (table->awaited_count) table->awaited_count--;
    if (++table->count > GROW_ABOVE_LOAD * bucket_count(table)) grow(table);
}

static inline struct chain_walk walk_to(const struct slabs *slabs, struct bucket *home,
                                        uint64_t hash, const struct entry *entry) {
    struct chain_walk walk = chain_walk_tag(home, tag_of(hash));
    while (chain_next(slabs, &walk))
        if (chain_entry(slabs, &walk) == entry) return walk;
    assert(false && "the entry is in the table");
    __builtin_unreachable();
}

uint32_t *table_locate(const struct table *table, uint64_t hash, const struct entry *entry) {
    struct chain_walk walk = walk_to(table->slabs, table_bucket(table, hash), hash, entry);
    return chain_handle(&walk);
}

void table_remove(struct table *table, const struct entry *entry) {
    uint64_t hash = entry_hash(entry, table->seed);
    struct bucket *home = table_bucket(table, hash);
    struct chain_walk walk = walk_to(table->slabs, home, hash, entry);
    chain_remove(table->slabs, home, &walk);
    table->count--;
    table_shrink(table);
}

void table_note_expiry(struct table *table, uint64_t hash, uint64_t expires_wall_ms) {
    struct home home = table_home(table, hash);
    level_lower_bound(&table->levels[home.level], home.index, expires_wall_ms);
    table->earliest_wall_ms = MIN(table->earliest_wall_ms, expires_wall_ms);
}

void table_relink_overflow(struct table *table, uint64_t hash, uint32_t original, uint32_t copy) {
    struct bucket *bucket = table_bucket(table, hash);
    while (bucket->overflow != original) bucket = slabs_at(table->slabs, bucket->overflow);
    bucket->overflow = copy;
}
