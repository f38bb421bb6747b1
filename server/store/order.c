#include "server/store/order.h"

void order_set_bookmark(struct order *order, size_t bookmark, uint32_t handle) {
    order->bookmarks[bookmark] = handle;
    if (handle) entry_at(order->slabs, handle)->is_bookmarked = true;
}

static void pass_bookmarks(struct order *order, uint32_t from, uint32_t to) {
    for (size_t i = 0; i < BOOKMARKS; i++)
        if (order->bookmarks[i] == from) order_set_bookmark(order, i, to);
}

void order_link(struct order *order, struct entry *entry, uint32_t handle, enum cache_end end) {
    struct lru *queue = order_queue(order, entry);
    entry->newer = NO_HANDLE;
    if (UNLIKELY(end == COLD_END))
        entry->newer = queue->oldest;
    else if (entry->rank != NURSERY && queue_of(entry->rank) == YOUNG)
        entry->newer = order->oldest_in_nursery;
    entry->older = *lru_link_from_newer(queue, order->slabs, entry);
    lru_link(queue, order->slabs, entry, handle);
    if (entry->rank == NURSERY && !order->oldest_in_nursery) order->oldest_in_nursery = handle;
}

uint32_t order_unlink(struct order *order, struct entry *entry) {
    uint32_t handle = lru_remove(order_queue(order, entry), order->slabs, entry);
    if (handle == order->oldest_in_nursery) order->oldest_in_nursery = entry->newer;
    struct scout *scout = &order->scouts[queue_of(entry->rank)];
    if (handle == scout->handle) *scout = (struct scout){0};
    if (scout->lead && entry->older == NO_HANDLE) scout->lead--;
    if (UNLIKELY(entry->is_bookmarked)) {
        entry->is_bookmarked = false;
        pass_bookmarks(order, handle, entry->older);
    }
    return handle;
}

void order_relocate(struct order *order, uint32_t former_handle, uint32_t handle) {
    const struct entry *entry = entry_at(order->slabs, handle);
    lru_link(order_queue(order, entry), order->slabs, entry, handle);
    if (former_handle == order->oldest_in_nursery) order->oldest_in_nursery = handle;
    struct scout *scout = &order->scouts[queue_of(entry->rank)];
    if (former_handle == scout->handle) scout->handle = handle;
    if (UNLIKELY(entry->is_bookmarked)) pass_bookmarks(order, former_handle, handle);
}

static void note_straggler(struct order *order, struct entry *entry) {
    if (UNLIKELY(order->marks_stragglers)) entry->is_straggler = order->has_stragglers = true;
}

void order_set_rank(struct order *order, struct entry *entry, enum rank rank) {
    if (rank == entry->rank) return;
    if (generation_of(rank) != generation_of(entry->rank)) note_straggler(order, entry);
    uint64_t cost = entry_cost(entry);
    order_count(order, entry->rank, cost, -1);
    order_count(order, rank, cost, +1);
    entry->rank = rank % RANKS;
}

void order_move(struct order *order, struct entry *entry, enum rank rank, enum cache_end end) {
    uint32_t handle = order_unlink(order, entry);
    order_set_rank(order, entry, rank);
    order_link(order, entry, handle, end);
    note_straggler(order, entry);
}

/* Both links of a sheltered entry name the next one, or itself. In a queue they never agree. */
static void chain_sheltered(struct entry *entry, uint32_t next) {
    entry->newer = entry->older = next;
}

void order_shelter(struct order *order, struct entry *entry) {
    if (entry->newer == entry->older && entry->newer != NO_HANDLE) return;
    uint32_t handle = order_unlink(order, entry);
    order_count(order, entry->rank, entry_cost(entry), -1);
    chain_sheltered(entry, handle);
    if (order->last_sheltered)
        chain_sheltered(entry_at(order->slabs, order->last_sheltered), handle);
    else
        order->first_sheltered = handle;
    order->last_sheltered = handle;
}

void order_end_shelter(struct order *order) {
    for (uint32_t handle; (handle = order->first_sheltered);) {
        struct entry *entry = entry_at(order->slabs, handle);
        order->first_sheltered = entry->newer == handle ? NO_HANDLE : entry->newer;
        order_count(order, entry->rank, entry_cost(entry), +1);
        order_link(order, entry, handle, HOT_END);
        note_straggler(order, entry);
    }
    order->last_sheltered = NO_HANDLE;
}
