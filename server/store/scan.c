/* Scans in order of position: see table.h. */
#include <stdlib.h>

#include "proto/base/buffer.h"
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

static uint64_t position_of(const struct table *table, const struct entry *entry) {
    return entry_hash(entry, table->seed) >> POSITION_BITS;
}

/* A cursor from a larger table may stand in the middle of a bucket. */
static size_t visit_from(const struct table *table, struct stretch stretch, uint64_t cursor,
                         cache_visitor *visit, void *context) {
    size_t visited = 0;
    for (struct chain_walk walk = chain_walk_all(stretch.bucket);
         chain_next(table->slabs, &walk);) {
        const struct entry *entry = chain_entry(table->slabs, &walk);
        if (cursor > stretch.start && position_of(table, entry) < cursor) continue;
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

struct candidate {
    const struct entry *entry;
    size_t bytes;
    uint64_t position; /* known only in a step that is cut short */
};

static void gather(void *candidates, const struct entry *entry) {
    struct slice value = entry_value(entry);
    prefetch(value.bytes + value.length / 2);
    prefetch(value.bytes + value.length);
    *(struct candidate *)buffer_extend(candidates, sizeof(struct candidate)) =
        (struct candidate){.entry = entry, .bytes = entry_key(entry).length + value.length};
}

static int by_position(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    return (a->position > b->position) - (a->position < b->position);
}

uint64_t cache_scan_values(const struct cache *cache, uint64_t cursor, struct tally enough,
                           cache_visitor *visit, void *context) {
    struct buffer gathered = {0};
    buffer_reserve(&gathered, (enough.entries + 2 * BUCKET_LANES) * sizeof(struct candidate));
    cursor = cache_scan(cache, cursor, enough.entries, gather, &gathered);
    struct candidate *each = (struct candidate *)gathered.bytes;
    size_t count = gathered.length / sizeof *each, total_bytes = 0;
    for (size_t i = 0; i < count; i++) total_bytes += each[i].bytes;

    /* In order of position, the step can end between any two. */
    if (total_bytes > enough.bytes) {
        for (size_t i = 0; i < count; i++)
            each[i].position = position_of(&cache->table, each[i].entry);
        qsort(each, count, sizeof *each, by_position);
    }
    for (size_t i = 0, bytes = 0; i < count; bytes += each[i++].bytes) {
        if (i > 0 && bytes >= enough.bytes && each[i].position > each[i - 1].position) {
            cursor = each[i].position;
            break;
        }
        visit(context, each[i].entry);
    }
    buffer_free(&gathered);
    return cursor;
}
