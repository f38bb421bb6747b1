/* Keys to handles, by linear hashing: the table grows and shrinks one bucket at a time, as entries
 * come and go, so it is never much too large and no call rehashes much.
 *
 * The top 32 bits of a hash are its position, and each bucket holds a range of positions, in order.
 * Coarse buckets below `split` have each been replaced by two fine ones. When all have been, the
 * fine level becomes the coarse one. A position means the same at every size: it is the cursor. */
#pragma once

#include "server/store/level.h"

enum { COARSE, FINE, LEVELS };
enum { POSITION_BITS = 32 };

struct table {
    struct slabs *slabs;
    uint64_t seed;
    size_t split;
    struct level levels[LEVELS];
    uint64_t count;
    uint64_t awaited_count; /* entries that have room kept for them */

    uint64_t earliest_wall_ms; /* no entry expires before this */
    struct {
        size_t level, index;
    } sweep; /* where expiry.c goes on */
};

void table_init(struct table *table, struct slabs *slabs, uint64_t seed, uint64_t awaited_count);
/* It must be empty. */
void table_destroy(struct table *table);

struct home {
    size_t level, index;
};

static inline struct home table_home(const struct table *table, uint64_t hash) {
    size_t fine_index = hash >> (64 - table->levels[FINE].bits);
    size_t is_coarse = fine_index / 2 >= table->split;
    return (struct home){FINE - is_coarse, fine_index >> is_coarse};
}

static inline struct bucket *table_bucket_at(const struct table *table, struct home home) {
    return level_bucket(&table->levels[home.level], &table->slabs->pages, home.index);
}

static inline struct bucket *table_bucket(const struct table *table, uint64_t hash) {
    return table_bucket_at(table, table_home(table, hash));
}

/* Where the table keeps the key's handle, or NULL. Good until an insertion or a removal. */
static inline uint32_t *table_find(const struct table *table, struct cache_key key) {
    struct chain_walk walk = chain_walk_tag(table_bucket(table, key.hash), tag_of(key.hash));
    while (chain_next(table->slabs, &walk))
        if (LIKELY(entry_has_key(chain_entry(table->slabs, &walk), key.text)))
            return chain_handle(&walk);
    return NULL;
}

/* The same, for an entry that is in the table. */
uint32_t *table_locate(const struct table *table, uint64_t hash, const struct entry *entry);

/* The key must be absent. */
void table_insert(struct table *table, uint64_t hash, uint32_t handle);
void table_remove(struct table *table, const struct entry *entry);

/* Removals in order of position, as by a scan, leave the remaining entries crowded together. The
 * table then stops shrinking, and lags once they are gone: table_shrink takes a step to catch up,
 * or returns false if there is none to take. */
bool table_is_oversized(const struct table *table);
bool table_shrink(struct table *table);

/* Call this whenever an entry gets an expiry time, or an earlier one. */
void table_note_expiry(struct table *table, uint64_t hash, uint64_t expires_wall_ms);

/* Mends the chain of an overflow bucket that was copied. `hash` is that of any entry in it. */
void table_relink_overflow(struct table *table, uint64_t hash, uint32_t original, uint32_t copy);
