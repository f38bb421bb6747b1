#include "client/cli/bench/latency.h"

#include <math.h>
#include <time.h>

#include "proto/base/common.h"

/* Each bucket is 1% wider than the one before, and the last starts beyond five hours. */
#define BUCKETS_PER_E 100.0

uint64_t latency_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void latencies_add(struct latencies *latencies, uint64_t duration_ns) {
    size_t bucket = (size_t)(log1p((double)duration_ns) * BUCKETS_PER_E);
    latencies->buckets[MIN(bucket, LATENCY_BUCKETS - 1)]++;
    latencies->count++;
    latencies->slowest_ns = MAX(latencies->slowest_ns, duration_ns);
}

void latencies_merge(struct latencies *into, const struct latencies *from) {
    for (size_t i = 0; i < LATENCY_BUCKETS; i++) into->buckets[i] += from->buckets[i];
    into->count += from->count;
    into->slowest_ns = MAX(into->slowest_ns, from->slowest_ns);
}

double latencies_percentile_us(const struct latencies *latencies, double share) {
    double slowest_ns = (double)latencies->slowest_ns;
    uint64_t wanted = (uint64_t)ceil(share * (double)latencies->count), seen = 0;
    for (size_t i = 0; i < LATENCY_BUCKETS && wanted < latencies->count; i++) {
        seen += latencies->buckets[i];
        if (seen >= wanted)
            return fmin(expm1(((double)i + 0.5) / BUCKETS_PER_E), slowest_ns) / 1000;
    }
    return slowest_ns / 1000;
}
