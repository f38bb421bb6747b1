/* The walk in order of worth. Each pass follows one queue, up to the entry that was its newest when
 * the pass began, and visits one generation. An entry that moves meanwhile might dodge every pass,
 * so it is marked as a straggler, and a last scan of the table finds those. */
#include "server/store/pool.h"

/* A pass visits these ranks, which share a queue and a generation. */
static const struct {
    enum rank first, last;
} passes[] = {{TRIAL, NURSERY},
              {MIDDLE_USED, MIDDLE_USED},
              {TRIAL_USED, TRIAL_RETURNED},
              {MIDDLE_PROVEN, MIDDLE_PROVEN},
              {TRIAL_PROVEN, TRIAL_PROVEN},
              {OLD_PROVEN, OLD_PROVEN}};

struct visit {
    struct cache *cache;
    cache_visitor *visitor;
    void *context;
};

/* Begins the first pass from `pass` on that has anything to visit, or else the scan. */
static void begin_pass(struct cache *cache, size_t pass) {
    struct order *order = &cache->order;
    while (pass < COUNT_OF(passes) &&
           (generation_of(passes[pass].first) < cache->walk.from_generation ||
            order_tally(order, passes[pass].first, passes[pass].last).entries == 0))
        pass++;
    cache->walk.pass = pass;
    order->marks_stragglers = pass < COUNT_OF(passes);
    order_set_bookmark(order, WALK_CURSOR, NO_HANDLE);
    order_set_bookmark(order, WALK_END,
                       order->marks_stragglers ? order->queues[queue_of(passes[pass].first)].newest
                                               : NO_HANDLE);
}

void cache_stop_walk(struct cache *cache) {
    cache->walk = (struct walk){0};
    cache->order.has_stragglers = false;
    begin_pass(cache, COUNT_OF(passes));
}

void cache_start_walk(struct cache *cache, unsigned from_generation) {
    cache_stop_walk(cache);
    if (from_generation > 0 && !cache->policy.is_generational) return;
    cache->walk.from_generation = from_generation;
    begin_pass(cache, 0);
}

/* Returns what is left of `count`. */
static size_t follow_queue(const struct visit *visit, size_t count) {
    struct order *order = &visit->cache->order;
    size_t pass = visit->cache->walk.pass;
    uint32_t cursor = order->bookmarks[WALK_CURSOR], end = order->bookmarks[WALK_END];
    uint32_t next = cursor ? entry_at(order->slabs, cursor)->newer
                           : order->queues[queue_of(passes[pass].first)].oldest;
    for (; count > 0 && cursor != end; count--) {
        cursor = next;
        struct entry *entry = entry_at(order->slabs, cursor);
        next = entry->newer;
        entry_prefetch(entry_at(order->slabs, next));
        if (entry->rank < passes[pass].first || entry->rank > passes[pass].last) continue;
        if (entry->is_straggler) entry->is_straggler = false;
        visit->visitor(visit->context, entry);
    }
    if (cursor == end)
        begin_pass(visit->cache, pass + 1);
    else
        order_set_bookmark(order, WALK_CURSOR, cursor);
    return count;
}

static void visit_if_straggler(void *context, const struct entry *entry) {
    const struct visit *visit = context;
    if (!entry->is_straggler) return;
    ((struct entry *)entry)->is_straggler = false;
    if (generation_of(entry->rank) >= visit->cache->walk.from_generation)
        visit->visitor(visit->context, entry);
}

bool cache_walk(struct cache *cache, size_t count, cache_visitor *visitor, void *context) {
    struct order *order = &cache->order;
    struct walk *walk = &cache->walk;
    struct visit visit = {cache, visitor, context};
    while (order->marks_stragglers && count > 0) count = follow_queue(&visit, count);
    if (order->has_stragglers && count > 0) {
        walk->scan_cursor = cache_scan(cache, walk->scan_cursor, count, visit_if_straggler, &visit);
        order->has_stragglers = walk->scan_cursor != 0;
    }
    return order->marks_stragglers || order->has_stragglers;
}
