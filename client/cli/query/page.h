/* A page of a query's result, as slices of the JSON that the node wrote. */
#pragma once

#include <stdint.h>

#include "proto/json/outline.h"

struct query_page {
    const struct json_part *columns, *rows;
    struct slice cursor; /* a JSON string; empty on the last page */
    uint64_t skipped;
};

/* The page borrows `json` and `room`. Returns false unless it is a page. */
bool page_read(struct slice json, struct buffer *room, struct query_page *page);

enum cell_kind { CELL_NULL, CELL_NUMBER, CELL_STRING, CELL_OTHER };
enum cell_kind cell_kind(struct slice cell);

/* A string decoded, perhaps into `room`; anything else as it is. */
struct slice cell_text(struct slice cell, struct buffer *room);
