#include "proto/json/outline.h"

#include <yajl/yajl_parse.h>

#include "proto/base/memory.h"

struct outliner {
    yajl_handle parser;
    const char *json, *passed; /* up to the end of the latest token */
    struct buffer *room;
    size_t depth, count;
    size_t open_parts[JSON_OUTLINE_DEPTH + 1];
};

/* The parser tells only where a token ends. Before it there may be separators and white space. */
static struct slice take_token(struct outliner *outliner) {
    const char *start = outliner->passed;
    outliner->passed = outliner->json + yajl_get_bytes_consumed(outliner->parser);
    while (*start == ',' || *start == ':' || *start <= ' ') start++;
    return (struct slice){start, (size_t)(outliner->passed - start)};
}

static int on_token(void *context) {
    struct outliner *outliner = context;
    if (outliner->depth > JSON_OUTLINE_DEPTH) return true;
    struct json_part *part = (struct json_part *)buffer_extend(outliner->room, sizeof *part);
    *part = (struct json_part){.text = take_token(outliner)};
    outliner->count++;
    return true;
}

static int on_boolean(void *outliner, int truth) {
    (void)truth;
    return on_token(outliner);
}

static int on_number(void *outliner, const char *digits, size_t length) {
    (void)digits, (void)length;
    return on_token(outliner);
}

static int on_string(void *outliner, const unsigned char *bytes, size_t length) {
    (void)bytes, (void)length;
    return on_token(outliner);
}

static int on_begin(void *context) {
    struct outliner *outliner = context;
    if (outliner->depth <= JSON_OUTLINE_DEPTH)
        outliner->open_parts[outliner->depth] = outliner->count;
    on_token(outliner);
    outliner->depth++;
    return true;
}

static int on_end(void *context) {
    struct outliner *outliner = context;
    if (--outliner->depth > JSON_OUTLINE_DEPTH) return true;
    size_t index = outliner->open_parts[outliner->depth];
    struct json_part *part = (struct json_part *)outliner->room->bytes + index;
    take_token(outliner);
    part->text.length = (size_t)(outliner->passed - part->text.bytes);
    part->inner_count = outliner->count - index - 1;
    return true;
}

const struct json_part *json_outline(struct slice json, struct buffer *room) {
    static const yajl_callbacks callbacks = {
        .yajl_null = on_token,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_begin,
        .yajl_map_key = on_string,
        .yajl_end_map = on_end,
        .yajl_start_array = on_begin,
        .yajl_end_array = on_end,
    };
    room->length = 0;
    struct outliner outliner = {.json = json.bytes, .passed = json.bytes, .room = room};
    outliner.parser = yajl_alloc(&callbacks, NULL, &outliner);
    if (!outliner.parser) out_of_memory(KIB);
    yajl_config(outliner.parser, yajl_dont_validate_strings, 1);
    yajl_status status =
        yajl_parse(outliner.parser, (const unsigned char *)json.bytes, json.length);
    yajl_free(outliner.parser);

    const struct json_part *whole = (const struct json_part *)room->bytes;
    if (status != yajl_status_ok || outliner.depth || !outliner.count) return NULL;
    return whole->text.bytes[0] == '{' || whole->text.bytes[0] == '[' ? whole : NULL;
}
