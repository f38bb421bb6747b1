#include "server/ops/room.h"

#include <inttypes.h>

#include "proto/base/bounds.h"
#include "server/ops/entries.h"

/* What a write may leave to room_settle: some hundreds of the smallest entries. */
#define SETTLED_BYTES (16 * KIB)

static uint64_t used_bytes(const struct turn *turn) {
    return pool_used_bytes(turn->dataset->pool);
}

static uint64_t claimed_bytes(const struct turn *turn) {
    return used_bytes(turn) + turn->dataset->reserved_bytes;
}

static bool has_too_many_entries(const struct keyspace *keyspace) {
    uint64_t limit = keyspace->settings.max_entries;
    return limit && cache_count(keyspace->cache) > limit;
}

static void evict_from(struct turn *turn, const struct keyspace *keyspace) {
    reclaim_entry(turn, keyspace, cache_victim(keyspace->cache));
}

/* NULL if every cache but `except` is empty. */
static const struct keyspace *largest_keyspace(const struct dataset *dataset,
                                               const struct keyspace *except) {
    const struct keyspace *largest = NULL;
    uint64_t most_bytes = 0;
    KEYSPACES_EACH (keyspace, dataset) {
        if (keyspace == except || cache_used_bytes(keyspace->cache) <= most_bytes) continue;
        largest = keyspace;
        most_bytes = cache_used_bytes(keyspace->cache);
    }
    return largest;
}

/* Spares the `own_count` most recently used entries of the command's cache, and judges that cache
 * as if `coming_bytes` were in it already. False if there is nothing to evict. */
static inline bool evict_for(struct execution *run, size_t own_count, uint64_t coming_bytes) {
    const struct keyspace *own = run->keyspace, *chosen = own;
    uint64_t own_bytes = cache_used_bytes(own->cache);
    bool can_spare = cache_count(own->cache) > own_count;
    if (!can_spare || own_bytes <= used_bytes(&run->turn) / 2) {
        const struct keyspace *other = largest_keyspace(run->turn.dataset, own);
        if (!can_spare || (other && cache_used_bytes(other->cache) > own_bytes + coming_bytes))
            chosen = other;
    }
    if (chosen) evict_from(&run->turn, chosen);
    return chosen != NULL;
}

/* Makes the command's entries the most recently used, and returns how many there are. Their touch
 * comes with the write. */
static size_t shelter_own_entries(struct execution *run) {
    struct cache *cache = run->keyspace->cache;
    size_t count = 0;
    for (size_t i = 0; i < run->key_count; i++) {
        struct entry *entry = cache_find(cache, *execution_key(run, i));
        if (!entry) continue;
        uint64_t touches = cache_touches(cache, entry);
        cache_touch(cache, entry);
        cache_set_touches(cache, entry, touches);
        count++;
    }
    return count;
}

static uint64_t growth_bytes(const struct demand *demand) {
    return demand->bytes - MIN(demand->replaced_bytes, demand->bytes);
}

static bool lacks_much_room(const struct turn *turn, const struct demand *demand) {
    return claimed_bytes(turn) + demand->bytes >
           turn->memory_limit + demand->replaced_bytes + SETTLED_BYTES;
}

/* Reserves only what is free already, so that other writers need evict no more than they add. */
static void postpone_with_reservation(struct execution *run, const struct demand *demand) {
    struct turn *turn = &run->turn;
    uint64_t free_bytes = turn->memory_limit - MIN(claimed_bytes(turn), turn->memory_limit);
    struct task *task = execution_postpone(run);
    task->reserved_bytes = MIN(free_bytes, growth_bytes(demand));
    turn->dataset->reserved_bytes += task->reserved_bytes;
}

static bool make_room(struct execution *run, const struct demand *demand) {
    size_t own_count = shelter_own_entries(run);
    /* Each turn goes through all the keys again, so it should get at least as much done. */
    size_t work_limit = TURN_WORK + 4 * run->key_count;
    while (lacks_much_room(&run->turn, demand) && evict_for(run, own_count, growth_bytes(demand))) {
        if (run->turn.work < work_limit) continue;
        postpone_with_reservation(run, demand);
        return false;
    }
    return true;
}

bool room_admit(struct execution *run, const struct demand *demand) {
    uint64_t max_entries = run->keyspace->settings.max_entries;
    if (UNLIKELY(demand->longest_value > MAX_VALUE_BYTES))
        reply_error(run->reply, "ERR value of %zu bytes is over the limit of %zu MiB",
                    demand->longest_value, MAX_VALUE_BYTES / MIB);
    else if (UNLIKELY(demand->bytes > run->turn.memory_limit))
        reply_error(run->reply,
                    "OOM the write needs %" PRIu64 " bytes, and the whole cache holds %" PRIu64
                    "; raise --max-memory",
                    demand->bytes, run->turn.memory_limit);
    else if (UNLIKELY(max_entries && run->key_count > max_entries))
        reply_error(run->reply,
                    "OOM the write has %zu entries, and the whole cache holds %" PRIu64
                    "; raise --max-entries",
                    run->key_count, max_entries);
    else
        return LIKELY(!lacks_much_room(&run->turn, demand)) || make_room(run, demand);
    return false;
}

void room_settle(struct execution *run) {
    struct turn *turn = &run->turn;
    while (has_too_many_entries(run->keyspace)) evict_from(turn, run->keyspace);
    while (claimed_bytes(turn) > turn->memory_limit) {
        if (evict_for(run, run->key_count, 0)) continue;
        /* With nothing else left, reservations give way, lest two writes wait for each other. */
        if (used_bytes(turn) <= turn->memory_limit) return;
        /* A command that repeats a key wrote fewer entries than evict_for spared. */
        evict_from(turn, run->keyspace);
    }
}

static const struct keyspace *keyspace_over_a_limit(const struct turn *turn) {
    KEYSPACES_EACH (keyspace, turn->dataset) {
        if (has_too_many_entries(keyspace)) return keyspace;
    }
    return used_bytes(turn) > turn->memory_limit ? largest_keyspace(turn->dataset, NULL) : NULL;
}

bool room_reclaim(struct turn *turn) {
    for (const struct keyspace *keyspace; (keyspace = keyspace_over_a_limit(turn));) {
        if (turn->work >= TURN_WORK) return true;
        evict_from(turn, keyspace);
    }
    return false;
}
