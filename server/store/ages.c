/* Ages with no timestamps. YOUNG is in order of insertion, so a bookmark on its newest entry dates
 * all that are in it. */
#include "server/store/pool.h"

enum {
    BURST_MS = 250, /* a burst lasts between one and two of these, and up to two ticks more */
    MARKS_PER_AGE = 16,
    SLICE_ENTRIES = 1024,
};
_Static_assert(MAX_AGE_MARKS >= 2 * (MARKS_PER_AGE + 2), "marks for an old age and a new one");

/* Entries need time for hits between the end of their burst and the end of their age. */
static uint64_t burst_ms(const struct cache_policy *policy) {
    return policy->gen0_age_ms ? MIN(policy->gen0_age_ms / 8, BURST_MS) : BURST_MS;
}

static bool burst_mark_is_in_nursery(const struct order *order) {
    const struct entry *marked = order_entry(order, order->bookmarks[BURST_MARK]);
    return marked && marked->rank == NURSERY;
}

static bool end_bursts(struct cache *cache) {
    struct order *order = &cache->order;
    struct ages *ages = &cache->ages;
    if (!order->oldest_in_nursery) return false;
    if (ages->now_ms - ages->burst_mark_ms >= burst_ms(&cache->policy)) {
        for (int i = 0; burst_mark_is_in_nursery(order); i++) {
            if (i == SLICE_ENTRIES) return true;
            generations_graduate(cache);
        }
    }
    if (burst_mark_is_in_nursery(order)) return false;
    order_set_bookmark(order, BURST_MARK, order->queues[YOUNG].newest);
    ages->burst_mark_ms = ages->now_ms;
    return false;
}

/* A cache that has turned to LRU puts every used entry in its nursery, until that is empty. */
static bool empty_nursery(struct cache *cache) {
    for (int i = 0; i < SLICE_ENTRIES && cache->order.oldest_in_nursery; i++)
        generations_graduate(cache);
    return cache->order.oldest_in_nursery != NO_HANDLE;
}

static bool mark_is_due(const struct cache *cache, size_t mark) {
    const struct ages *ages = &cache->ages;
    return mark < ages->mark_count &&
           ages->now_ms - ages->marks_ms[mark] >= cache->policy.gen0_age_ms;
}

static void drop_oldest_mark(struct cache *cache) {
    struct ages *ages = &cache->ages;
    uint32_t *marks = &cache->order.bookmarks[AGE_MARKS];
    size_t left = --ages->mark_count;
    memmove(ages->marks_ms, ages->marks_ms + 1, left * sizeof *ages->marks_ms);
    memmove(marks, marks + 1, left * sizeof *marks);
    marks[left] = NO_HANDLE;
}

static void mark_age(struct cache *cache) {
    struct order *order = &cache->order;
    struct ages *ages = &cache->ages;
    while (mark_is_due(cache, 1)) drop_oldest_mark(cache);
    size_t count = ages->mark_count;
    uint32_t newest = order->queues[YOUNG].newest;
    if (!newest || count == MAX_AGE_MARKS) return;
    if (count > 0 &&
        (order->bookmarks[AGE_MARKS + count - 1] == newest ||
         ages->now_ms - ages->marks_ms[count - 1] <= cache->policy.gen0_age_ms / MARKS_PER_AGE))
        return;
    order_set_bookmark(order, AGE_MARKS + count, newest);
    ages->marks_ms[ages->mark_count++] = ages->now_ms;
}

bool ages_tick(struct cache *cache, uint64_t now_ms) {
    cache->ages.now_ms = MAX(now_ms, cache->ages.now_ms);
    if (cache->policy.gen0_age_ms) mark_age(cache);
    return cache->policy.is_generational ? end_bursts(cache) : empty_nursery(cache);
}

bool cache_find_aged(struct cache *cache, struct due_entries *aged) {
    struct order *order = &cache->order;
    aged->count = 0;
    if (!cache->policy.gen0_age_ms || !mark_is_due(cache, 0)) return false;
    uint32_t last = order->bookmarks[AGE_MARKS], next = order->queues[YOUNG].oldest;
    if (last == NO_HANDLE) {
        drop_oldest_mark(cache);
        return mark_is_due(cache, 0);
    }
    for (int i = 0; i < CACHE_DUE_BATCH; i++) {
        uint32_t handle = next;
        struct entry *entry = entry_at(order->slabs, handle);
        next = entry->newer;
        if (generation_of(entry->rank) == 0)
            aged->entries[aged->count++] = entry;
        else
            generations_leave_trial(cache, entry);
        if (handle == last) break;
    }
    return true;
}
