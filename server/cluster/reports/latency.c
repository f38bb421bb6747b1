#include "server/cluster/reports/latency.h"

#include <stdio.h>

#include "server/ops/monitoring/exposition.h"

const uint64_t latency_bounds_us[LATENCY_BOUNDS] = {
    1,    2,     5,     10,    20,     50,     100,    200,     500,     1000,   2000,
    5000, 10000, 20000, 50000, 100000, 200000, 500000, 1000000, 2000000, 5000000};

static void expose_latency(struct exposition *page, const char *kind,
                           const struct latency *latency) {
    uint64_t count = 0;
    page->suffix = "_bucket";
    for (size_t i = 0; i < LATENCY_BUCKETS; i++) {
        char bound[32] = "+Inf";
        if (i < LATENCY_BOUNDS)
            snprintf(bound, sizeof bound, "%g", (double)latency_bounds_us[i] / 1e6);
        count += latency->buckets[i];
        expose_count(page, LABELS({"kind", kind}, {"le", bound}), count);
    }
    page->suffix = "_sum";
    expose_seconds(page, LABELS({"kind", kind}), latency->sum_us);
    page->suffix = "_count";
    expose_count(page, LABELS({"kind", kind}), count);
}

void latencies_expose(const struct latencies *latencies, struct exposition *page) {
    expose_latency(page, "read", &latencies->reads);
    expose_latency(page, "write", &latencies->writes);
}
