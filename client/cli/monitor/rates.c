#include "client/cli/monitor/rates.h"

#include <math.h>

#include "client/cli/print/figures.h"

/* A counter that falls was reset. */
static double growth(const struct json_value *before, const struct json_value *now) {
    uint64_t from, to;
    bool is_known = json_as_unsigned(before, &from) && json_as_unsigned(now, &to) && to >= from;
    return is_known ? (double)(to - from) : NAN;
}

static double growth_of(struct span span, const char *counter) {
    return growth(json_member(span.before, counter), json_member(span.now, counter));
}

struct span span_between(const struct json_value *before, const struct json_value *now) {
    struct span span = {.before = before, .now = now};
    span.seconds = growth_of(span, "clock_ms") / 1000;
    bool is_one_term = growth_of(span, "epoch") == 0 &&
                       strcmp(text_or_dash(before, "leader"), text_or_dash(now, "leader")) == 0;
    if (!is_one_term || !(span.seconds > 0)) span.before = NULL;
    return span;
}

struct span span_of_cache(struct span totals, size_t index) {
    struct span span = {.now = json_item(json_member(totals.now, "caches"), index),
                        .seconds = totals.seconds};
    const struct json_value *earlier = json_member(totals.before, "caches");
    const char *name = text_or_dash(span.now, "name");
    for (size_t i = 0; (span.before = json_item(earlier, i)); i++)
        if (strcmp(text_or_dash(span.before, "name"), name) == 0) break;
    return span;
}

double span_rate(struct span span, const char *counter) {
    return growth_of(span, counter) / span.seconds;
}

double span_hit_ratio(struct span span) {
    double hits = growth_of(span, "hits"), reads = hits + growth_of(span, "misses");
    return reads > 0 ? hits / reads : NAN;
}

double span_latency_us(struct span totals, const char *kind, double share) {
    const struct json_value *latency = json_member(totals.now, "latency");
    const struct json_value *now = json_member(latency, kind);
    const struct json_value *before = json_member(json_member(totals.before, "latency"), kind);
    double count = 0;
    for (size_t i = 0; json_item(now, i); i++)
        count += growth(json_item(before, i), json_item(now, i));
    if (!(count > 0)) return NAN;

    double seen = 0;
    uint64_t bound_us;
    for (size_t i = 0; json_as_unsigned(json_item(json_member(latency, "bounds_us"), i), &bound_us);
         i++) {
        seen += growth(json_item(before, i), json_item(now, i));
        if (seen >= share * count) return (double)bound_us;
    }
    return INFINITY;
}
