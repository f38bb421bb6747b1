/* One change to a dataset, and its form in the log, in snapshots and in saved files.
 *
 * In columns an effect is a head, `cache's id << 8 | kind`, and then the fields that its kind lists
 * below. An expiry time is written plus one, so that "never" is a short 0. Saved files outlive a
 * release, so a kind's number and fields never change: a new need takes a new kind. */
#pragma once

#include "server/data/keyspace.h"

enum effect_kind {
    /* A copy under way may lack the key, so changing an absent entry does nothing. */
    EFFECT_PUT = 0,            /* key, value, expires_wall_ms */
    EFFECT_DELETE = 1,         /* key; written as 6 for an expiry, and 7 for an eviction */
    EFFECT_RETIME = 2,         /* key, expires_wall_ms */
    EFFECT_LOAD = 3,           /* key, value, expires_wall_ms, generation, touches, end */
    EFFECT_SET_GENERATION = 4, /* key, generation */
    EFFECT_SET_TOUCHES = 5,    /* key, touches */
    EFFECT_SET_LEASE = 8,      /* key, and the lease's terms; these two change no entry */
    EFFECT_END_LEASE = 9,      /* key */
    EFFECT_SET_FIELDS = 10,    /* key, and pairs (store/pairs.h) as the value */
    EFFECT_DELETE_FIELDS = 11, /* the same, with empty values */
    EFFECT_SET_RANGE = 12,     /* key, value, offset, length: see struct edit */
    /* The put and the load of a hash are written as 16 and 19. */

    /* Kinds from here on have no key. */
    EFFECT_FOUND = 64,   /* hash_seed, version, last_serial: the first that a blank dataset takes */
    EFFECT_DEFINE = 65,  /* version, and a packed Definition as the value */
    EFFECT_DROP = 66,    /* version */
    EFFECT_CLEAR = 67,   /* nothing */
    EFFECT_PRESIZE = 68, /* expected_count: a hint */
    EFFECT_RESET_TOUCHES = 69, /* nothing */
    EFFECT_END_LEASES = 70,    /* nothing */

    /* These name the default cache, but belong to none. A program's name is in `key.text`. */
    EFFECT_STORE_PROGRAM = 80, /* program_kind, version, name, and the source as the value */
    EFFECT_DROP_PROGRAM = 81,  /* program_kind, version, name */
    EFFECT_DROP_SCRIPTS = 82,  /* nothing */
    EFFECT_TUNE = 83,          /* tuning */
};

enum removal_cause { REMOVAL_ASKED, REMOVAL_EXPIRY, REMOVAL_EVICTION };

struct effect {
    enum effect_kind kind;
    enum removal_cause removal; /* why an EFFECT_DELETE deletes */
    bool is_hash;               /* the type that a put or a load writes */
    uint64_t keyspace;
    struct cache_key key;
    struct slice value;
    union {
        struct {
            uint64_t expires_wall_ms;
            struct standing standing;
        };
        struct {
            uint64_t hash_seed, version, last_serial;
            enum program_kind program_kind;
        };
        struct {
            uint64_t offset, length;
        };
        uint64_t expected_count;
        struct {
            enum tunable tunable;
            int64_t value;
        } tuning;
        struct lease_terms lease;
    };
    /* What it acts on, if it has a key and no whole value. Whoever applies it finds that first.
     * A put may name the entry that it replaces. */
    struct entry *entry;
};

static inline bool effect_has_key(const struct effect *effect) {
    return effect->kind < EFFECT_FOUND;
}

/* It gives a key a value or an expiry time, or changes part of its value. */
static inline bool effect_writes_entry(const struct effect *effect) {
    enum effect_kind kind = effect->kind;
    return effect_has_key(effect) && kind != EFFECT_DELETE && kind != EFFECT_SET_GENERATION &&
           kind != EFFECT_SET_TOUCHES && kind != EFFECT_SET_LEASE && kind != EFFECT_END_LEASE;
}

static inline bool effect_has_value(const struct effect *effect) {
    return effect->kind == EFFECT_PUT || effect->kind == EFFECT_LOAD;
}

/* Whether it changes part of a value. */
static inline bool effect_is_edit(const struct effect *effect) {
    return effect->kind >= EFFECT_SET_FIELDS && effect->kind <= EFFECT_SET_RANGE;
}

/* The EFFECT_LOAD that brings an entry back with its generation and its touch count, at that end of
 * its generation. It borrows the entry's bytes. */
