/* The entries whose generation has changed, until the leader takes them for its log. */
#include "server/store/array.h"
#include "server/store/pool.h"

enum { MAX_CHANGES = 65536, FETCH_AHEAD = 8 };

void changes_close(struct generation_changes *changes) {
    free(changes->hashes);
    *changes = (struct generation_changes){0};
}

void changes_note(struct cache *cache, const struct entry *entry) {
    struct generation_changes *changes = &cache->changes;
    if (!cache->policy.reports_changes) return;
    if (changes->count == MAX_CHANGES) {
        changes->has_overflowed = true;
        return;
    }
    if (changes->count == changes->capacity)
        changes->hashes = array_make_room(changes->hashes, changes->capacity++, sizeof(uint64_t));
    changes->hashes[changes->count++] = entry_hash(entry, cache->table.seed);
}

static void visit_by_hash(const struct table *table, uint64_t hash, cache_visitor *visit,
                          void *context) {
    for (struct chain_walk walk = chain_walk_tag(table_bucket(table, hash), tag_of(hash));
         chain_next(table->slabs, &walk);) {
        const struct entry *entry = chain_entry(table->slabs, &walk);
        if (entry_hash(entry, table->seed) == hash) visit(context, entry);
    }
}

static void take_noted(struct cache *cache, size_t count, cache_visitor *visit, void *context) {
    struct generation_changes *changes = &cache->changes;
    for (; count > 0 && changes->taken < changes->count; count--) {
        if (changes->taken + FETCH_AHEAD < changes->count)
            prefetch(table_bucket(&cache->table, changes->hashes[changes->taken + FETCH_AHEAD]));
        visit_by_hash(&cache->table, changes->hashes[changes->taken++], visit, context);
    }
    if (changes->taken == changes->count) changes->taken = changes->count = 0;
}

/* An overflow during a scan calls for another. */
static void take_all(struct cache *cache, size_t count, cache_visitor *visit, void *context) {
    struct generation_changes *changes = &cache->changes;
    if (!changes->is_scanning) changes->has_overflowed = false;
    changes->scan_cursor = cache_scan(cache, changes->scan_cursor, count, visit, context);
    changes->is_scanning = changes->scan_cursor != 0;
}

bool cache_take_changes(struct cache *cache, size_t count, cache_visitor *visit, void *context) {
    const struct generation_changes *changes = &cache->changes;
    take_noted(cache, count, visit, context);
    if (changes->has_overflowed || changes->is_scanning) take_all(cache, count, visit, context);
    return changes->count || changes->has_overflowed || changes->is_scanning;
}
