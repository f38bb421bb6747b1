#include "tests/sim/timers.h"

static struct timer **slot(const struct timers *timers, size_t place) {
    return (struct timer **)timers->heap.bytes + place - 1;
}

static size_t count_of(const struct timers *timers) {
    return timers->heap.length / sizeof(struct timer *);
}

static bool is_before(const struct timer *a, const struct timer *b) {
    return a->due_us != b->due_us ? a->due_us < b->due_us : a->order < b->order;
}

static void put(struct timers *timers, struct timer *timer, size_t place) {
    *slot(timers, place) = timer;
    timer->place = place;
}

static void sift(struct timers *timers, struct timer *timer, size_t place) {
    for (; place > 1 && is_before(timer, *slot(timers, place / 2)); place /= 2)
        put(timers, *slot(timers, place / 2), place);
    for (size_t child; (child = 2 * place) <= count_of(timers); place = child) {
        if (child < count_of(timers) && is_before(*slot(timers, child + 1), *slot(timers, child)))
            child++;
        if (!is_before(*slot(timers, child), timer)) break;
        put(timers, *slot(timers, child), place);
    }
    put(timers, timer, place);
}

void timers_set(struct timers *timers, struct timer *timer, uint64_t due_us) {
    timer->due_us = due_us;
    timer->order = ++timers->set_count;
    if (!timer_is_set(timer)) {
        buffer_extend(&timers->heap, sizeof(struct timer *));
        timer->place = count_of(timers);
    }
    sift(timers, timer, timer->place);
}

void timers_cancel(struct timers *timers, struct timer *timer) {
    if (!timer_is_set(timer)) return;
    struct timer *last = *slot(timers, count_of(timers));
    timers->heap.length -= sizeof(struct timer *);
    if (last != timer) sift(timers, last, timer->place);
    timer->place = 0;
}

struct timer *timers_take(struct timers *timers) {
    struct timer *earliest = *slot(timers, 1);
    timers_cancel(timers, earliest);
    return earliest;
}
