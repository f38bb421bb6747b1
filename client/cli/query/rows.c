#include "client/cli/query/rows.h"

#include <csv.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/cli/print/output.h"
#include "client/cli/print/table.h"
#include "proto/base/text.h"

static struct slice between_brackets(const struct json_part *list) {
    return (struct slice){list->text.bytes + 1, list->text.length - 2};
}

static void add_json_page(struct rows *rows, const struct query_page *page) {
    struct cli *cli = rows->cli;
    if (!rows->started) {
        buffer_append(&cli->out, SLICE("{\"columns\":["));
        output_json_text(cli, between_brackets(page->columns));
        buffer_append(&cli->out, SLICE("],\"rows\":["));
    }
    if (rows->has_rows && page->rows->inner_count) buffer_append(&cli->out, SLICE(","));
    output_json_text(cli, between_brackets(page->rows));
}

static void finish_json(struct rows *rows, const char *error) {
    struct cli *cli = rows->cli;
    buffer_printf(&cli->out, "],\"skipped\":%" PRIu64, rows->skipped);
    if (error) {
        buffer_append(&cli->out, SLICE(",\"error\":"));
        json_text(cli->json, error);
    }
    buffer_append(&cli->out, SLICE("}"));
}

static bool looks_like_formula(struct slice text) {
    return text.length && text.bytes[0] && strchr("=+-@\t\r", text.bytes[0]);
}

static void add_csv_text(struct rows *rows, struct slice text) {
    struct buffer *guarded = &rows->guarded, *out = &rows->cli->out;
    guarded->length = 0;
    buffer_append(guarded, looks_like_formula(text) ? SLICE("'") : SLICE(""));
    if (rows->cli->to_terminal)
        text_append_escaped(guarded, text);
    else
        buffer_append(guarded, text);

    size_t most = 2 * guarded->length + 2;
    char *room = buffer_reserve(out, most);
    out->length += csv_write(room, most, guarded->length ? guarded->bytes : "", guarded->length);
}

static void add_csv_row(struct rows *rows, const struct json_part *cells) {
    struct buffer *out = &rows->cli->out;
    size_t start = out->length;
    JSON_PARTS_EACH (part, cells) {
        struct slice cell = part->text;
        if (cell_kind(cell) == CELL_NUMBER)
            buffer_append(out, cell);
        else if (cell_kind(cell) != CELL_NULL)
            add_csv_text(rows, cell_text(cell, &rows->decoded));
        if (json_part_next(cells, part)) buffer_append(out, SLICE(","));
    }
    if (out->length == start) add_csv_text(rows, SLICE("")); /* readers drop an empty line */
    buffer_append(out, SLICE("\n"));
}

static void add_csv_page(struct rows *rows, const struct query_page *page) {
    if (!rows->started) add_csv_row(rows, page->columns);
    JSON_PARTS_EACH (row, page->rows) add_csv_row(rows, row);
}

/* A column goes to the right unless it holds something other than numbers and NULLs. */
static void choose_alignments(struct rows *rows, const struct query_page *page) {
    struct buffer *alignments = &rows->alignments;
    JSON_PARTS_EACH (name, page->columns) buffer_append(alignments, SLICE("r"));
    *buffer_reserve(alignments, 1) = '\0';
    rows->widths = must_allocate_zeroed(alignments->length + 1, sizeof *rows->widths);

    JSON_PARTS_EACH (row, page->rows) {
        const struct json_part *cell = NULL;
        for (size_t i = 0; i < alignments->length && (cell = json_part_next(row, cell)); i++)
            if (cell_kind(cell->text) > CELL_NUMBER) alignments->bytes[i] = 'l';
    }
}

static void add_table_row(struct rows *rows, struct text_table *table,
                          const struct json_part *cells) {
    const struct json_part *part = json_part_next(cells, NULL);
    for (size_t i = 0; i < rows->alignments.length; i++) {
        struct slice cell = part ? part->text : SLICE("null");
        if (part) part = json_part_next(cells, part);
        table_add_bytes(table, cell_kind(cell) == CELL_NULL ? SLICE("NULL")
                                                            : cell_text(cell, &rows->decoded));
    }
}

static void add_table_page(struct rows *rows, const struct query_page *page) {
    if (!rows->started) choose_alignments(rows, page);
    struct text_table table = {.alignments = rows->alignments.bytes, .widths = rows->widths};
    if (!rows->started) add_table_row(rows, &table, page->columns);
    JSON_PARTS_EACH (row, page->rows) add_table_row(rows, &table, row);
    table_finish(&table, &rows->cli->out);
}

void rows_add_page(struct rows *rows, const struct query_page *page) {
    rows->skipped = page->skipped;
    if (page->rows->inner_count == 0 && page->cursor.length) return;
    if (rows->cli->json)
        add_json_page(rows, page);
    else if (rows->cli->options[OPTION_CSV].given)
        add_csv_page(rows, page);
    else
        add_table_page(rows, page);
    rows->started = true;
    rows->has_rows |= page->rows->inner_count > 0;
}

static void tell_of_skipped(const struct rows *rows) {
    struct cli *cli = rows->cli;
    char note[80];
    snprintf(note, sizeof note, "skipped %" PRIu64 " %s not JSON", rows->skipped,
             rows->skipped == 1 ? "value that is" : "values that are");
    if (cli->options[OPTION_CSV].given)
        fail(cli, EXIT_DONE, "%s", note);
    else
        buffer_printf(&cli->out, "(%s)\n", note);
}

void rows_finish(struct rows *rows, const char *error) {
    if (rows->started && rows->cli->json) finish_json(rows, error);
    if (rows->skipped && !rows->cli->json) tell_of_skipped(rows);
    buffer_free(&rows->alignments);
    buffer_free(&rows->decoded);
    buffer_free(&rows->guarded);
    free(rows->widths);
}
