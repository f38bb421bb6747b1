#include "client/cli/print/table.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/cli/print/caret.h"
#include "proto/base/text.h"

enum { GAP = 2 };

void table_add_bytes(struct text_table *table, struct slice cell) {
    struct buffer escaped = {0};
    text_append_escaped(&escaped, cell);
    columns_put_bytes(&table->cells, buffer_slice(&escaped));
    buffer_free(&escaped);
}

void table_add(struct text_table *table, const char *format, ...) {
    char *cell;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&cell, format, arguments);
    va_end(arguments);
    if (length < 0) out_of_memory(strlen(format));

    table_add_bytes(table, (struct slice){cell, (size_t)length});
    free(cell);
}

void table_add_row(struct text_table *table, const char *const *cells) {
    for (size_t i = 0; table->alignments[i]; i++) table_add_bytes(table, slice_of(cells[i]));
}

static void add_spaces(struct buffer *out, size_t count) {
    memset(buffer_extend(out, count), ' ', count);
}

static void print_row(const struct text_table *table, const size_t *widths,
                      struct columns_reader *cells, struct buffer *out) {
    if (table->indent) buffer_append(out, slice_of(table->indent));
    size_t owed = 0; /* spaces wait for the next cell, so that no line ends with one */
    for (size_t column = 0; table->alignments[column]; column++) {
        struct slice cell = columns_take_bytes(cells);
        size_t padding = widths[column] - width_of(cell);
        bool right = table->alignments[column] == 'r';
        add_spaces(out, owed + (right ? padding : 0));
        buffer_append(out, cell);
        owed = GAP + (right ? 0 : padding);
    }
    buffer_append(out, SLICE("\n"));
}

void table_finish(struct text_table *table, struct buffer *out) {
    size_t column_count = strlen(table->alignments);
    size_t *widths =
        table->widths ? table->widths : must_allocate_zeroed(column_count, sizeof *widths);
    struct columns_reader cells = columns_read(&table->cells);
    while (cells.number_count) {
        for (size_t column = 0; column < column_count; column++) {
            size_t width = width_of(columns_take_bytes(&cells));
            widths[column] = MAX(widths[column], width);
        }
    }
    cells = columns_read(&table->cells);
    while (cells.number_count) print_row(table, widths, &cells, out);
    if (!table->widths) free(widths);
    columns_free(&table->cells);
}
