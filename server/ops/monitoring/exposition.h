/* Writes metrics in Prometheus's text format: a family, and then its samples.
 *
 *     expose_family(&page, "zcache_cache_hits_total", "Reads that found their key.");
 *     expose_count(&page, LABELS({"cache", name}), hits);
 */
#pragma once

#include <stdint.h>

#include "proto/base/buffer.h"

struct exposition {
    struct buffer *text;
    const char *name, *suffix; /* of the samples that come next */
};

/* The value may be any text. A list ends with a NULL name, and NULL is an empty one. */
struct metric_label {
    const char *name, *value;
};
#define LABELS(...) ((const struct metric_label[]){__VA_ARGS__, {0}})

/* A counter if its name ends in _total, and otherwise a gauge. */
void expose_family(struct exposition *page, const char *name, const char *help);
void expose_histogram(struct exposition *page, const char *name, const char *help);

void expose_count(struct exposition *page, const struct metric_label *labels, uint64_t count);
void expose_seconds(struct exposition *page, const struct metric_label *labels,
                    uint64_t duration_us);

/* A family of one count. */
void expose(struct exposition *page, const char *name, const char *help, uint64_t count);
