/* How long commands have waited for their answers. A zeroed histogram is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { LATENCY_BOUNDS = 21, LATENCY_BUCKETS = LATENCY_BOUNDS + 1 };

/* The most that each bucket takes. The last bucket has no bound. */
extern const uint64_t latency_bounds_us[LATENCY_BOUNDS];

struct latency {
    uint64_t buckets[LATENCY_BUCKETS];
    uint64_t sum_us;
};

struct latencies {
    struct latency reads, writes;
};

static inline void latency_add(struct latency *latency, uint64_t duration_us, size_t commands) {
    size_t bucket = 0;
    while (bucket < LATENCY_BOUNDS && duration_us > latency_bounds_us[bucket]) bucket++;
    latency->buckets[bucket] += commands;
    latency->sum_us += duration_us * commands;
}

struct exposition;

/* The samples of a histogram that has just begun. */
void latencies_expose(const struct latencies *latencies, struct exposition *page);
