/* GROUP BY and aggregates: rows go in, and then a tuple of the statement's terms comes out for each
 * group. With no GROUP BY there is one group, even of no rows. */
#pragma once

#include "server/query/accumulator.h"

struct groups {
    const struct statement *statement;
    struct progress *progress;
    struct tuple_set by_key;
    struct tuple_set counted; /* what the DISTINCT aggregates have met */
    size_t accumulators_bytes;
};

/* All of its memory is the progress's. */
void groups_init(struct groups *groups, const struct statement *statement,
                 struct progress *progress);

void groups_add_row(struct groups *groups, const struct value *row);
void groups_add_chunk(struct groups *groups, const struct chunk_view *view,
                      const struct mask *rows);

/* Once all rows are in. False if no group is left. */
bool groups_take(struct groups *groups, struct value *terms);
