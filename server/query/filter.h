/* Whether conditions hold: for one row, or for a chunk of indexed rows at once. */
#pragma once

#include "server/query/index/index.h"
#include "server/query/mask.h"
#include "server/query/progress.h"
#include "server/query/sql/statement.h"

/* The row is the entry's. A LIKE that takes too long fails the query. */
bool condition_holds(const struct condition *condition, const struct value *row,
                     const struct entry *entry, struct progress *progress);

/* One chunk of the indexed fields, by their slots. */
struct chunk_view {
    const struct indexes *indexes;
    size_t first_row;
    const struct column_chunk *columns[MAX_FIELDS];
};

/* True if every test is a quick one, of a field against constants. */
bool condition_suits_chunks(const struct condition *condition);

/* For such a condition, on indexed fields: keeps the rows that meet it. */
void condition_narrow(const struct condition *condition, const struct chunk_view *view,
                      struct mask *rows, struct progress *progress);
