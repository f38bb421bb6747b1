#include "server/query/stats.h"

#include <stdlib.h>

enum { US_PER_MS = 1000 };

struct timing {
    uint64_t count, total_us;
};

struct field_cost {
    struct buffer path;
    struct timing timing;
    uint64_t last_query; /* the number of the one that was last charged to it */
};

struct query_stats {
    struct timing optimized, unoptimized;
    struct buffer longest_text;
    uint64_t longest_us;
    struct field_cost fields[STATS_MAX_FIELDS]; /* the costliest first */
    size_t field_count;
};

static void add(struct timing *timing, uint64_t elapsed_us) {
    timing->count++;
    timing->total_us += elapsed_us;
}

static void keep_longest(struct query_stats *stats, const struct finished_query *query) {
    struct slice kept = {query->text.bytes, MIN(query->text.length, STATS_MAX_TEXT_BYTES)};
    stats->longest_us = query->elapsed_us;
    stats->longest_text.length = 0;
    buffer_append(&stats->longest_text, kept);
    if (kept.length < query->text.length) buffer_append(&stats->longest_text, SLICE("..."));
}

/* field_count if it is not there. */
static size_t place_of(const struct query_stats *stats, struct slice path) {
    size_t place = 0;
    while (place < stats->field_count &&
           !slice_equals(buffer_slice(&stats->fields[place].path), path))
        place++;
    return place;
}

static void remove_field(struct query_stats *stats, size_t place) {
    buffer_free(&stats->fields[place].path);
    struct field_cost *gap = stats->fields + place;
    memmove(gap, gap + 1, (--stats->field_count - place) * sizeof *gap);
}

static size_t add_field(struct query_stats *stats, struct slice path) {
    if (stats->field_count == STATS_MAX_FIELDS) remove_field(stats, STATS_MAX_FIELDS - 1);
    struct field_cost *field = &stats->fields[stats->field_count];
    *field = (struct field_cost){0};
    buffer_append(&field->path, path);
    return stats->field_count++;
}

static void charge_field(struct query_stats *stats, struct slice path, uint64_t elapsed_us) {
    if (path.length > STATS_MAX_FIELD_BYTES) return;
    size_t place = place_of(stats, path);
    if (place == stats->field_count) place = add_field(stats, path);

    struct field_cost field = stats->fields[place];
    uint64_t this_query = stats->optimized.count + stats->unoptimized.count;
    if (field.last_query == this_query) return;
    field.last_query = this_query;
    add(&field.timing, elapsed_us);
    for (; place > 0 && stats->fields[place - 1].timing.total_us < field.timing.total_us; place--)
        stats->fields[place] = stats->fields[place - 1];
    stats->fields[place] = field;
}

void query_stats_note(struct query_stats **stats, const struct finished_query *query) {
    if (!*stats) *stats = must_allocate_zeroed(1, sizeof **stats);
    struct query_stats *own = *stats;
    add(query->used_index ? &own->optimized : &own->unoptimized, query->elapsed_us);
    if (query->elapsed_us >= own->longest_us) keep_longest(own, query);
    for (size_t i = 0; i < query->unindexed_count; i++)
        charge_field(own, query->unindexed_fields[i], query->elapsed_us);
}

void query_stats_forget_field(struct query_stats *stats, struct slice field) {
    if (!stats) return;
    size_t place = place_of(stats, field);
    if (place < stats->field_count) remove_field(stats, place);
}

void query_stats_reset(struct query_stats **stats) {
    struct query_stats *own = *stats;
    if (!own) return;
    while (own->field_count) remove_field(own, own->field_count - 1);
    buffer_free(&own->longest_text);
    free(own);
    *stats = NULL;
}

static void write_ms(struct json_writer *json, const char *key, uint64_t duration_us) {
    json_double(json_key(json, key), (double)duration_us / US_PER_MS);
}

static void write_longest(struct json_writer *json, const struct query_stats *stats,
                          uint64_t threshold_ms) {
    if (stats->longest_text.length == 0 || stats->longest_us / US_PER_MS < threshold_ms) {
        json_null(json);
        return;
    }
    json_begin_object(json);
    json_string(json_key(json, "query"), buffer_slice(&stats->longest_text));
    write_ms(json, "ms", stats->longest_us);
    json_end_object(json);
}

static void write_timing(struct json_writer *json, struct timing timing) {
    json_begin_object(json);
    json_unsigned(json_key(json, "count"), timing.count);
    write_ms(json, "total_ms", timing.total_us);
    write_ms(json, "average_ms", timing.count ? timing.total_us / timing.count : 0);
    json_end_object(json);
}

static void write_fields(struct json_writer *json, const struct query_stats *stats) {
    json_begin_array(json);
    for (size_t i = 0; i < stats->field_count; i++) {
        const struct field_cost *field = &stats->fields[i];
        json_begin_object(json);
        json_string(json_key(json, "field"), buffer_slice(&field->path));
        json_unsigned(json_key(json, "queries"), field->timing.count);
        write_ms(json, "total_ms", field->timing.total_us);
        json_end_object(json);
    }
    json_end_array(json);
}

void query_stats_write(const struct query_stats *stats, uint64_t threshold_ms,
                       struct json_writer *json) {
    static const struct query_stats none;
    if (!stats) stats = &none;
    json_begin_object(json);
    json_unsigned(json_key(json, "threshold_ms"), threshold_ms);
    write_longest(json_key(json, "longest"), stats, threshold_ms);
    write_timing(json_key(json, "optimized"), stats->optimized);
    write_timing(json_key(json, "unoptimized"), stats->unoptimized);
    write_fields(json_key(json, "worth_indexing"), stats);
    json_end_object(json);
}
