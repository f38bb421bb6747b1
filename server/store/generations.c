#include "server/store/pool.h"

#define FIRST_YOUNG_SHARE (1.0 / 8)
#define MIN_YOUNG_SHARE (1.0 / 32)
#define MAX_YOUNG_SHARE (7.0 / 8)

enum {
    TARGET_STEP_ENTRIES = 2,
    MAX_BANKED_HITS = 3, /* once in generation 2, where each pass through a queue halves them */
    OLD_PER_MIDDLE = 3,
    ENTRIES_PER_SLICED = 256,
    MAX_SLICE = 32,
    SCOUT_LEAD = 4 * MAX_SLICE,
    /* So that insertions end the bursts of a busy cache: a tick waits for memory at each entry. */
    MAX_NURSERY_ENTRIES = 65536,
    MAX_GRADUATIONS = 8, /* for one insertion */
    MAX_MOVES = 512,     /* for one victim */
};

static uint64_t nursery_part(uint64_t target, uint64_t capacity) {
    return MIN(target * 3 / 4, capacity / 8);
}

static void derive_targets(struct cache *cache) {
    struct generations *state = &cache->generations;
    struct tally *target = &state->young_target;
    uint64_t max_entries = cache->policy.max_entries ? cache->policy.max_entries : UINT32_MAX;
    target->entries = MAX((uint64_t)(state->young_share * (double)max_entries), 1);
    target->bytes = (uint64_t)(state->young_share * (double)state->full_bytes);
    struct tally *nursery = &state->nursery_limit;
    nursery->entries = MIN(nursery_part(target->entries, max_entries), MAX_NURSERY_ENTRIES);
    nursery->bytes = nursery_part(target->bytes, state->full_bytes);
}

static uint64_t max_bytes_of(const struct cache *cache) {
    return cache->policy.max_bytes ? MIN(cache->policy.max_bytes, POOL_MAX_BYTES) : POOL_MAX_BYTES;
}

void generations_adopt_policy(struct cache *cache) {
    struct generations *state = &cache->generations;
    if (!cache->policy.is_generational) {
        ghost_close(&state->ghost);
        *state = (struct generations){0};
        memset(cache->order.scouts, 0, sizeof cache->order.scouts);
        return;
    }
    if (state->young_share == 0) state->young_share = FIRST_YOUNG_SHARE;
    state->full_bytes = max_bytes_of(cache);
    derive_targets(cache);
}

/* A cache that is asked for a victim is full, whichever limit it has met. */
static void learn_capacity(struct cache *cache) {
    struct generations *state = &cache->generations;
    uint64_t count = cache->table.count, max_entries = cache->policy.max_entries;
    state->is_bound_by_count = max_entries && count + cache_eviction_slice(cache) >= max_entries;
    state->full_count = state->is_bound_by_count ? max_entries : count;
    uint64_t bytes = state->is_bound_by_count ? max_bytes_of(cache) : cache->used_bytes;
    if (bytes > state->full_bytes || bytes < state->full_bytes - state->full_bytes / 128) {
        state->full_bytes = bytes;
        derive_targets(cache);
    }
    ghost_fit(&state->ghost, count);
}

size_t cache_eviction_slice(const struct cache *cache) {
    if (!cache->policy.is_generational) return 1;
    return MAX(MIN(cache->table.count / ENTRIES_PER_SLICED, MAX_SLICE), 1);
}

/* A key that returns right after its eviction says that its part of the cache is too small. */
static void adapt(struct cache *cache, size_t ghost_slot) {
    struct generations *state = &cache->generations;
    if (ghost_slot != YOUNG_ROW && ghost_slot != PROMOTED_ROW) return;
    double step = TARGET_STEP_ENTRIES / (double)state->full_count;
    state->young_share = ghost_slot == YOUNG_ROW ? MIN(state->young_share + step, MAX_YOUNG_SHARE)
                                                 : MAX(state->young_share - step, MIN_YOUNG_SHARE);
    derive_targets(cache);
}

