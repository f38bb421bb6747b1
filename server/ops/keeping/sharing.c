#include "server/ops/keeping/sharing.h"

#include <stdlib.h>

#include "server/ops/keeping/entries.h"

enum {
    CHANGES_PER_SLICE = 256,
    SHARED_HOT_KEYS = 1000,
    SHARING_INTERVAL_MS = 750,
    LEAST_TOUCHES_TO_FORGET = 2, /* followers see the first, which creates the entry */
};

struct teller {
    struct turn *turn;
    const struct keyspace *keyspace;
};

static void tell_generation(void *context, const struct entry *entry) {
    const struct teller *teller = context;
    const struct keyspace *keyspace = teller->keyspace;
    turn_log(teller->turn,
             &(struct effect){.kind = EFFECT_SET_GENERATION,
                              .keyspace = keyspace->id,
                              .key.text = entry_key(entry),
                              .standing.generation = cache_generation(keyspace->cache, entry)});
}

bool share_generations(struct turn *turn, struct keyspace *keyspace) {
    bool more = cache_take_changes(keyspace->cache, CHANGES_PER_SLICE, tell_generation,
                                   &(struct teller){turn, keyspace});
    if (more) turn->work += CHANGES_PER_SLICE / 4; /* a slice may find none */
    return more;
}

/* Kept in the order of their hashes. */
struct shared_count {
    uint64_t hash, touches;
};

static int by_hash(const void *left, const void *right) {
    const struct shared_count *a = left, *b = right;
    return (a->hash > b->hash) - (a->hash < b->hash);
}

static struct shared_count *find_shared_count(const struct keyspace *keyspace, uint64_t hash) {
    const struct buffer *counts = &keyspace->shared.counts;
    struct shared_count wanted = {.hash = hash};
    if (counts->length == 0) return NULL;
    return bsearch(&wanted, counts->bytes, counts->length / sizeof wanted, sizeof wanted, by_hash);
}

static uint64_t hash_of(const struct keyspace *keyspace, const struct entry *entry) {
    return cache_key(keyspace->cache, entry_key(entry)).hash;
}

void forget_shared_count(struct keyspace *keyspace, const struct entry *entry) {
    if (cache_touches(keyspace->cache, entry) < keyspace->shared.least_touches) return;
    struct shared_count *shared = find_shared_count(keyspace, hash_of(keyspace, entry));
    if (shared) shared->touches = 0;
}

/* Logs the counts that differ from those logged before. False if long keys made it stop early. */
static bool tell_counts(struct turn *turn, struct keyspace *keyspace,
                        const struct hot_entry *hottest, size_t count) {
    struct shared_count told[SHARED_HOT_KEYS];
    size_t told_count = 0, work_limit = turn->work + TURN_WORK;
    for (size_t i = 0; i < count; i++) {
        struct shared_count current = {hash_of(keyspace, hottest[i].entry), hottest[i].touches};
        const struct shared_count *earlier = find_shared_count(keyspace, current.hash);
        if (!earlier || earlier->touches != current.touches) {
            if (turn->work >= work_limit) continue;
            turn_log(turn, &(struct effect){.kind = EFFECT_SET_TOUCHES,
                                            .keyspace = keyspace->id,
                                            .key.text = entry_key(hottest[i].entry),
                                            .standing.touches = current.touches});
        }
        told[told_count++] = current;
    }
    qsort(told, told_count, sizeof *told, by_hash);
    turn->work += 2 * count;

    struct shared_counts *shared = &keyspace->shared;
    shared->counts.length = 0;
    buffer_append(&shared->counts, (struct slice){(const char *)told, told_count * sizeof *told});
    shared->least_touches = MAX(count ? hottest[count - 1].touches : 0, LEAST_TOUCHES_TO_FORGET);
    return told_count == count;
}

bool share_hot_counts(struct turn *turn, struct keyspace *keyspace) {
    struct shared_counts *shared = &keyspace->shared;
    uint64_t version = cache_touches_version(keyspace->cache);
    /* If the clock has stepped back, the difference wraps around and is large. */
    if (version == shared->touches_version ||
        turn->now_wall_ms - shared->logged_wall_ms < SHARING_INTERVAL_MS)
        return false;

    struct hot_entry hottest[SHARED_HOT_KEYS];
    size_t count = SHARED_HOT_KEYS;
    if (!cache_hottest(keyspace->cache, hottest, &count)) {
        turn->work += TURN_WORK;
        return true;
    }
    if (!tell_counts(turn, keyspace, hottest, count)) return true;
    shared->touches_version = version;
    shared->logged_wall_ms = turn->now_wall_ms;
    return false;
}
