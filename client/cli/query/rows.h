/* Prints a query's result a page at a time, as a table, JSON or CSV. */
#pragma once

#include "client/cli/cli.h"
#include "client/cli/query/page.h"

/* Set `cli`, and zero the rest. */
struct rows {
    struct cli *cli;
    bool started, has_rows;
    uint64_t skipped;
    struct buffer alignments; /* a table's, from its first rows */
    size_t *widths;           /* a table's, which later pages may widen */
    struct buffer decoded, guarded;
};

void rows_add_page(struct rows *rows, const struct query_page *page);

/* `error` is NULL, or says why pages are missing. */
void rows_finish(struct rows *rows, const char *error);
