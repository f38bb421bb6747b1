#include "server/disk/marks.h"

#include <stdlib.h>

#include "proto/base/memory.h"

enum { PREFETCH_DISTANCE = 16 };

void mark_set_open(struct mark_set *set, uint64_t most_marks, uint64_t random) {
    set->slot_count = most_marks + most_marks / 2 + 64;
    set->slots = must_allocate_zeroed(set->slot_count, sizeof *set->slots);
    set->multiplier = random | 1;
}

void mark_set_close(struct mark_set *set) {
    free(set->slots);
    *set = (struct mark_set){0};
}

static uint64_t home_of(const struct mark_set *set, uint64_t mark) {
    return (uint64_t)((unsigned __int128)(mark * set->multiplier) * set->slot_count >> 64);
}

/* Where the mark is, or would go. */
static uint64_t *slot_of(const struct mark_set *set, uint64_t mark) {
    uint64_t at = home_of(set, mark);
    while (set->slots[at] && set->slots[at] != mark) at = at + 1 == set->slot_count ? 0 : at + 1;
    return &set->slots[at];
}

void mark_set_prefetch(const struct mark_set *set, uint64_t mark) {
    __builtin_prefetch(&set->slots[home_of(set, mark)]);
    __asm__ volatile(""); /* or GCC drops calls to functions that do nothing but prefetch */
}

void mark_set_add(struct mark_set *set, const uint64_t *marks, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count) mark_set_prefetch(set, marks[i + PREFETCH_DISTANCE]);
        *slot_of(set, marks[i]) = marks[i];
    }
}

bool mark_set_has(const struct mark_set *set, uint64_t mark) {
    return *slot_of(set, mark) == mark;
}
