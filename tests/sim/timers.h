/* Simulated time: it jumps from one timer to the next. Timers due together fire in the order in
 * which they were set, so a run never depends on an address. */
#pragma once

#include <stdint.h>

#include "proto/base/buffer.h"

struct world;

/* Set `fire` and zero the rest. Cancel it before it is freed. */
struct timer {
    void (*fire)(struct world *world, struct timer *timer);
    uint64_t due_us, order;
    size_t place; /* in the heap, from 1; 0 while it is not set */
};

/* Zeroed, it is ready. */
struct timers {
    struct buffer heap; /* struct timer * */
    uint64_t set_count;
};

static inline bool timer_is_set(const struct timer *timer) {
    return timer->place != 0;
}

void timers_set(struct timers *timers, struct timer *timer, uint64_t due_us);
void timers_cancel(struct timers *timers, struct timer *timer);

/* Removes the earliest. There must be one. */
struct timer *timers_take(struct timers *timers);
