/* Loading CSV: each row becomes a JSON object, with the header's names. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/cli/load/csv_cell.h"
#include "client/cli/load/csv_header.h"
#include "proto/base/text.h"

enum { MAX_COLUMNS = 16384 }; /* as in Excel */

struct column {
    struct buffer name;
    struct buffer member; /* "name": */
    bool is_text, is_unnamed, has_number;
    uint64_t first_text_line; /* 0 until a cell has turned out to be no number */
};

struct sheet {
    struct load *load;
    struct csv_dialect dialect;
    struct column *columns;
    size_t column_count, key_column;
    struct buffer document;
};

static struct slice name_of(const struct sheet *sheet, size_t column) {
    return buffer_slice(&sheet->columns[column].name);
}

/* Without the empty cells at its end. */
static size_t width_of(const struct csv_rows *rows) {
    size_t width = columns_number_count(&rows->cells);
    while (width && columns_numbers(&rows->cells)[width - 1] == 0) width--;
    return width;
}

static bool add_column(struct sheet *sheet, struct slice name, uint64_t line) {
    struct column *column = &sheet->columns[sheet->column_count++];
    column->is_unnamed = name.length == 0;
    if (column->is_unnamed) buffer_printf(&column->name, "column_%zu", sheet->column_count);
    buffer_append(&column->name, name);
    csv_append_text(&column->member, buffer_slice(&column->name));
    buffer_append(&column->member, SLICE(":"));

    for (size_t i = 0; i + 1 < sheet->column_count; i++)
        if (slice_equals(name_of(sheet, i), buffer_slice(&column->name)))
            return load_reject(sheet->load, line,
                               "columns %zu and %zu are both named \"%s\"; rename one", i + 1,
                               sheet->column_count, text_excerpt(name_of(sheet, i)).text);
    return true;
}

/* Marks the column that `field` names as text. The exact spelling wins. */
static bool find_text_column(struct sheet *sheet, const char *field, uint64_t line, size_t *found) {
    size_t count = 0;
    for (size_t i = 0; i < sheet->column_count; i++) {
        if (!names_field(name_of(sheet, i), field)) continue;
        *found = i;
        bool is_exact = slice_equals(name_of(sheet, i), slice_of(field));
        count = is_exact ? 1 : count + 1;
        if (is_exact) break;
    }
    if (count != 1)
        return load_reject(sheet->load, line,
                           "%s column is named \"%s\"; spell it as the header does",
                           count ? "more than one" : "no", text_excerpt(slice_of(field)).text);
    sheet->columns[*found].is_text = true;
    return true;
}

static bool read_header(struct sheet *sheet, const struct csv_rows *rows) {
    size_t width = width_of(rows);
    if (width > MAX_COLUMNS)
        return load_reject(sheet->load, rows->line, "the header has more than %d columns",
                           MAX_COLUMNS);
    sheet->columns = must_allocate_zeroed(width, sizeof *sheet->columns);
    struct columns_reader cells = columns_read(&rows->cells);
    for (size_t i = 0; i < width; i++)
        if (!add_column(sheet, text_trim(columns_take_bytes(&cells)), rows->line)) return false;

    const char *field;
    for (size_t i = 0, found; (field = option_text_at(&sheet->load->options[OPTION_TEXT], i)); i++)
        if (!find_text_column(sheet, field, rows->line, &found)) return false;
    return find_text_column(sheet, sheet->load->key_field, rows->line, &sheet->key_column);
}

static bool reject_number(const struct sheet *sheet, size_t column, struct slice cell,
                          uint64_t line) {
    struct text_excerpt name = text_excerpt(name_of(sheet, column));
    if (sheet->dialect.decimal_mark)
        return load_reject(
            sheet->load, line,
            "\"%s\" in the column \"%s\" is no number with --decimal %s; correct it, "
            "or keep the column as text with --text \"%s\"",
            text_excerpt(cell).text, name.text, sheet->load->options[OPTION_DECIMAL].text,
            name.text);
    return load_reject(sheet->load, line,
                       "\"%s\" in the column \"%s\" is ambiguous; add --decimal comma (1.234,5) or "
                       "--decimal point (1,234.5), or keep the column as text with --text \"%s\"",
                       text_excerpt(cell).text, name.text, name.text);
}

static bool add_value(struct sheet *sheet, struct column *column, struct slice cell,
                      uint64_t line) {
    size_t start = sheet->document.length;
    if (!csv_append_value(&sheet->document, cell, sheet->dialect)) return false;
    if (sheet->document.bytes[start] != '"')
        column->has_number = true;
    else if (!column->first_text_line)
        column->first_text_line = line;
    return true;
}

