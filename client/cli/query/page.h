/* A page of a query's result, as slices of the JSON that the node wrote. Nothing is converted, so
 * numbers keep every digit, and a cell may be nested to any depth. */
#pragma once

#include <stdint.h>

#include "proto/base/buffer.h"

/* The lists are the insides of JSON arrays, for list_take. */
struct page {
    struct slice columns, rows;
    struct slice cursor; /* a JSON string; empty on the last page */
    uint64_t skipped;
};

/* A NUL follows `json`. Returns false unless it is a page. */
bool page_read(struct slice json, struct page *page);

/* Takes the list's next item. Returns false at its end. */
bool list_take(struct slice *list, struct slice *item);

/* What stands between the brackets of an array or an object. */
struct slice list_inside(struct slice json);

enum cell_kind { CELL_NULL, CELL_NUMBER, CELL_STRING, CELL_OTHER };
enum cell_kind cell_kind(struct slice cell);

/* A string decoded, perhaps into `room`; anything else as it is. */
struct slice cell_text(struct slice cell, struct buffer *room);
