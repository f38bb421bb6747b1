/* Exact 64-bit touch counts, in a header with no room for them, and the hottest always at hand.
 *
 * The highest counts are in a list, and their entries' headers hold their places in it. No other
 * count is above `floor`. When the list is full, it drops its lower half and the floor rises.
 *
 * Every other header holds a stamp, which is `base` plus the count, in modular arithmetic. A reset
 * moves the base past all stamps, and a stamp behind the base reads as 0. Before an old stamp can
 * come round again, a survey of the table renews it. */
#pragma once

#include "server/store/order.h"

enum { STAMP_MASK = (1 << TOUCH_BITS) - 1, MAX_STAMPED_COUNT = 1 << (TOUCH_BITS - 2) };

struct listed_count {
    uint64_t count;
    uint32_t handle;
};

struct touches {
    uint32_t base;
    uint32_t admission; /* the lowest count that gets into the list */
    uint64_t version;
    struct listed_count *list;
    size_t length, capacity;
    size_t most_asked, crowded_length;
    uint32_t floor, highest_floor; /* in this period */
    bool is_refilling;             /* then the floor holds only for what the survey has passed */

    bool is_surveying;
    uint64_t survey_cursor;
    /* How far a stamp may be behind the base, and one that the survey has passed. */
    uint64_t lag, surveyed_lag;
};

static inline uint32_t touches_above_base(const struct touches *touches,
                                          const struct entry *entry) {
    return (entry->touches - touches->base) & STAMP_MASK;
}

static inline uint64_t touches_get(const struct touches *touches, const struct entry *entry) {
    if (entry->is_listed) return touches->list[entry->touches].count;
    uint32_t count = touches_above_base(touches, entry);
    return count <= MAX_STAMPED_COUNT ? count : 0;
}

/* The entry must be in its queue. */
void touches_set(struct cache *cache, struct entry *entry, uint64_t count);

/* Call this before a listed entry goes. */
void touches_unlist(struct cache *cache, struct entry *entry);

/* A slice of the survey, if one is under way. True if it goes on. */
bool touches_survey(struct cache *cache);
