#include "server/ops/keeping/room.h"

#include <inttypes.h>

#include "proto/base/bounds.h"
#include "server/ops/keeping/entries.h"

/* What a write may leave to room_settle: some hundreds of the smallest entries. */
#define SETTLED_BYTES (16 * KIB)
enum { SETTLED_ENTRIES = 256 };

static uint64_t used_bytes(const struct turn *turn) {
    return pool_used_bytes(turn->dataset->pool);
}

static uint64_t claimed_bytes(const struct turn *turn) {
    return used_bytes(turn) + turn->dataset->reserved_bytes;
}

static uint64_t own_claimed_bytes(const struct keyspace *keyspace) {
    return cache_used_bytes(keyspace->cache) + keyspace->reserved_bytes;
}

static inline bool is_over_own_limit(const struct keyspace *keyspace, uint64_t allowed_entries,
                                     uint64_t coming_bytes, uint64_t allowed_bytes) {
    const struct cache_settings *limits = &keyspace->settings;
    return (limits->max_entries &&
            cache_count(keyspace->cache) > limits->max_entries + allowed_entries) ||
           (limits->max_memory &&
            own_claimed_bytes(keyspace) + coming_bytes > limits->max_memory + allowed_bytes);
}

static inline bool own_is_over(const struct keyspace *keyspace) {
    return is_over_own_limit(keyspace, 0, 0, 0);
}

static inline bool node_is_over(const struct turn *turn) {
    return claimed_bytes(turn) > turn->memory_limit;
}

static inline bool own_lacks_much_room(const struct keyspace *keyspace,
                                       const struct demand *demand) {
    return is_over_own_limit(keyspace, SETTLED_ENTRIES, demand->bytes,
                             demand->replaced_bytes + SETTLED_BYTES);
}

static inline bool node_lacks_much_room(const struct turn *turn, const struct demand *demand) {
    return claimed_bytes(turn) + demand->bytes >
           turn->memory_limit + demand->replaced_bytes + SETTLED_BYTES;
}

/* Takes as many victims as the policy likes to give at once. False if it gave none. */
static bool evict_from(struct turn *turn, struct keyspace *keyspace) {
    size_t wanted = cache_eviction_slice(keyspace->cache), evicted = 0;
    for (; evicted < wanted; evicted++) {
        struct entry *victim = cache_victim(keyspace->cache);
        if (!victim) break;
        reclaim_entry(turn, keyspace, victim);
    }
    return evicted > 0;
}

/* For a keyspace that is not the running command's. It may be NULL. */
static bool evict_from_other(struct turn *turn, struct keyspace *keyspace) {
    if (!keyspace || !evict_from(turn, keyspace)) return false;
    keyspace_note_size(turn->dataset, keyspace);
    return true;
}

/* Evicts from the largest cache, and judges the command's own as if `coming_bytes` were in it
 * already. False if there is nothing to evict. */
static inline bool evict_for_node(struct execution *run, uint64_t coming_bytes) {
    struct turn *turn = &run->turn;
    struct keyspace *own = run->keyspace;
    uint64_t own_bytes = cache_used_bytes(own->cache);
    if (own_bytes > used_bytes(turn) / 2 && evict_from(turn, own)) return true;

    struct keyspace *other = keyspace_largest(turn->dataset, own);
    bool other_is_larger = other && cache_used_bytes(other->cache) > own_bytes + coming_bytes;
    return (!other_is_larger && evict_from(turn, own)) || evict_from_other(turn, other);
}

static void shelter_own_entries(struct execution *run) {
    struct cache *cache = run->keyspace->cache;
    for (size_t i = 0; i < run->key_count; i++) {
        struct entry *entry = cache_find(cache, *execution_key(run, i));
        if (entry) cache_shelter(cache, entry);
    }
}

static uint64_t growth_bytes(const struct demand *demand) {
    return demand->bytes - MIN(demand->replaced_bytes, demand->bytes);
}

