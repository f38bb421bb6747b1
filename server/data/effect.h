/* One change to a dataset, and its form in the log and in snapshots.
 *
 * In columns an effect is a head, `keyspace << 3 | kind`, and then the fields that its kind lists
 * below. An expiry time is written plus one, so that "never" is a short 0. */
#pragma once

#include "server/data/keyspace.h"

enum effect_kind {
    /* A copy under way may lack the key, so deleting or retiming an absent one does nothing. */
    EFFECT_PUT,     /* key, value, expires_wall_ms */
    EFFECT_DELETE,  /* key */
    EFFECT_RETIME,  /* key, expires_wall_ms */
    EFFECT_CLEAR,   /* nothing */
    EFFECT_DEFINE,  /* settings */
    EFFECT_PRESIZE, /* expected_count: a hint */
    EFFECT_FOUND,   /* hash_seed: the first effect that a blank dataset takes */
};

struct effect {
    enum effect_kind kind;
    uint32_t keyspace;
    struct cache_key key;
    struct slice value;
    union {
        uint64_t expires_wall_ms, expected_count, hash_seed;
        struct cache_settings settings;
    };
    /* What a delete or a retime acts on. Whoever applies the effect finds it first. */
    struct entry *entry;
};

static inline bool effect_has_key(const struct effect *effect) {
    return effect->kind <= EFFECT_RETIME;
}

void effect_write(const struct effect *effect, struct columns *columns);

/* False if the effect is cut short or out of range. It borrows the bytes, and leaves `key.hash` and
 * `entry` to the caller. */
bool effect_read(struct columns_reader *reader, struct effect *effect);

/* The only code that changes a dataset's contents, on the leader and on followers. Inline, as the
 * leader knows each kind when it is compiled, and is left with one call into the store. */
__attribute__((always_inline)) static inline void effect_apply(const struct effect *effect,
                                                               struct dataset *dataset) {
    struct keyspace *keyspace = &dataset->keyspaces[effect->keyspace];
    struct cache *cache = keyspace->cache;
    switch (effect->kind) {
    case EFFECT_PUT:
        cache_put(cache, effect->key, effect->value, effect->expires_wall_ms);
        break;
    case EFFECT_DELETE:
        if (effect->entry) cache_remove(cache, effect->entry);
        break;
    case EFFECT_RETIME:
        if (effect->entry) cache_set_expiry(cache, effect->entry, effect->expires_wall_ms);
        break;
    case EFFECT_CLEAR:
        cache_clear(cache);
        break;
    case EFFECT_DEFINE:
        if (!cache) cache = cache_open(dataset->pool, dataset->hash_seed);
        *keyspace = (struct keyspace){effect->keyspace, effect->settings, cache};
        break;
    case EFFECT_PRESIZE:
        if (cache_count(cache) == 0) cache_reserve(cache, effect->expected_count);
        break;
    case EFFECT_FOUND:
        dataset->founded = true;
        dataset->hash_seed = effect->hash_seed;
        break;
    }
}
