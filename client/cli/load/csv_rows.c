#include "client/cli/load/csv_rows.h"

#include "proto/base/bounds.h"

enum { STRICT = CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL };

void csv_rows_open(struct csv_rows *rows, char delimiter) {
    *rows = (struct csv_rows){.delimiter = delimiter};
    csv_init(&rows->parser, STRICT);
    csv_set_delim(&rows->parser, (unsigned char)delimiter);
    csv_set_blk_size(&rows->parser, MIB); /* it grows a cell in steps of this size */
    buffer_reserve(&rows->cells.bytes, KIB);
}

void csv_rows_close(struct csv_rows *rows) {
    csv_free(&rows->parser);
    columns_free(&rows->cells);
}

static void on_cell(void *bytes, size_t length, void *context) {
    struct csv_rows *rows = context;
    columns_put_bytes(&rows->cells, (struct slice){bytes, length});
}

static void on_row(int ending, void *context) {
    (void)ending;
    struct csv_rows *rows = context;
    rows->complete = true;
}

/* A quote in a cell that is not quoted, as in 5" disk, is just a character. Any other stray one
 * could swallow the rows after it. */
static bool parse(struct csv_rows *rows, struct slice piece) {
    for (;;) {
        size_t parsed = csv_parse(&rows->parser, piece.bytes, piece.length, on_cell, on_row, rows);
        if (parsed == piece.length) return true;
        if (csv_error(&rows->parser) != CSV_EPARSE) out_of_memory(rows->bytes);
        if (rows->parser.quoted) return false;
        csv_set_opts(&rows->parser, 0);
        csv_parse(&rows->parser, piece.bytes + parsed, 1, on_cell, on_row, rows);
        csv_set_opts(&rows->parser, STRICT);
        piece = slice_after(piece, parsed + 1);
    }
}

enum csv_outcome csv_rows_feed(struct csv_rows *rows, struct slice piece, uint64_t line) {
    if (rows->complete || rows->bytes == 0) {
        rows->cells.numbers.length = rows->cells.bytes.length = rows->bytes = 0;
        rows->complete = false;
        rows->line = line;
    }
    rows->bytes += piece.length;
    if (rows->bytes > MAX_VALUE_BYTES) return CSV_TOO_LARGE;
    bool sound =
        piece.length ? parse(rows, piece) : csv_fini(&rows->parser, on_cell, on_row, rows) == 0;
    if (!sound) return CSV_BAD_QUOTE;
    return rows->complete ? CSV_ROW : CSV_NO_ROW;
}