static void set_hits(struct entry *entry, unsigned hits) {
    entry->hits = hits % (1U << HIT_BITS);
}

/* Leaves the entry where it is. */
static void promote(struct cache *cache, struct entry *entry, enum rank rank, unsigned hits) {
    order_set_rank(&cache->order, entry, rank);
    set_hits(entry, hits);
    changes_note(cache, entry);
}

static void requeue(struct cache *cache, struct entry *entry, enum rank rank, unsigned hits) {
    if (generation_of(rank) != generation_of(entry->rank)) changes_note(cache, entry);
    order_move(&cache->order, entry, rank, HOT_END);
    set_hits(entry, hits);
}

void generations_graduate(struct cache *cache) {
    struct order *order = &cache->order;
    struct entry *entry = entry_at(order->slabs, order->oldest_in_nursery);
    order->oldest_in_nursery = entry->newer;
    entry_prefetch(entry_at(order->slabs, entry->newer));
    if (entry->hits >= cache->policy.promote_after)
        promote(cache, entry, TRIAL_RETURNED, 0);
    else
        order_set_rank(order, entry, TRIAL);
}

static bool nursery_is_too_large(const struct cache *cache) {
    const struct tally *nursery = &cache->order.ranks[NURSERY];
    const struct tally *limit = &cache->generations.nursery_limit;
    return nursery->entries > limit->entries || nursery->bytes > limit->bytes;
}

/* One step for each insertion: a step cannot start until the one before has come from memory. */
static void advance_scout(struct cache *cache, enum queue queue) {
    struct order *order = &cache->order;
    struct scout *scout = &order->scouts[queue];
    if (scout->lead >= SCOUT_LEAD) return;
    const struct entry *entry =
        order_entry(order, scout->handle ? scout->handle : order->queues[queue].oldest);
    if (!entry || !entry->newer) return;
    *scout = (struct scout){entry->newer, scout->lead + 1};
    entry_prefetch(entry_at(order->slabs, entry->newer));
    if (entry->rank == TRIAL || (queue == MIDDLE && !entry->hits))
        cache_prefetch_eviction(cache, entry);
}

/* A return is the only hit that an entry can have in the nursery. */
void generations_welcome(struct cache *cache, struct entry *entry, uint64_t hash) {
    struct generations *state = &cache->generations;
    size_t ghost_slot = ghost_take(&state->ghost, hash);
    entry->hits = ghost_slot != NOT_IN_GHOST;
    adapt(cache, ghost_slot);
    if (UNLIKELY(cache->used_bytes > state->full_bytes + state->full_bytes / 8)) {
        state->full_bytes = cache->used_bytes;
        derive_targets(cache);
    }
    for (int i = 0; i < MAX_GRADUATIONS && nursery_is_too_large(cache); i++)
        generations_graduate(cache);
    if (!state->ghost.buckets) return; /* it has never been full */
    for (enum queue queue = 0; queue < QUEUES; queue++) advance_scout(cache, queue);
}

void generations_count_hit(struct cache *cache, struct entry *entry) {
    enum rank rank = entry->rank;
    if (rank == NURSERY || rank == TRIAL_PROVEN) return;
    if (rank >= MIDDLE_PROVEN)
        set_hits(entry, MIN(entry->hits + 1U, MAX_BANKED_HITS));
    else if (entry->hits + 1U < cache->policy.promote_after)
        entry->hits++;
    else if (rank == TRIAL)
        promote(cache, entry, TRIAL_USED, 0);
    else /* Hits that all fall within one trial say little about the long run, and bank nothing. */
        promote(cache, entry, rank == MIDDLE_USED ? MIDDLE_PROVEN : TRIAL_PROVEN,
                rank != TRIAL_USED);
}

