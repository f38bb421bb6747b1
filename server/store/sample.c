/* Entries at random. */
#include "proto/base/random.h"
#include "server/store/pool.h"

/* A bucket is accepted with a chance of its entries in this many, which evens out their loads. */
enum { FULLEST_BUCKET = 4 * BUCKET_LANES };

static struct bucket *draw_bucket(const struct table *table, uint64_t *random_state) {
    size_t index =
        random_below(random_state, level_bucket_count(&table->levels[COARSE]) + table->split);
    struct home home = index < 2 * table->split ? (struct home){FINE, index}
                                                : (struct home){COARSE, index - table->split};
    return table_bucket_at(table, home);
}

struct entry *cache_draw(const struct cache *cache, uint64_t *random_state) {
    const struct table *table = &cache->table;
    if (table->count == 0) return NULL;
    struct bucket *bucket = draw_bucket(table, random_state);
    size_t load = 0;
    for (struct chain_walk walk = chain_walk_all(bucket); chain_next(table->slabs, &walk);) load++;

    size_t place = random_below(random_state, MAX(load, FULLEST_BUCKET));
    for (struct chain_walk walk = chain_walk_all(bucket); chain_next(table->slabs, &walk);)
        if (place-- == 0) return chain_entry(table->slabs, &walk);
    return NULL;
}
