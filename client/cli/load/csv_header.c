#include "client/cli/load/csv_header.h"

#include "proto/base/text.h"

enum { MAX_LINES_ABOVE = 100, MAX_READINGS = 4 };

/* The text is read with every likely delimiter at once, until one reading shows the key field. */
struct search {
    struct csv_rows readings[MAX_READINGS];
    size_t reading_count;

    /* The first of the widest rows, which is likely the header if none names the key field. */
    struct buffer widest_names;
    size_t widest;
    uint64_t widest_line;
};

static void close_readings(struct search *search) {
    while (search->reading_count) csv_rows_close(&search->readings[--search->reading_count]);
}

static void open_readings(struct search *search, struct slice delimiters) {
    close_readings(search);
    for (size_t i = 0; i < delimiters.length; i++)
        csv_rows_open(&search->readings[search->reading_count++], delimiters.bytes[i]);
}

/* The delimiter that Excel's line "sep=;" names, or nothing. */
static struct slice declared_delimiter(struct slice line) {
    if (slice_starts_with(line, SLICE("\""))) line = slice_after(line, 1);
    if (line.length < 5 || strncasecmp(line.bytes, "sep=", 4) != 0 ||
        strchr("\"\r\n", line.bytes[4]))
        return SLICE("");
    return (struct slice){line.bytes + 4, 1};
}

/* Returns how many cells are filled if one names the key field, or else 0. */
static size_t weigh_row(struct search *search, const struct csv_rows *rows, const char *key_field) {
    struct buffer names = {0};
    size_t width = 0;
    bool has_key = false;
    for (struct columns_reader cells = columns_read(&rows->cells); cells.number_count;) {
        struct slice cell = columns_take_bytes(&cells);
        if (cell.length == 0) continue;
        width++;
        has_key |= names_field(cell, key_field);
        list_field(&names, cell);
    }
    if (width > search->widest) {
        buffer_free(&search->widest_names);
        search->widest_names = names;
        search->widest = width;
        search->widest_line = rows->line;
    } else {
        buffer_free(&names);
    }
    return has_key ? width : 0;
}

/* Returns the reading in which this piece completes the widest header, or NULL. */
static struct csv_rows *feed(struct search *search, const struct load *load, struct slice piece) {
    struct csv_rows *best = NULL;
    size_t best_weight = 0;
    for (size_t i = 0; i < search->reading_count; i++) {
        struct csv_rows *rows = &search->readings[i];
        enum csv_outcome outcome = csv_rows_feed(rows, piece, load->source.line);
        size_t weight = outcome == CSV_ROW ? weigh_row(search, rows, load->key_field) : 0;
        if (weight > best_weight) {
            best = rows;
            best_weight = weight;
        }
        if (outcome == CSV_BAD_QUOTE || outcome == CSV_TOO_LARGE) { /* a title may hold anything */
            csv_rows_close(rows);
            csv_rows_open(rows, rows->delimiter);
        }
    }
    return best;
}

static struct csv_rows *find(struct search *search, struct load *load, struct slice piece) {
    const struct option_value *option = &load->options[OPTION_DELIMITER];
    char given = (char)option->number;
    struct slice delimiters = option->given ? (struct slice){&given, 1} : declared_delimiter(piece);
    open_readings(search, delimiters.length ? delimiters : SLICE(",;\t|"));

    uint64_t last_line = load->source.line + MAX_LINES_ABOVE;
    do {
        struct csv_rows *found = feed(search, load, piece);
        if (found || load->source.line > last_line) return found;
    } while (source_next(&load->source, &piece));
    return feed(search, load, SLICE(""));
}

bool csv_find_header(struct load *load, struct slice piece, struct csv_rows *rows) {
    struct search search = {.widest_line = load->source.line};
    struct csv_rows *found = find(&search, load, piece);
    if (found) {
        *rows = *found;
        *found = search.readings[--search.reading_count];
    } else {
        load_reject(load, search.widest_line,
                    "no CSV header has the key field \"%s\"; give --key one of the columns, which "
                    "seem to be %s",
                    text_excerpt(slice_of(load->key_field)).text,
                    search.widest ? search.widest_names.bytes : "none");
    }
    close_readings(&search);
    buffer_free(&search.widest_names);
    return found;
}
