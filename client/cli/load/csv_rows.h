/* Lines of CSV become rows of cells. Spaces around a cell that is not quoted are dropped. */
#pragma once

#include <csv.h>

#include "proto/base/columns.h"

struct csv_rows {
    struct columns cells; /* of the row that was completed */
    uint64_t line;        /* where that row, or the unfinished one, starts */
    char delimiter;

    struct csv_parser parser;
    size_t bytes; /* fed for this row */
    bool complete;
};

enum csv_outcome { CSV_ROW, CSV_NO_ROW, CSV_BAD_QUOTE, CSV_TOO_LARGE };

void csv_rows_open(struct csv_rows *rows, char delimiter);
void csv_rows_close(struct csv_rows *rows);

/* A piece lies on one line; an empty one ends the text. After a fault, it can only be closed. */
enum csv_outcome csv_rows_feed(struct csv_rows *rows, struct slice piece, uint64_t line);
