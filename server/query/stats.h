/* What the queries of one cache have cost on this node. Its memory is bounded, and NULL stands for
 * the figures of a cache that nobody has queried. */
#pragma once

#include "proto/json/json.h"

enum {
    STATS_MAX_TEXT_BYTES = 4096, /* a longer query is cut short */
    STATS_MAX_FIELDS = 32,       /* beyond these, the cheapest field gives way */
    STATS_MAX_FIELD_BYTES = 256, /* a longer path is not noted */
};

struct query_stats;

struct finished_query {
    struct slice text;
    uint64_t elapsed_us;
    bool used_index;
    const struct slice *unindexed_fields; /* that it read or filtered by; repeats count once */
    size_t unindexed_count;
};

/* Copies what it keeps:   query_stats_note(&keyspace->query_stats, &query); */
void query_stats_note(struct query_stats **stats, const struct finished_query *query);

/* Takes a field off the list of those worth indexing, once it has an index. */
void query_stats_forget_field(struct query_stats *stats, struct slice field);

/* Frees them, and leaves NULL. */
void query_stats_reset(struct query_stats **stats);

/* One object. The longest query shows only if it took the threshold or more. */
void query_stats_write(const struct query_stats *stats, uint64_t threshold_ms,
                       struct json_writer *json);
