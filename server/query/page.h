/* One reply to a query, as JSON:
 *
 *     {"columns": [...], "rows": [[...], ...], "skipped": N, "more": false}
 *
 * `skipped` is the total so far. With "more": true there is a "cursor" too. */
#pragma once

#include "proto/base/buffer.h"
#include "server/query/value.h"

#define FULL_PAGE_BYTES (256 * KIB)

/* Starts zeroed, and must not move. */
struct result_page {
    struct buffer text;
    struct json_writer *json; /* NULL unless the page is being written */
    size_t column_count;
};

/* Forgets what the page held. */
void page_begin(struct result_page *page, const struct slice *column_names, size_t column_count);
void page_add_row(struct result_page *page, const struct value *values);
/* `cursor` is NULL on the last page. The text lasts until the page is begun again or freed. */
struct slice page_end(struct result_page *page, uint64_t skipped, const char *cursor);
void page_free(struct result_page *page);

static inline struct value text_cell(const char *text) {
    return (struct value){.kind = VALUE_TEXT, .text = slice_of(text)};
}

static inline struct value count_cell(uint64_t count) {
    return (struct value){.kind = VALUE_INTEGER, .integer = (int64_t)count};
}