void generations_leave_trial(struct cache *cache, struct entry *entry) {
    requeue(cache, entry, entry->rank == TRIAL_PROVEN ? MIDDLE_PROVEN : MIDDLE_USED, entry->hits);
}

static enum queue queue_to_shrink(const struct cache *cache) {
    const struct generations *state = &cache->generations;
    const struct order *order = &cache->order;
    struct tally young = order_tally(order, TRIAL, TRIAL_PROVEN);
    struct tally middle = order_tally(order, MIDDLE_USED, MIDDLE_PROVEN);
    struct tally old = order->ranks[OLD_PROVEN];
    bool by_count = state->is_bound_by_count;
    bool young_is_full = by_count ? young.entries >= state->young_target.entries
                                  : young.bytes > state->young_target.bytes;
    if (young_is_full || middle.entries + old.entries == 0) return YOUNG;
    bool old_is_full = by_count ? old.entries > OLD_PER_MIDDLE * middle.entries
                                : old.bytes > OLD_PER_MIDDLE * middle.bytes;
    return old_is_full ? OLD : MIDDLE;
}

/* Moves on the oldest entry of a queue, or returns false if it has earned no more time. */
static bool spare(struct cache *cache, struct entry *entry) {
    if (generation_of(entry->rank) == 0) return false;
    if (queue_of(entry->rank) == YOUNG)
        generations_leave_trial(cache, entry);
    else if (entry->hits)
        requeue(cache, entry, entry->rank == MIDDLE_USED ? MIDDLE_USED : OLD_PROVEN,
                entry->hits / 2U);
    else if (entry->rank == OLD_PROVEN)
        requeue(cache, entry, MIDDLE_USED, 0);
    else
        return false;
    return true;
}

/* For when a long run of entries had to be spared. The next search goes on with that run. */
static struct entry *victim_at_hand(const struct order *order) {
    if (order->oldest_in_nursery) return order_entry(order, order->oldest_in_nursery);
    struct entry *newest = order_entry(order, order->queues[YOUNG].newest);
    if (newest && newest->rank == TRIAL) return newest;
    uint32_t handle = order->queues[MIDDLE].oldest;
    return order_entry(order, handle ? handle : order->queues[OLD].oldest);
}

static struct entry *search_victim(struct cache *cache) {
    const struct order *order = &cache->order;
    for (int moves = 0; moves < MAX_MOVES; moves++) {
        struct entry *entry = order_entry(order, order->queues[queue_to_shrink(cache)].oldest);
        if (!entry || !spare(cache, entry)) return entry;
    }
    return victim_at_hand(order);
}

struct entry *generations_victim(struct cache *cache) {
    if (cache->table.count == 0) return NULL;
    learn_capacity(cache);
    struct entry *victim = search_victim(cache);
    if (victim)
        ghost_add(&cache->generations.ghost, entry_hash(victim, cache->table.seed),
                  generation_of(victim->rank) ? PROMOTED_ROW : YOUNG_ROW);
    return victim;
}

enum rank generations_rank(unsigned generation) {
    return generation == 0 ? TRIAL : generation == 1 ? MIDDLE_USED : OLD_PROVEN;
}

unsigned cache_generation(const struct cache *cache, const struct entry *entry) {
    return cache->policy.is_generational ? generation_of(entry->rank) : 0;
}

void cache_set_generation(struct cache *cache, struct entry *entry, unsigned generation) {
    if (!cache->policy.is_generational || generation == generation_of(entry->rank)) return;
    entry->hits = 0;
    order_move(&cache->order, entry, generations_rank(generation), HOT_END);
}

struct tally cache_generation_tally(const struct cache *cache, unsigned generation) {
    struct tally sum = {0};
    for (enum rank rank = 0; rank < RANKS; rank++) {
        if ((cache->policy.is_generational ? generation_of(rank) : 0) != generation) continue;
        sum.entries += cache->order.ranks[rank].entries;
        sum.bytes += cache->order.ranks[rank].bytes;
    }
    return sum;
}
