#include "proto/json/records.h"

#include <stdio.h>
#include <stdlib.h>
#include <yajl/yajl_parse.h>

struct json_records {
    yajl_handle parser;
    json_record_function *take;
    void *context;
    size_t max_record_bytes;
    enum json_records_status status;
    char complaint[160];

    struct slice piece;
    size_t copied; /* of the piece */
    uint64_t line, record_line;
    bool in_list;
    size_t depth;       /* 1 among a record's own fields */
    size_t nested_from; /* where in `text` the field's object or array starts */

    struct buffer text;
    struct buffer fields; /* struct json_record_field; until the record ends, only with lengths */
    struct buffer field_bytes;
};

static bool stop(struct json_records *records, enum json_records_status status) {
    records->status = status;
    return false;
}

static void copy_text(struct json_records *records, size_t end) {
    buffer_append(&records->text,
                  (struct slice){records->piece.bytes + records->copied, end - records->copied});
    records->copied = end;
}

static void copy_parsed_text(struct json_records *records) {
    copy_text(records, yajl_get_bytes_consumed(records->parser));
}

static int on_name(void *context, const unsigned char *name, size_t length) {
    struct json_records *records = context;
    if (records->depth != 1) return true;
    struct json_record_field *field = buffer_extend(&records->fields, sizeof *field);
    *field = (struct json_record_field){.name.length = length};
    buffer_append(&records->field_bytes, (struct slice){(const char *)name, length});
    return true;
}

static int take_value(struct json_records *records, enum json_record_field_kind kind,
                      struct slice text) {
    if (records->depth == 0) return stop(records, JSON_RECORDS_NOT_OBJECT);
    if (records->depth > 1) return true;
    struct json_record_field *field =
        (struct json_record_field *)(records->fields.bytes + records->fields.length) - 1;
    field->kind = kind;
    field->text.length = text.length;
    buffer_append(&records->field_bytes, text);
    return true;
}

static int on_null(void *context) {
    return take_value(context, JSON_FIELD_NULL, SLICE("null"));
}

static int on_boolean(void *context, int truth) {
    return take_value(context, JSON_FIELD_OTHER, truth ? SLICE("true") : SLICE("false"));
}

static int on_number(void *context, const char *digits, size_t length) {
    return take_value(context, JSON_FIELD_NUMBER, (struct slice){digits, length});
}

static int on_string(void *context, const unsigned char *text, size_t length) {
    return take_value(context, JSON_FIELD_STRING, (struct slice){(const char *)text, length});
}

static void remove_white_space(struct buffer *text) {
    size_t kept = 0;
    bool in_string = false, escaped = false;
    for (size_t i = 0; i < text->length; i++) {
        char byte = text->bytes[i];
        if (in_string || (unsigned char)byte > ' ') text->bytes[kept++] = byte;
        if (byte == '"' && !escaped) in_string = !in_string;
        escaped = byte == '\\' && !escaped;
    }
    text->length = kept;
}

static int end_record(struct json_records *records) {
    copy_parsed_text(records);
    if (records->line != records->record_line) remove_white_space(&records->text);

    struct json_record_field *fields = (struct json_record_field *)records->fields.bytes;
    size_t count = records->fields.length / sizeof *fields;
    const char *at = records->field_bytes.bytes;
    for (size_t i = 0; i < count; i++) {
        fields[i].name.bytes = at;
        fields[i].text.bytes = at + fields[i].name.length;
        at += fields[i].name.length + fields[i].text.length;
    }
    struct json_record record = {records->record_line, buffer_slice(&records->text), fields, count};
    return records->take(records->context, &record) || stop(records, JSON_RECORDS_STOPPED);
}

static int descend(struct json_records *records) {
    if (++records->depth != 2) return true;
    copy_parsed_text(records);
    records->nested_from = records->text.length - 1;
    return true;
}

static int on_object(void *context) {
    struct json_records *records = context;
    if (records->depth == 0) {
        records->record_line = records->line;
        records->copied = yajl_get_bytes_consumed(records->parser) - 1;
        records->text.length = records->fields.length = records->field_bytes.length = 0;
    }
    return descend(records);
}

static int on_array(void *context) {
    struct json_records *records = context;
    if (records->depth) return descend(records);
    if (records->in_list) return stop(records, JSON_RECORDS_NOT_OBJECT);
    records->in_list = true;
    return true;
}

static int on_end(void *context) {
    struct json_records *records = context;
    if (records->depth == 0) {
        records->in_list = false;
        return true;
    }
    if (--records->depth == 0) return end_record(records);
    if (records->depth > 1) return true;
    copy_parsed_text(records);
    return take_value(records, JSON_FIELD_OTHER,
                      slice_after(buffer_slice(&records->text), records->nested_from));
}

struct json_records *json_records_new(size_t max_record_bytes, json_record_function *take,
                                      void *context) {
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_name,
        .yajl_end_map = on_end,
        .yajl_start_array = on_array,
        .yajl_end_array = on_end,
    };
    struct json_records *records = must_allocate(sizeof *records);
    *records = (struct json_records){yajl_alloc(&callbacks, NULL, records), take, context,
                                     .max_record_bytes = max_record_bytes};
    if (!records->parser) out_of_memory(KIB);
    yajl_config(records->parser, yajl_allow_multiple_values, 1);
    yajl_config(records->parser, yajl_dont_validate_strings, 1);
    buffer_reserve(&records->field_bytes, KIB);
    return records;
}

void json_records_free(struct json_records *records) {
    yajl_free(records->parser);
    buffer_free(&records->text);
    buffer_free(&records->fields);
    buffer_free(&records->field_bytes);
    free(records);
}

static enum json_records_status malformed(struct json_records *records, const char *complaint) {
    const char *colon = strstr(complaint, "error: ");
    if (colon) complaint = colon + strlen("error: ");
    size_t length = strcspn(complaint, "\n");
    if (length && complaint[length - 1] == '.') length--;
    snprintf(records->complaint, sizeof records->complaint, "%.*s", (int)length, complaint);
    return JSON_RECORDS_MALFORMED;
}

enum json_records_status json_records_feed(struct json_records *records, struct slice piece,
                                           uint64_t line) {
    records->piece = piece;
    records->copied = 0;
    records->line = line;
    yajl_status parsed =
        yajl_parse(records->parser, (const unsigned char *)piece.bytes, piece.length);
    if (records->status != JSON_RECORDS_OK) return records->status;
    if (parsed != yajl_status_ok) {
        unsigned char *error = yajl_get_error(records->parser, 0, NULL, 0);
        malformed(records, error ? (const char *)error : "");
        yajl_free_error(records->parser, error);
        return JSON_RECORDS_MALFORMED;
    }
    if (records->depth == 0) return JSON_RECORDS_OK;
    copy_text(records, piece.length);
    return records->text.length > records->max_record_bytes ? JSON_RECORDS_TOO_LARGE
                                                            : JSON_RECORDS_OK;
}

enum json_records_status json_records_finish(struct json_records *records) {
    if (records->depth) return malformed(records, "the text ends inside this record");
    if (records->in_list) return malformed(records, "the text ends before the array's ]");
    return json_records_feed(records, SLICE("\n"), records->line); /* ends any stray word */
}

uint64_t json_records_line(const struct json_records *records) {
    return records->depth ? records->record_line : records->line;
}

const char *json_records_complaint(const struct json_records *records) {
    return records->complaint;
}
