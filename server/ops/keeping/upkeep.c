#include "server/ops/keeping/upkeep.h"

#include "server/ops/keeping/entries.h"
#include "server/ops/keeping/room.h"
#include "server/ops/keeping/sharing.h"

/* With a call each 10 ms, every one of the most caches has its turn within 160 ms. */
enum { UNUSED_CACHES_PER_CALL = 64 };

/* Returns `more`, which the search gave. */
static bool reclaim_found(struct turn *turn, struct keyspace *keyspace,
                          const struct due_entries *found, bool more) {
    for (size_t i = 0; i < found->count; i++) reclaim_entry(turn, keyspace, found->entries[i]);
    turn->work += more ? CACHE_DUE_BATCH : 1; /* the search itself */
    return more;
}

/* A slice of each task. True if more may be waiting. */
static bool tend(struct turn *turn, struct keyspace *keyspace) {
    keyspace_lead(keyspace, turn->memory_limit, turn->effects != NULL);
    struct cache *cache = keyspace->cache;
    struct due_entries found;
    bool more =
        reclaim_found(turn, keyspace, &found, cache_find_due(cache, turn->now_wall_ms, &found));
    if (keyspace->settings.gen0_age_ms)
        more |= reclaim_found(turn, keyspace, &found, cache_find_aged(cache, &found));
    more |= room_shrink_keyspace(turn, keyspace);
    keyspace_note_size(turn->dataset, keyspace);
    if (turn->effects) {
        more |= share_generations(turn, keyspace);
        more |= share_hot_counts(turn, keyspace);
    }
    return more;
}

bool upkeep_advance(struct turn *turn) {
    struct dataset *dataset = turn->dataset;
    leasing_sweep(turn);
    for (size_t i = 0; i < MIN(dataset->keyspace_count, UNUSED_CACHES_PER_CALL); i++)
        upkeep_request(dataset, dataset->by_name[dataset->next_tended++ % dataset->keyspace_count]);

    /* One with more to do goes to the back, so that none waits for another. */
    while (!list_is_empty(&dataset->tending)) {
        if (turn->work >= TURN_WORK) return true;
        struct keyspace *keyspace = LIST_FRONT(&dataset->tending, struct keyspace, in_tending);
        list_remove(&keyspace->in_tending);
        if (tend(turn, keyspace)) upkeep_request(dataset, keyspace);
    }
    return room_shrink_dataset(turn);
}
