/* A follower's side of the log: a record is checked whole, and only then applied. */
#include <stdlib.h>

#include "server/data/effect.h"

enum { PREFETCHED_EFFECTS = 32 };

#define VACANT UINT64_MAX

/* Which caches there would be, part of the way through a record. */
struct census {
    const struct dataset *dataset;
    bool founded;
    uint64_t *ids; /* by slot; NULL until the record defines or drops one */
};

static uint64_t occupant(const struct census *census, uint64_t id) {
    if (census->ids) return census->ids[slot_of(id)];
    const struct keyspace *keyspace = census->dataset->by_slot[slot_of(id)];
    return keyspace ? keyspace->id : VACANT;
}

static void set_occupant(struct census *census, size_t slot, uint64_t id) {
    if (!census->ids) {
        uint64_t *ids = must_allocate(MAX_CACHES * sizeof *ids);
        for (size_t i = 0; i < MAX_CACHES; i++) ids[i] = occupant(census, i);
        census->ids = ids;
    }
    census->ids[slot] = id;
}

static bool admit_definition(struct census *census, const struct effect *effect) {
    uint64_t id = effect->keyspace, present = occupant(census, id);
    if (!census->founded || (present != VACANT && present != id)) return false;
    if (slot_of(id) == DEFAULT_KEYSPACE && id != DEFAULT_KEYSPACE) return false;
    Stored__Definition *definition = definition_unpack(effect->value);
    if (!definition) return false;
    definition_free(definition);
    set_occupant(census, slot_of(id), id);
    return true;
}

static bool admit(struct census *census, const struct effect *effect) {
    if (effect->kind == EFFECT_DEFINE) return admit_definition(census, effect);
    if (effect->kind == EFFECT_FOUND) {
        bool was_blank = !census->founded;
        census->founded = true;
        return was_blank;
    }
    if (occupant(census, effect->keyspace) != effect->keyspace) return false;
    if (effect->kind == EFFECT_DROP) set_occupant(census, slot_of(effect->keyspace), VACANT);
    return true;
}

static bool are_well_formed(const struct dataset *dataset, struct columns_reader effects) {
    struct census census = {.dataset = dataset, .founded = dataset->founded};
    struct effect effect = {0};
    bool sound = true;
    while (sound && effects.number_count > 0)
        sound =
            effect_read(&effects, &effect) && effect_is_sound(&effect) && admit(&census, &effect);
    free(census.ids);
    return sound && columns_read_exactly(&effects);
}

/* Neighbouring effects on the keys of one cache, whose memory is fetched together. */
struct window {
    size_t count;
    struct effect effects[PREFETCHED_EFFECTS];
};

static void apply_window(struct dataset *dataset, struct window *window) {
    if (window->count == 0) return;
    struct keyspace *keyspace = keyspace_by_id(dataset, window->effects[0].keyspace);
    keyspace_follow(keyspace);
    struct cache *cache = keyspace->cache;
    struct cache_key keys[PREFETCHED_EFFECTS];
    for (size_t i = 0; i < window->count; i++)
        keys[i] = cache_key(cache, window->effects[i].key.text);
    cache_prefetch(cache, keys, window->count);

    for (size_t i = 0; i < window->count; i++) {
        struct effect *effect = &window->effects[i];
        effect->key = keys[i];
        if (!effect_has_value(effect)) effect->entry = cache_find(cache, keys[i]);
        effect_apply(effect, dataset);
    }
    keyspace_note_size(dataset, keyspace);
    window->count = 0;
}

static bool can_join(const struct window *window, const struct effect *effect) {
    return effect_has_key(effect) && window->count < PREFETCHED_EFFECTS &&
           (window->count == 0 || window->effects[0].keyspace == effect->keyspace);
}

bool dataset_apply(struct dataset *dataset, struct columns_reader effects) {
    if (!are_well_formed(dataset, effects)) return false;

    struct window window;
    window.count = 0;
    struct effect effect = {0};
    while (effects.number_count > 0 && effect_read(&effects, &effect)) {
        if (!can_join(&window, &effect)) apply_window(dataset, &window);
        if (effect_has_key(&effect))
            window.effects[window.count++] = effect;
        else
            effect_apply(&effect, dataset);
    }
    apply_window(dataset, &window);
    return true;
}