/* A sum or a comparison would pass over the text without a word. */
static void warn_of_mixed_columns(const struct sheet *sheet) {
    for (size_t i = 0; i < sheet->column_count; i++) {
        const struct column *column = &sheet->columns[i];
        if (!column->has_number || !column->first_text_line) continue;
        fprintf(stderr,
                "%szcache: the column \"%s\" has numbers, but also text, first on line %" PRIu64
                "; correct that, or keep it all as text with --text\n",
                isatty(STDERR_FILENO) ? CLEAR_LINE : "", text_excerpt(name_of(sheet, i)).text,
                column->first_text_line);
    }
}

static bool add_member(struct sheet *sheet, struct column *column, struct slice cell,
                       uint64_t line) {
    struct buffer *document = &sheet->document;
    if (column->is_unnamed && cell.length == 0) return true;
    buffer_append(document, document->length ? SLICE(",") : SLICE("{"));
    buffer_append(document, buffer_slice(&column->member));
    if (cell.length == 0)
        buffer_append(document, SLICE("null"));
    else if (column->is_text)
        csv_append_text(document, cell);
    else
        return add_value(sheet, column, cell, line);
    return true;
}

/* As in a long report, or in files that were joined. */
static bool repeats_header(const struct sheet *sheet, const struct csv_rows *rows) {
    struct columns_reader cells = columns_read(&rows->cells);
    for (size_t i = 0; i < sheet->column_count; i++) {
        struct slice cell = text_trim(columns_take_bytes(&cells));
        if (slice_starts_with(cell, SLICE("\ufeff"))) cell = slice_after(cell, 3);
        if (!slice_equals(cell, sheet->columns[i].is_unnamed ? SLICE("") : name_of(sheet, i)))
            return false;
    }
    return sheet->column_count > 1;
}

/* A note below the table, or a title that was taken for the header, would load as nonsense. */
static bool check_lone_cell(const struct sheet *sheet, const struct csv_rows *rows) {
    struct slice cell = buffer_slice(&rows->cells.bytes);
    if (sheet->column_count > 1)
        return load_reject(sheet->load, rows->line,
                           "\"%s\" is a single cell, but the header has %zu; remove the line if it "
                           "is a note",
                           text_excerpt(cell).text, sheet->column_count);
    if (sheet->load->options[OPTION_DELIMITER].given ||
        (!memchr(cell.bytes, ';', cell.length) && !memchr(cell.bytes, '\t', cell.length)))
        return true;
    return load_reject(sheet->load, rows->line,
                       "\"%s\" looks like several cells, but the header has one; remove a title "
                       "that is just the key field's name, or give --delimiter",
                       text_excerpt(cell).text);
}

static bool take_row(struct sheet *sheet, const struct csv_rows *rows) {
    size_t width = width_of(rows);
    if (width > sheet->column_count)
        return load_reject(sheet->load, rows->line,
                           "the row has %zu cells, but the header has %zu; put quotes around a "
                           "cell that holds the delimiter",
                           width, sheet->column_count);
    if (width == 0 || repeats_header(sheet, rows)) return true;
    if (columns_number_count(&rows->cells) == 1 && !check_lone_cell(sheet, rows)) return false;

    sheet->document.length = 0;
    struct slice key = {0};
    struct columns_reader cells = columns_read(&rows->cells);
    for (size_t i = 0; i < sheet->column_count; i++) {
        struct slice cell = columns_take_bytes(&cells); /* empty past the end of a short row */
        if (i == sheet->key_column) key = cell;
        if (!add_member(sheet, &sheet->columns[i], cell, rows->line))
            return reject_number(sheet, i, cell, rows->line);
    }
    buffer_append(&sheet->document, SLICE("}"));
    return load_store_document(sheet->load, rows->line, key, buffer_slice(&sheet->document));
}

static bool feed(struct sheet *sheet, struct csv_rows *rows, struct slice piece) {
    enum csv_outcome outcome = csv_rows_feed(rows, piece, sheet->load->source.line);
    if (outcome == CSV_TOO_LARGE) return load_reject_size(sheet->load, rows->line);
    if (outcome == CSV_BAD_QUOTE)
        return load_reject(sheet->load, rows->line,
                           "a quoted cell is not closed properly; end it with a quote, and write "
                           "each quote inside it twice");
    return outcome == CSV_NO_ROW || take_row(sheet, rows);
}

void load_csv(struct load *load, struct slice piece) {
    struct csv_rows rows;
    if (!csv_find_header(load, piece, &rows)) return;
    struct sheet sheet = {load,
                          .dialect = {rows.delimiter, (char)load->options[OPTION_DECIMAL].number}};
    bool going = read_header(&sheet, &rows);
    while (going && source_next(&load->source, &piece)) going = feed(&sheet, &rows, piece);
    if (going && !load->source.complaint[0]) feed(&sheet, &rows, SLICE(""));
    warn_of_mixed_columns(&sheet);

    for (size_t i = 0; i < sheet.column_count; i++) {
        buffer_free(&sheet.columns[i].name);
        buffer_free(&sheet.columns[i].member);
    }
    free(sheet.columns);
    buffer_free(&sheet.document);
    csv_rows_close(&rows);
}
