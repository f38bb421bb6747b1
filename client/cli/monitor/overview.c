#include "client/cli/monitor/overview.h"

#include <math.h>
#include <stdlib.h>

#include "client/cli/monitor/cluster.h"
#include "client/cli/monitor/hotkeys.h"
#include "client/cli/monitor/rates.h"
#include "client/cli/print/figures.h"
#include "proto/base/units.h"

static const struct percentile {
    const char *heading, *key, *kind;
    double share;
} percentiles[] = {
    {"READ P50", "read_p50_us", "reads", 0.5},
    {"READ P99", "read_p99_us", "reads", 0.99},
    {"WRITE P50", "write_p50_us", "writes", 0.5},
    {"WRITE P99", "write_p99_us", "writes", 0.99},
};

static void add_rate(struct text_table *table, double rate) {
    if (isnan(rate))
        table_add(table, "-");
    else
        table_add(table, "%.0f", rate);
}

static void add_share(struct text_table *table, double share) {
    if (isnan(share))
        table_add(table, "-");
    else
        table_add(table, "%.1f%%", 100 * share);
}

static void add_latency(struct text_table *table, double duration_us) {
    if (isnan(duration_us))
        table_add(table, "-");
    else if (isinf(duration_us))
        table_add(table, "long");
    else if (duration_us < 1000)
        table_add(table, "%.0fus", duration_us);
    else
        table_add(table, "%s", units_format_time((uint64_t)duration_us / 1000).text);
}

static void print_totals(struct buffer *out, struct span totals) {
    struct text_table table = {.alignments = "rrrrrr"};
    table_add(&table, "COMMANDS/S");
    table_add(&table, "HIT RATIO");
    for (size_t i = 0; i < COUNT_OF(percentiles); i++)
        table_add(&table, "%s", percentiles[i].heading);
    add_rate(&table, span_rate(totals, "commands"));
    add_share(&table, span_hit_ratio(totals));
    for (size_t i = 0; i < COUNT_OF(percentiles); i++)
        add_latency(&table, span_latency_us(totals, percentiles[i].kind, percentiles[i].share));
    table_finish(&table, out);
}

static void add_lag(struct text_table *table, const struct json_value *stats, const char *id) {
    const struct json_value *follower;
    for (size_t i = 0; (follower = json_item(json_member(stats, "followers"), i)); i++) {
        uint64_t lag_ms;
        if (strcmp(text_or_dash(follower, "id"), id) || !number_in(follower, "lag_ms", &lag_ms))
            continue;
        table_add(table, "%s", lag_ms ? units_format_time(lag_ms).text : "0ms");
        return;
    }
    table_add(table, "-");
}

static void print_nodes(struct buffer *out, const struct sample *sample) {
    struct text_table table = {.alignments = "llrrr"};
    table_add_row(&table, (const char *[]){"NODE", "ROLE", "LAG", "ENTRIES", "MEMORY"});
    const struct json_value *node;
    for (size_t i = 0; (node = json_item(json_member(sample->status, "nodes"), i)); i++) {
        table_add(&table, "%s", text_or_dash(node, "id"));
        table_add(&table, "%s", text_or_dash(node, "role"));
        add_lag(&table, sample->stats, text_or_dash(node, "id"));
        add_count(&table, node, "entries");
        add_memory(&table, node);
    }
    table_finish(&table, out);
}

static double reads_per_second(struct span cache) {
    return span_rate(cache, "hits") + span_rate(cache, "misses");
}

static int compare_busiest_first(const void *first, const void *second) {
    const struct span *a = first, *b = second;
    double reads_of_a = reads_per_second(*a), reads_of_b = reads_per_second(*b);
    if (isnan(reads_of_a)) reads_of_a = 0;
    if (isnan(reads_of_b)) reads_of_b = 0;
    if (reads_of_a != reads_of_b) return reads_of_a > reads_of_b ? -1 : 1;
    return strcmp(text_or_dash(a->now, "name"), text_or_dash(b->now, "name"));
}

static void add_cache(struct text_table *table, struct span cache) {
    uint64_t used = 0;
    number_in(cache.now, "used_memory", &used);
    table_add(table, "%s", text_or_dash(cache.now, "name"));
    add_count(table, cache.now, "entries");
    table_add(table, "%s", units_format_size(used).text);
    add_rate(table, reads_per_second(cache));
    add_share(table, span_hit_ratio(cache));
    add_rate(table, span_rate(cache, "evictions"));
    add_rate(table, span_rate(cache, "expiries"));
}

static void print_caches(struct buffer *out, struct span totals, size_t most_count) {
    size_t count = 0;
    while (json_item(json_member(totals.now, "caches"), count)) count++;
    struct span *caches = must_allocate((count + 1) * sizeof *caches);
    for (size_t i = 0; i < count; i++) caches[i] = span_of_cache(totals, i);
    qsort(caches, count, sizeof *caches, compare_busiest_first);

    struct text_table table = {.alignments = "lrrrrrr"};
    table_add_row(&table, (const char *[]){"CACHE", "ENTRIES", "MEMORY", "READS/S", "HIT RATIO",
                                           "EVICTED/S", "EXPIRED/S"});
    for (size_t i = 0; i < MIN(count, most_count); i++) add_cache(&table, caches[i]);
    table_finish(&table, out);
    if (count > most_count) buffer_printf(out, "and %zu more\n", count - most_count);
    free(caches);
}

void overview_print(struct buffer *out, const struct sample *before, const struct sample *now,
                    size_t most_caches) {
    print_status_summary(out, now->status);
    buffer_append(out, SLICE("\n"));
    print_nodes(out, now);
    if (!now->stats) return;

    struct span totals = span_between(before->stats, now->stats);
    buffer_append(out, SLICE("\n"));
    print_totals(out, totals);
    buffer_append(out, SLICE("\n"));
    print_caches(out, totals, most_caches);
    if (now->hot_keys.item_count == 0) return;
    buffer_append(out, SLICE("\n"));
    print_hot_keys(out, &now->hot_keys);
}

void overview_write_json(struct json_writer *json, const struct sample *before,
                         const struct sample *now) {
    static const char *const counters[] = {"commands", "hits", "misses", "evictions", "expiries"};
    struct span totals = span_between(before->stats, now->stats);
    json_begin_object(json);
    json_begin_object(json_key(json, "per_second"));
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        json_double(json_key(json, counters[i]), span_rate(totals, counters[i]));
    json_end_object(json);
    json_double(json_key(json, "hit_ratio"), span_hit_ratio(totals));
    for (size_t i = 0; i < COUNT_OF(percentiles); i++)
        json_double(json_key(json, percentiles[i].key),
                    span_latency_us(totals, percentiles[i].kind, percentiles[i].share));
    write_hot_keys(json_key(json, "hot_keys"), &now->hot_keys);
    json_copy(json_key(json, "status"), now->status);
    json_copy(json_key(json, "stats"), now->stats);
    json_end_object(json);
}
