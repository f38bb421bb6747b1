/* A cache's entries in order of worth: three queues, and a rank for each entry that says which
 * queue it is in and which generation it counts as. An LRU cache needs only YOUNG and TRIAL.
 *
 * A promotion changes only the rank. The entry changes queue when its turn comes, so hits cost no
 * list work, and early promotion does not disturb the policy. */
#pragma once

#include "server/store/lru.h"

enum queue { YOUNG, MIDDLE, OLD, QUEUES };

enum rank {
    TRIAL,
    NURSERY, /* these are always the newest of YOUNG */
    TRIAL_USED,
    TRIAL_RETURNED, /* the ghost remembered it */
    TRIAL_PROVEN,
    MIDDLE_USED,
    MIDDLE_PROVEN,
    OLD_PROVEN,
    RANKS
};
_Static_assert(RANKS <= 1 << RANK_BITS, "the header holds a rank");

static inline enum queue queue_of(enum rank rank) {
    return rank < MIDDLE_USED ? YOUNG : rank < OLD_PROVEN ? MIDDLE : OLD;
}

static inline unsigned generation_of(enum rank rank) {
    static const uint8_t generations[RANKS] = {
        [TRIAL_USED] = 1,   [TRIAL_RETURNED] = 1, [MIDDLE_USED] = 1,
        [TRIAL_PROVEN] = 2, [MIDDLE_PROVEN] = 2,  [OLD_PROVEN] = 2};
    return generations[rank];
}

/* A bookmark stands for an entry and all that are older in its queue. When that entry leaves, the
 * bookmark passes to the next older one, or becomes NO_HANDLE. */
enum { MAX_AGE_MARKS = 36 };
enum { WALK_CURSOR, WALK_END, BURST_MARK, AGE_MARKS, BOOKMARKS = AGE_MARKS + MAX_AGE_MARKS };

/* Runs ahead of a queue's oldest entry, so that a slice of evictions finds its entries fetched. */
struct scout {
    uint32_t handle; /* the entry that is being fetched, or NO_HANDLE */
    uint32_t lead;   /* about how many are older */
};

struct order {
    struct slabs *slabs;
    struct lru queues[QUEUES];
    uint32_t oldest_in_nursery;
    bool marks_stragglers, has_stragglers; /* for walk.c */
    struct tally ranks[RANKS];
    struct scout scouts[QUEUES]; /* all zeros under LRU */
    uint32_t first_sheltered, last_sheltered;
    uint32_t bookmarks[BOOKMARKS];
};

static inline struct lru *order_queue(struct order *order, const struct entry *entry) {
    return &order->queues[queue_of(entry->rank)];
}

/* NULL for NO_HANDLE. */
static inline struct entry *order_entry(const struct order *order, uint32_t handle) {
    return handle ? entry_at(order->slabs, handle) : NULL;
}

static inline uint32_t order_handle(struct order *order, const struct entry *entry) {
    return *lru_link_from_newer(order_queue(order, entry), order->slabs, entry);
}

/* `sign` is +1 for an entry that comes, and -1 for one that goes. */
static inline void order_count(struct order *order, enum rank rank, uint64_t cost, int sign) {
    order->ranks[rank].entries += (uint64_t)sign;
    order->ranks[rank].bytes += (uint64_t)sign * cost;
}

/* The sum over the ranks from `first` to `last`. */
static inline struct tally order_tally(const struct order *order, enum rank first, enum rank last) {
    struct tally sum = {0};
    for (enum rank rank = first; rank <= last; rank++) {
        sum.entries += order->ranks[rank].entries;
        sum.bytes += order->ranks[rank].bytes;
    }
    return sum;
}

/* These two leave the tallies to the caller. Unlinking returns the entry's handle. */
void order_link(struct order *order, struct entry *entry, uint32_t handle, enum cache_end end);
uint32_t order_unlink(struct order *order, struct entry *entry);

/* Mends what refers to an entry whose header was copied to another slot. */
void order_relocate(struct order *order, uint32_t former_handle, uint32_t handle);

/* Leaves the entry where it is, so the rank must be of the same queue. */
void order_set_rank(struct order *order, struct entry *entry, enum rank rank);
void order_move(struct order *order, struct entry *entry, enum rank rank, enum cache_end end);

/* Makes the entry the most recently used of an LRU cache, which may have been generational. */
static inline void order_refresh(struct order *order, struct entry *entry) {
    if (UNLIKELY((entry->rank != TRIAL) | entry->is_bookmarked | order->marks_stragglers |
                 (order->oldest_in_nursery != NO_HANDLE))) {
        entry->hits = 0;
        order_move(order, entry, order->oldest_in_nursery ? NURSERY : TRIAL, HOT_END);
    } else if (entry->newer != NO_HANDLE) {
        struct lru *queue = &order->queues[YOUNG];
        lru_push(queue, order->slabs, entry, lru_remove(queue, order->slabs, entry));
    }
}

void order_set_bookmark(struct order *order, size_t bookmark, uint32_t handle);

/* Sheltered entries are in no queue and no tally. They come back at the hot end of their rank. */
void order_shelter(struct order *order, struct entry *entry);
void order_end_shelter(struct order *order);
