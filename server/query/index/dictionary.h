/* The texts of a cache's indexes, each held once under a small code while any cell uses it.
 *
 * They are the keys of a cache of the store, which gives a table that grows without a pause, exact
 * accounting, and freeing in slices. */
#pragma once

#include "server/store/roster.h"

struct dictionary {
    struct cache *texts;
    struct roster *codes;
};

struct dictionary dictionary_open(struct pool *pool, uint64_t hash_seed);
/* Takes constant time. pool_tidy frees the texts. */
void dictionary_close(struct dictionary *dictionary);

/* Counts a use of the text, and returns its code. */
uint32_t dictionary_acquire(struct dictionary *dictionary, struct slice text);
void dictionary_release(struct dictionary *dictionary, uint32_t code);

/* NO_NUMBER if it is not in use. */
uint32_t dictionary_find(const struct dictionary *dictionary, struct slice text);
struct slice dictionary_text(const struct dictionary *dictionary, uint32_t code);

/* It depends only on which texts are in use. */
uint64_t dictionary_bytes(const struct dictionary *dictionary);
