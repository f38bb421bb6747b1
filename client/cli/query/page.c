#include "client/cli/query/page.h"

#include <ctype.h>

#include "proto/base/decimal.h"
#include "proto/json/fields.h"

bool page_read(struct slice json, struct buffer *room, struct query_page *page) {
    *page = (struct query_page){0};
    const struct json_part *whole = json_outline(json, room), *value = NULL;
    if (!whole || whole->text.bytes[0] != '{') return false;
    for (const struct json_part *name; (name = json_part_next(whole, value));) {
        value = json_part_next(whole, name);
        bool is_list = value->text.bytes[0] == '[';
        if (slice_equals(name->text, SLICE("\"columns\"")) && is_list) page->columns = value;
        if (slice_equals(name->text, SLICE("\"rows\"")) && is_list) page->rows = value;
        if (slice_equals(name->text, SLICE("\"skipped\"")))
            decimal_parse_digits(value->text, &page->skipped);
        if (slice_equals(name->text, SLICE("\"cursor\"")) && cell_kind(value->text) == CELL_STRING)
            page->cursor = value->text;
    }
    return page->columns && page->rows;
}

enum cell_kind cell_kind(struct slice cell) {
    if (cell.bytes[0] == 'n') return CELL_NULL;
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
