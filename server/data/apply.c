/* A follower's side of the log: a record is checked whole, and only then applied. */
#include "server/data/effect.h"

enum { PREFETCHED_EFFECTS = 32 };

static bool are_well_formed(const struct dataset *dataset, struct columns_reader effects) {
    bool founded = dataset->founded, defined[MAX_KEYSPACES] = {0};
    KEYSPACES_EACH (keyspace, dataset) defined[keyspace->id] = true;

    while (effects.number_count > 0) {
        struct effect effect;
        if (!effect_read(&effects, &effect)) return false;
        if (effect.kind == EFFECT_FOUND) {
            if (founded) return false;
            founded = true;
        } else if (effect.kind == EFFECT_DEFINE) {
            if (!founded) return false;
            defined[effect.keyspace] = true;
        } else if (!defined[effect.keyspace]) {
            return false;
        }
    }
    return columns_read_exactly(&effects);
}

/* Neighbouring effects on the keys of one cache, whose memory is fetched together. */
struct window {
    size_t count;
    struct effect effects[PREFETCHED_EFFECTS];
};

static void apply_window(struct dataset *dataset, struct window *window) {
    if (window->count == 0) return;
    struct cache *cache = dataset->keyspaces[window->effects[0].keyspace].cache;
    struct cache_key keys[PREFETCHED_EFFECTS];
    for (size_t i = 0; i < window->count; i++)
        keys[i] = cache_key(cache, window->effects[i].key.text);
    cache_prefetch(cache, keys, window->count);

    for (size_t i = 0; i < window->count; i++) {
        struct effect *effect = &window->effects[i];
        effect->key = keys[i];
        if (effect->kind != EFFECT_PUT) effect->entry = cache_find(cache, keys[i]);
        effect_apply(effect, dataset);
    }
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
