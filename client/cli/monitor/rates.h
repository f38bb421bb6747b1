/* What has happened between two answers to ZC.STATS. A figure is NAN if they cannot tell. */
#pragma once

#include "proto/json/json.h"

/* Two readings of the totals, or of one cache. */
struct span {
    const struct json_value *before, *now;
    double seconds;
};

/* Counts of different leaders cannot be compared. */
struct span span_between(const struct json_value *before, const struct json_value *now);
struct span span_of_cache(struct span totals, size_t index);

double span_rate(struct span span, const char *counter);
double span_hit_ratio(struct span span);

/* The time that `share` of the "reads" or "writes" did not exceed, as the bound of a bucket.
 * INFINITY if it lies beyond the last. */
double span_latency_us(struct span totals, const char *kind, double share);
