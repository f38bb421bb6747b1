#include "client/cli/query/page.h"

#include <ctype.h>
#include <stdlib.h>

#include "proto/base/text.h"
#include "proto/json/fields.h"

struct slice list_inside(struct slice json) {
    return json.length < 2 ? SLICE("") : text_trim((struct slice){json.bytes + 1, json.length - 2});
}

/* In an object, names and values are items in turn. */
bool list_take(struct slice *list, struct slice *item) {
    size_t at = 0, depth = 0;
    bool in_string = false, escaped = false;
    for (; at < list->length; at++) {
        char byte = list->bytes[at];
        if (byte == '"' && !escaped) in_string = !in_string;
        escaped = byte == '\\' && !escaped;
        if (in_string) continue;
        if (byte == '[' || byte == '{') depth++;
        if (byte == ']' || byte == '}') depth--;
        if (depth == 0 && (byte == ',' || byte == ':')) break;
    }
    *item = text_trim((struct slice){list->bytes, at});
    *list = slice_after(*list, MIN(at + 1, list->length));
    return item->length;
}

bool page_read(struct slice json, struct page *page) {
    *page = (struct page){0};
    struct slice members = list_inside(text_trim(json)), name, value;
    while (list_take(&members, &name) && list_take(&members, &value)) {
        if (slice_equals(name, SLICE("\"columns\""))) page->columns = list_inside(value);
        if (slice_equals(name, SLICE("\"rows\""))) page->rows = list_inside(value);
        if (slice_equals(name, SLICE("\"skipped\"")))
            page->skipped = strtoull(value.bytes, NULL, 10);
        if (slice_equals(name, SLICE("\"cursor\"")) && cell_kind(value) == CELL_STRING)
            page->cursor = value;
    }
    return page->columns.bytes && page->rows.bytes;
}

enum cell_kind cell_kind(struct slice cell) {
    if (cell.length == 0 || cell.bytes[0] == 'n') return CELL_NULL;
    if (cell.bytes[0] == '"') return CELL_STRING;
    return cell.bytes[0] == '-' || isdigit((unsigned char)cell.bytes[0]) ? CELL_NUMBER : CELL_OTHER;
}

static void keep_string(void *room, const struct json_field *field) {
    if (field->kind == JSON_STRING) buffer_append(room, field->string);
}

struct slice cell_text(struct slice cell, struct buffer *room) {
    if (cell_kind(cell) != CELL_STRING || cell.length < 2) return cell;
    if (!memchr(cell.bytes, '\\', cell.length))
        return (struct slice){cell.bytes + 1, cell.length - 2};

    struct json_selection whole = {&(struct json_path){0}, 1, SIZE_MAX, keep_string, room};
    struct json_scanner *scanner = json_scanner_new();
    room->length = 0;
    bool valid = json_scan(scanner, cell, &whole).verdict == JSON_VALID;
    json_scanner_free(scanner);
    return valid ? buffer_slice(room) : cell;
}
