#include "server/query/index/dictionary.h"

struct dictionary dictionary_open(struct pool *pool, uint64_t hash_seed) {
    struct cache *texts = cache_open(pool, hash_seed);
    return (struct dictionary){texts, roster_open(texts)};
}

void dictionary_close(struct dictionary *dictionary) {
    roster_close(dictionary->codes);
    cache_close(dictionary->texts);
}

/* A text's value is the count of its uses, which is changed where it lies. Returns the new one. */
static int64_t add_uses(struct entry *text, int64_t change) {
    char *place = (char *)entry_value(text).bytes;
    int64_t uses;
    memcpy(&uses, place, sizeof uses);
    uses += change;
    memcpy(place, &uses, sizeof uses);
    return uses;
}

uint32_t dictionary_acquire(struct dictionary *dictionary, struct slice text) {
    struct cache_key key = cache_key(dictionary->texts, text);
    uint32_t code = roster_find(dictionary->codes, key);
    if (code != NO_NUMBER) {
        add_uses(roster_entry(dictionary->codes, code), +1);
        return code;
    }
    int64_t uses = 1;
    cache_load(dictionary->texts, key, (struct slice){(const char *)&uses, sizeof uses},
               EXPIRES_NEVER, (struct standing){.end = HOT_END});
    return roster_enter(dictionary->codes, cache_find(dictionary->texts, key));
}

void dictionary_release(struct dictionary *dictionary, uint32_t code) {
    struct entry *text = roster_entry(dictionary->codes, code);
    if (add_uses(text, -1) > 0) return;
    roster_remove(dictionary->codes, code);
    cache_remove(dictionary->texts, text);
}

uint32_t dictionary_find(const struct dictionary *dictionary, struct slice text) {
    return roster_find(dictionary->codes, cache_key(dictionary->texts, text));
}

struct slice dictionary_text(const struct dictionary *dictionary, uint32_t code) {
    return entry_key(roster_entry(dictionary->codes, code));
}

uint64_t dictionary_bytes(const struct dictionary *dictionary) {
    return cache_used_bytes(dictionary->texts) + ROSTER_BYTES_EACH * cache_count(dictionary->texts);
}