struct effect effect_of_entry(uint64_t cache_id, const struct cache *cache,
                              const struct entry *entry, enum cache_end end);

void effect_write(const struct effect *effect, struct columns *columns);

/* False if the effect is cut short or out of range. It borrows the bytes, and leaves `key.hash` and
 * `entry` to the caller. */
bool effect_read(struct columns_reader *reader, struct effect *effect);

/* Whether a hash that it brings is safe to store. effect_read leaves that out, as it is slow. */
bool effect_is_sound(const struct effect *effect);

/* What makes a saved entry wrong. */
struct invalidation {
    enum { KEY_CHANGED, CACHE_CLEARED, CACHE_DROPPED } kind;
    uint64_t cache_id;
    struct slice key;  /* whose value or expiry time was set, or which was deleted */
    bool is_reclaimed; /* an expiry or an eviction */
};

typedef void invalidation_visitor(void *context, const struct invalidation *invalidation);

/* Needs no dataset, so it serves before the effects are applied. False if they are malformed. */
bool effects_visit_invalidations(struct columns_reader effects, invalidation_visitor *visit,
                                 void *context);

/* For effect_apply. */
void effect_apply_to_caches(const struct effect *effect, struct dataset *dataset);
void effect_apply_edit(const struct effect *effect, const struct keyspace *keyspace);

static inline struct content effect_content(const struct effect *effect) {
    return (struct content){effect->key, effect->value, effect->expires_wall_ms, effect->is_hash};
}

/* For effect_apply. False, with nothing done, if the effect is nothing to the indexes. */
__attribute__((always_inline)) static inline bool
effect_apply_to_indexed(const struct effect *effect, struct indexes *indexes) {
    if (effect->kind == EFFECT_PUT)
        indexes_write(indexes, effect_content(effect), NULL);
    else if (effect->kind == EFFECT_LOAD)
        indexes_write(indexes, effect_content(effect), &effect->standing);
    else if (effect->kind == EFFECT_DELETE && effect->entry)
        indexes_remove(indexes, effect->entry);
    else if (effect->kind == EFFECT_RETIME && effect->entry)
        indexes_set_expiry(indexes, effect->entry, effect->expires_wall_ms);
    else
        return false;
    return true;
}

/* How a dataset's contents change, on the leader and on followers. Inline, as the
 * leader knows each kind when it is compiled, and is left with one call into the store. */
__attribute__((always_inline)) static inline void effect_apply(const struct effect *effect,
                                                               struct dataset *dataset) {
    if (!effect_has_key(effect)) {
        effect_apply_to_caches(effect, dataset);
        return;
    }
    const struct keyspace *keyspace = dataset->by_slot[slot_of(effect->keyspace)];
    if (UNLIKELY(keyspace->indexes) && effect_apply_to_indexed(effect, keyspace->indexes)) return;
    struct cache *cache = keyspace->cache;
    if (effect->kind == EFFECT_PUT && !effect->is_hash && effect->entry)
        cache_put_over(cache, effect->entry, effect->key, effect->value, effect->expires_wall_ms);
    else if (effect->kind == EFFECT_PUT && !effect->is_hash)
        cache_put(cache, effect->key, effect->value, effect->expires_wall_ms);
    else if (effect->kind == EFFECT_PUT)
        cache_write(cache, effect_content(effect), NULL);
    else if (effect->kind == EFFECT_LOAD)
        cache_write(cache, effect_content(effect), &effect->standing);
    else if (effect->kind == EFFECT_SET_LEASE)
        leases_set(dataset, effect->keyspace, effect->key, effect->lease);
    else if (effect->kind == EFFECT_END_LEASE)
        leases_end(dataset, effect->keyspace, effect->key);
    else if (!effect->entry)
        return;
    else if (effect->kind == EFFECT_DELETE)
        cache_remove(cache, effect->entry);
    else if (effect->kind == EFFECT_RETIME)
        cache_set_expiry(cache, effect->entry, effect->expires_wall_ms);
    else if (effect_is_edit(effect))
        effect_apply_edit(effect, keyspace);
    else if (effect->kind == EFFECT_SET_GENERATION)
        cache_set_generation(cache, effect->entry, effect->standing.generation);
    else if (effect->kind == EFFECT_SET_TOUCHES)
        cache_set_touches(cache, effect->entry, effect->standing.touches);
}
