/* Text in aligned columns. Set the first fields, add cells row by row, then finish. */
#pragma once

#include "proto/base/columns.h"

struct text_table {
    const char *alignments; /* a letter for each column: l for left, r for right */
    const char *indent;     /* may be NULL */
    size_t *widths;         /* may be NULL; else the least widths, which grow to fit the cells */
    struct columns cells;
};

/* The cell is escaped, so it may hold anything. */
void table_add(struct text_table *table, const char *format, ...) PRINTF_LIKE(2, 3);
void table_add_bytes(struct text_table *table, struct slice cell);
void table_add_row(struct text_table *table, const char *const *cells); /* one for each column */

/* Appends the table to `out`, and frees its cells. */
void table_finish(struct text_table *table, struct buffer *out);
