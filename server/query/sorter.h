/* ORDER BY, as a heapsort, whose every step is short. The heap's top is the tuple that sorts last,
 * so under a LIMIT it holds no more tuples than are wanted. */
#pragma once

#include "server/query/sql/statement.h"
#include "server/query/tuples.h"

struct sorter {
    const struct statement *statement;
    struct progress *progress;
    struct kept_tuple **segments; /* so that growing copies next to nothing */
    size_t count, heap_count;
};

/* All of its memory is the progress's. */
void sorter_init(struct sorter *sorter, const struct statement *statement,
                 struct progress *progress);

/* False if sorter_add would ignore these terms. It reads only those that are sorted by. */
bool sorter_wants(const struct sorter *sorter, const struct value *terms);

/* Copies the statement's terms. */
void sorter_add(struct sorter *sorter, const struct value *terms);

/* Once all are in: puts one more in its place. False if all are sorted. */
bool sorter_advance(struct sorter *sorter);

const struct value *sorter_at(const struct sorter *sorter, size_t index);