static uint64_t bytes_left(uint64_t limit, uint64_t claimed) {
    return limit - MIN(claimed, limit);
}

/* Reserves only what is free already, so that other writers need evict no more than they add. */
static void postpone_with_reservation(struct execution *run, const struct demand *demand) {
    struct turn *turn = &run->turn;
    struct keyspace *own = run->keyspace;
    uint64_t bytes = MIN(growth_bytes(demand), bytes_left(turn->memory_limit, claimed_bytes(turn)));
    if (own->settings.max_memory)
        bytes = MIN(bytes, bytes_left(own->settings.max_memory, own_claimed_bytes(own)));
    execution_postpone(run)->reserved_bytes = bytes;
    own->reserved_bytes += bytes;
    turn->dataset->reserved_bytes += bytes;
}

static bool evict_ahead(struct execution *run, const struct demand *demand) {
    return (own_lacks_much_room(run->keyspace, demand) && evict_from(&run->turn, run->keyspace)) ||
           (node_lacks_much_room(&run->turn, demand) && evict_for_node(run, growth_bytes(demand)));
}

static bool make_room(struct execution *run, const struct demand *demand) {
    /* Each turn goes through all the keys again, so it should get at least as much done. */
    size_t work_limit = MAX(TURN_WORK, run->turn.work) + 4 * run->key_count;
    shelter_own_entries(run);
    while (!run->unfinished && evict_ahead(run, demand))
        if (run->turn.work >= work_limit) postpone_with_reservation(run, demand);
    cache_end_shelter(run->keyspace->cache);
    return !run->unfinished;
}

static void refuse_for_own_limit(struct execution *run, uint64_t needed, const char *unit,
                                 uint64_t limit, const char *setting) {
    reply_error(run->reply,
                "OOM the write has %" PRIu64 " %s, and the whole cache holds %" PRIu64
                "; raise its %s",
                needed, unit, limit, setting);
}

static inline bool admit(struct execution *run, const struct demand *demand) {
    const struct cache_settings *limits = &run->keyspace->settings;
    if (UNLIKELY(demand->longest_value > MAX_VALUE_BYTES))
        reply_error(run->reply, "ERR value of %zu bytes is over the limit of %zu MiB",
                    demand->longest_value, MAX_VALUE_BYTES / MIB);
    else if (UNLIKELY(demand->bytes > run->turn.memory_limit))
        reply_error(run->reply,
                    "OOM the write needs %" PRIu64 " bytes, and the whole cache holds %" PRIu64
                    "; raise --max-memory",
                    demand->bytes, run->turn.memory_limit);
    else if (UNLIKELY(limits->max_memory && demand->bytes > limits->max_memory))
        refuse_for_own_limit(run, demand->bytes, "bytes", limits->max_memory, "--max-memory");
    else if (UNLIKELY(limits->max_entries && run->key_count > limits->max_entries))
        refuse_for_own_limit(run, run->key_count, "entries", limits->max_entries, "--max-entries");
    else
        return LIKELY(!node_lacks_much_room(&run->turn, demand) &&
                      !own_lacks_much_room(run->keyspace, demand)) ||
               run->turn.transaction || make_room(run, demand);
    return false;
}

/* Which texts the indexes will keep is not known until the values are parsed. */
static bool admit_to_indexed(struct execution *run, struct demand demand) {
    demand.bytes += indexes_estimate_bytes(run->keyspace->indexes, run->key_count, demand.bytes);
    return admit(run, &demand);
}

bool room_admit(struct execution *run, const struct demand *demand) {
    return UNLIKELY(run->keyspace->indexes) ? admit_to_indexed(run, *demand) : admit(run, demand);
}

/* Under LRU, what a command has just written goes last anyway. */
static bool may_evict_own_entries(const struct execution *run) {
    return run->keyspace->settings.policy != POLICY_LRU ||
           cache_count(run->keyspace->cache) <= run->key_count;
}

