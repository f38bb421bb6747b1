/* Reads the values at paths. */
#include <stdlib.h>

#include "proto/base/buffer.h"
#include "proto/json/json.h"
#include "server/query/hash_fields.h"
#include "server/query/path.h"
#include "server/store/cache.h"
#include "server/store/hash.h"

struct path_reader {
    struct json_scanner *scanner;
    struct slice document;
    struct value *values;
    uint32_t found; /* of two members with one name, the first counts */

    /* It moves as it grows, so texts have only their starts until the end. */
    struct buffer texts;
    size_t text_starts[JSON_MAX_PATHS];

    /* By depth. */
    struct container {
        uint32_t paths; /* that end at it */
        size_t offset;
    } open[JSON_MAX_DEPTH];
};

struct path_reader *path_reader_new(void) {
    struct path_reader *reader = must_allocate_zeroed(1, sizeof *reader);
    reader->scanner = json_scanner_new();
    return reader;
}

void path_reader_free(struct path_reader *reader) {
    if (!reader) return;
    json_scanner_free(reader->scanner);
    buffer_free(&reader->texts);
    free(reader);
}

static void set_values(struct path_reader *reader, uint32_t paths, struct value value) {
    for (; paths; paths &= paths - 1) reader->values[__builtin_ctz(paths)] = value;
}

/* The text has been written just past the end of `texts`. */
static void set_texts(struct path_reader *reader, uint32_t paths, enum value_kind kind,
                      size_t length) {
    set_values(reader, paths, (struct value){.kind = kind, .text.length = length});
    for (; paths; paths &= paths - 1)
        reader->text_starts[__builtin_ctz(paths)] = reader->texts.length;
    reader->texts.length += length;
}

static size_t copy_without_white_space(char *out, struct slice json) {
    size_t length = 0;
    bool is_in_string = false;
    for (size_t at = 0; at < json.length; at++) {
        char byte = json.bytes[at];
        if (is_in_string || (unsigned char)byte > ' ') out[length++] = byte;
        if (byte == '"') is_in_string = !is_in_string;
        if (byte == '\\') out[length++] = json.bytes[++at];
    }
    return length;
}

static void close_container(struct path_reader *reader, const struct json_field *end) {
    struct container container = reader->open[end->depth];
    if (!container.paths) return;
    struct slice json = {reader->document.bytes + container.offset,
                         end->offset + 1 - container.offset};
    size_t length = copy_without_white_space(buffer_reserve(&reader->texts, json.length), json);
    set_texts(reader, container.paths, VALUE_JSON, length);
}

static void visit(void *context, const struct json_field *field) {
    struct path_reader *reader = context;
    uint32_t paths = field->paths & ~reader->found;
    reader->found |= paths;
    switch (field->kind) {
    case JSON_NULL:
        break;
    case JSON_BOOLEAN:
        set_values(reader, paths, (struct value){VALUE_BOOLEAN, .integer = field->boolean});
        break;
    case JSON_INTEGER:
        set_values(reader, paths, (struct value){VALUE_INTEGER, .integer = field->integer});
        break;
    case JSON_REAL:
        set_values(reader, paths, (struct value){VALUE_REAL, .real = field->real});
        break;
    case JSON_STRING:
        if (!paths) break;
        memcpy(buffer_reserve(&reader->texts, field->string.length), field->string.bytes,
               field->string.length);
        set_texts(reader, paths, VALUE_TEXT, field->string.length);
        break;
    case JSON_OBJECT:
    case JSON_ARRAY:
        reader->open[field->depth] = (struct container){paths, field->offset};
        break;
    case JSON_END:
        close_container(reader, field);
        break;
    }
}

static void set_null(struct value *values, size_t count) {
    for (size_t i = 0; i < count; i++) values[i] = (struct value){0};
}

static void place_texts(const struct path_reader *reader, struct value *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (kind_is_text(values[i].kind))
            values[i].text.bytes = reader->texts.bytes + reader->text_starts[i];
}

static bool read_json(struct path_reader *reader, struct slice document, bool is_known_valid,
                      const struct json_path *paths, size_t count, struct value *values) {
    reader->document = document;
    reader->values = values;
    reader->found = 0;
    buffer_clear(&reader->texts);
    set_null(values, count);

    struct json_selection selection = {paths, count, SIZE_MAX, visit, reader};
    if (json_scan_ends(reader->scanner, document, &selection, is_known_valid).verdict !=
        JSON_VALID) {
        set_null(values, count);
        return false;
    }
    place_texts(reader, values, count);
    return true;
}

bool path_read(struct path_reader *reader, struct slice document, const struct json_path *paths,
               size_t count, struct value *values) {
    return read_json(reader, document, false, paths, count, values);
}

/* A text is copied to the end of `texts`, since an index reads it after the hash has moved. */
static struct value read_in_hash(struct slice hash, struct json_path path, struct buffer *texts) {
    if (path.step_count == 0) {
        size_t start = texts->length;
        struct json_writer *json = json_writer_new(texts);
        hash_write_json(hash, json);
        json_writer_free(json);
        return (struct value){.kind = VALUE_JSON, .text.length = texts->length - start};
    }
    struct slice text;
    if (path.step_count > 1 || !path.steps->name.bytes || !hash_find(hash, path.steps->name, &text))
        return (struct value){0};
    struct value value = field_value(text);
    if (value.kind == VALUE_TEXT)
        memcpy(buffer_extend(texts, text.length), text.bytes, text.length);
    return value;
}

void path_read_hash(struct path_reader *reader, struct slice hash, const struct json_path *paths,
                    size_t count, struct value *values) {
    buffer_clear(&reader->texts);
    for (size_t i = 0; i < count; i++) {
        reader->text_starts[i] = reader->texts.length;
        values[i] = read_in_hash(hash, paths[i], &reader->texts);
    }
    place_texts(reader, values, count);
}

bool path_read_entry(struct path_reader *reader, const struct entry *entry,
                     const struct json_path *paths, size_t count, struct value *values) {
    struct slice value = entry_value(entry);
    bool is_known_json = entry_is_known_json(entry);
    if (entry_is_hash(entry)) {
        path_read_hash(reader, value, paths, count, values);
        return true;
    }
    if (is_known_json && count == 0) return true;
    if (!read_json(reader, value, is_known_json, paths, count, values)) return false;
    if (!is_known_json) entry_note_json(entry);
    return true;
}
