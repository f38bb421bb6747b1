/* Scans in order of position: see table.h. */
#include "server/store/pool.h"

#define END_POSITION ((uint64_t)1 << POSITION_BITS)

/* A bucket, and the positions that it holds. */
struct stretch {
    struct bucket *bucket;
    uint64_t start, end;
};

static struct stretch stretch_at(const struct table *table, uint64_t position) {
    struct home home = table_home(table, position << POSITION_BITS);
    unsigned shift = POSITION_BITS - table->levels[home.level].bits;
    struct bucket *bucket = table_bucket_at(table, home);
    chain_prefetch_entries(table->slabs, bucket);
    return (struct stretch){bucket, home.index << shift, (home.index + 1) << shift};
}

uint64_t cache_position(const struct cache *cache, const struct entry *entry) {
    return entry_hash(entry, cache->table.seed) >> POSITION_BITS;
}

/* A cursor from a larger table may stand in the middle of a bucket. */
static size_t visit_from(const struct table *table, struct stretch stretch, uint64_t cursor,
                         cache_visitor *visit, void *context) {
    size_t visited = 0;
    for (struct chain_walk walk = chain_walk_all(stretch.bucket);
         chain_next(table->slabs, &walk);) {
        const struct entry *entry = chain_entry(table->slabs, &walk);
        if (cursor > stretch.start && entry_hash(entry, table->seed) >> POSITION_BITS < cursor)
            continue;
        visit(context, entry);
        visited++;
    }
    return visited;
}

uint64_t cache_scan(const struct cache *cache, uint64_t cursor, size_t count, cache_visitor *visit,
                    void *context) {
    const struct table *table = &cache->table;
    if (cursor >= END_POSITION || table->count == 0) return 0;
    struct stretch next = stretch_at(table, cursor);
    size_t work = 0;
    do {
        struct stretch stretch = next;
        if (stretch.end < END_POSITION) next = stretch_at(table, stretch.end);
        size_t visited = visit_from(table, stretch, cursor, visit, context);
        work += MAX(visited, 1);
        cursor = stretch.end % END_POSITION;
    } while (cursor != 0 && work < count);
    return cursor;
}