bool room_is_lacking(const struct turn *turn, const struct keyspace *keyspace) {
    return own_is_over(keyspace) || node_is_over(turn);
}

void room_settle(struct execution *run) {
    struct keyspace *own = run->keyspace;
    bool sheltered = false;
    while (room_is_lacking(&run->turn, own) && !run->turn.transaction) {
        if (!sheltered && may_evict_own_entries(run)) {
            shelter_own_entries(run);
            sheltered = true;
        }
        if (own_is_over(own) && evict_from(&run->turn, own)) continue;
        /* With nothing else left, reservations give way, lest two writes wait for each other. */
        if (!node_is_over(&run->turn) || !evict_for_node(run, 0)) break;
    }
    if (sheltered) cache_end_shelter(own->cache);
}

bool room_shrink_keyspace(struct turn *turn, struct keyspace *keyspace) {
    size_t work_limit = turn->work + SETTLED_ENTRIES;
    while (own_is_over(keyspace) && evict_from(turn, keyspace))
        if (turn->work >= work_limit) return true;
    return false;
}

bool room_shrink_dataset(struct turn *turn) {
    while (used_bytes(turn) > turn->memory_limit) {
        if (turn->work >= TURN_WORK) return true;
        if (!evict_from_other(turn, keyspace_largest(turn->dataset, NULL))) break;
    }
    return false;
}

/* Adds up `*bytes` on the way. */
static const char *why_too_large(const struct turn *turn, const struct written *written,
                                 size_t count, uint64_t *bytes) {
    struct tally own = {0};
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && written[i].keyspace != written[i - 1].keyspace) own = (struct tally){0};
        const struct cache_settings *limits = &written[i].keyspace->settings;
        own.entries++;
        uint64_t cost = entry_cost(written[i].entry);
        cost += indexes_estimate_bytes(written[i].keyspace->indexes, 1, cost);
        own.bytes += cost;
        *bytes += cost;
        if (limits->max_entries && own.entries > limits->max_entries)
            return "OOM the transaction writes more entries than one of its caches holds; raise "
                   "that cache's --max-entries";
        if (limits->max_memory && own.bytes > limits->max_memory)
            return "OOM the transaction writes more bytes than one of its caches holds; raise that "
                   "cache's --max-memory";
    }
    if (*bytes <= turn->memory_limit) return NULL;
    return "OOM the transaction writes more bytes than the whole cache holds; raise --max-memory";
}

/* The largest cache may hold nothing but sheltered entries. */
static bool evict_from_any(struct turn *turn) {
    struct keyspace *largest = keyspace_largest(turn->dataset, NULL);
    if (evict_from_other(turn, largest) ||
        evict_from_other(turn, keyspace_largest(turn->dataset, largest)))
        return true;
    KEYSPACES_EACH (keyspace, turn->dataset)
        if (evict_from_other(turn, keyspace)) return true;
    return false;
}

const char *room_settle_together(struct turn *turn, const struct written *written, size_t count) {
    uint64_t bytes = 0;
    const char *refusal = why_too_large(turn, written, count, &bytes);
    if (refusal) return refusal;

    /* Enough for what was written. A limit that was just lowered is left to the upkeep. */
    size_t work_limit = turn->work + TURN_WORK + 2 * bytes / entry_cost_of(0, 0, EXPIRES_NEVER);
    for (size_t i = 0; i < count; i++) cache_shelter(written[i].keyspace->cache, written[i].entry);
    for (size_t i = 0; i < count; i++)
        while (own_is_over(written[i].keyspace) && turn->work < work_limit)
            if (!evict_from_other(turn, written[i].keyspace)) break;
    while (node_is_over(turn) && turn->work < work_limit)
        if (!evict_from_any(turn)) break;
    for (size_t i = 0; i < count; i++) cache_end_shelter(written[i].keyspace->cache);
    return NULL;
}
