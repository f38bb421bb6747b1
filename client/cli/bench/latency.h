/* A histogram of durations, of fixed size and exact to 1%. A zeroed one is empty. */
#pragma once

#include <stdint.h>

enum { LATENCY_BUCKETS = 3072 };

struct latencies {
    uint64_t count, slowest_ns;
    uint64_t buckets[LATENCY_BUCKETS];
};

/* The monotonic clock. */
uint64_t latency_now_ns(void);

void latencies_add(struct latencies *latencies, uint64_t duration_ns);
void latencies_merge(struct latencies *into, const struct latencies *from);

/* The duration that `share` (0 to 1) of the samples do not exceed, or 0 if there are none. */
double latencies_percentile_us(const struct latencies *latencies, double share);
