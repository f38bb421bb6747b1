/* Loading JSON: users' documents, or the lines that dump.c writes. */
#include <inttypes.h>

#include "client/cli/load/load.h"
#include "proto/base/bounds.h"
#include "proto/base/columns.h"
#include "proto/base/decimal.h"
#include "proto/base/text.h"
#include "proto/json/binary.h"

/* In a dump, a control character takes six bytes. */
#define MAX_DUMP_LINE_BYTES (6 * (MAX_KEY_BYTES + MAX_VALUE_BYTES) + KIB)

static bool reject_fields(struct load *load, const struct json_record *record) {
    struct buffer list = {0};
    for (size_t i = 0; i < record->field_count; i++) list_field(&list, record->fields[i].name);
    const char *names = list.bytes ? list.bytes : "none";
    if (load->key_field)
        load_reject(load, record->line, "the record has no key field \"%s\"; its fields are %s",
                    text_excerpt(slice_of(load->key_field)).text, names);
    else
        load_reject(load, record->line,
                    "this is not a line of a dump; to load documents, name their key with --key "
                    "FIELD. Its fields are %s",
                    names);
    buffer_free(&list);
    return false;
}

/* Returns how many fields have that name, and sets `found` to the last. */
static size_t find_field(const struct json_record *record, const char *name, bool exactly,
                         const struct json_record_field **found) {
    size_t count = 0;
    struct slice exact = slice_of(name);
    for (size_t i = 0; i < record->field_count; i++) {
        const struct json_record_field *field = &record->fields[i];
        if (exactly ? !slice_equals(field->name, exact) : !names_field(field->name, name)) continue;
        *found = field;
        count++;
    }
    return count;
}

static bool take_document(void *context, const struct json_record *record) {
    struct load *load = context;
    const struct json_record_field *key = NULL;
    size_t count = find_field(record, load->key_field, true, &key);
    if (count == 0) count = find_field(record, load->key_field, false, &key);
    if (!key) return reject_fields(load, record);
    if (count > 1)
        return load_reject(load, record->line, "the record has the key field \"%s\" twice",
                           text_excerpt(key->name).text);
    if (key->kind != JSON_FIELD_STRING && key->kind != JSON_FIELD_NUMBER)
        return load_reject(load, record->line, "the key field \"%s\" is %s, not text or a number",
                           text_excerpt(key->name).text, text_excerpt(key->text).text);
    return load_store_document(load, record->line, key->text, record->text);
}

/* Reads what json_bytes wrote. The bytes may lie in `room`. */
static bool read_bytes(const struct json_record_field *field, struct buffer *room,
                       zc_bytes *bytes) {
    *bytes = (zc_bytes){field->text.bytes, field->text.length};
    if (field->kind == JSON_FIELD_STRING) return true;
    struct json_value *object = json_parse(field->text);
    const char *encoded = json_as_text(json_member(object, "base64"));
    bool decoded = encoded && binary_decode(slice_of(encoded), room);
    json_free(object);
    *bytes = (zc_bytes){room->bytes, room->length};
    return decoded;
}

static bool read_number(const struct json_record_field *field, uint64_t most, uint64_t *number) {
    return field->kind == JSON_FIELD_NUMBER && decimal_parse_digits(field->text, number) &&
           *number <= most;
}

static bool add_word(struct columns *words, const struct json_record_field *field) {
    struct buffer room = {0};
    zc_bytes bytes;
    bool is_read = read_bytes(field, &room, &bytes);
    if (is_read) columns_put_bytes(words, slice_of_bytes(bytes));
    buffer_free(&room);
    return is_read;
}

static bool take_members(void *words, const struct json_record *record) {
    for (size_t i = 0; i < record->field_count; i++) {
        columns_put_bytes(words, record->fields[i].name);
        if (!add_word(words, &record->fields[i])) return false;
    }
    return true;
}

static bool take_pair(void *words, const struct json_record *record) {
    if (record->field_count != 2) return false;
    size_t first = slice_equals(record->fields[0].name, SLICE("value"));
    const struct json_record_field *name = &record->fields[first],
                                   *value = &record->fields[1 - first];
    return slice_equals(name->name, SLICE("field")) && slice_equals(value->name, SLICE("value")) &&
           add_word(words, name) && add_word(words, value);
}

/* Appends fields and their values in turn. False unless `json` is a hash with at least one. */
static bool read_hash(struct slice json, struct columns *words) {
    struct json_records *records = json_records_new(
        json.length, slice_starts_with(json, SLICE("[")) ? take_pair : take_members, words);
    bool is_read = json_records_feed(records, json, 1) == JSON_RECORDS_OK &&
                   json_records_finish(records) == JSON_RECORDS_OK;
    json_records_free(records);
    return is_read && columns_number_count(words) > 0;
}

enum { KEY, VALUE, EXPIRY, GENERATION, DUMP_FIELDS };

struct entry_room {
    struct buffer key, value;
    struct columns fields;
};

static bool read_words(const struct json_record_field *hash, struct entry_room *room, zc_op *op) {
    if (hash->kind != JSON_FIELD_OTHER || !read_hash(hash->text, &room->fields)) return false;
    struct columns_reader fields = columns_read(&room->fields);
    op->word_count = fields.number_count;
    zc_bytes *words = (zc_bytes *)buffer_extend(&room->value, op->word_count * sizeof *words);
    for (size_t i = 0; i < op->word_count; i++) {
        struct slice word = columns_take_bytes(&fields);
        words[i] = (zc_bytes){word.bytes, word.length};
    }
    op->words = words;
    return true;
}

/* Returns what is wrong, or NULL. */
static const char *read_entry(const struct json_record_field *const *fields,
                              struct entry_room *room, zc_op *op) {
    uint64_t generation;
    if (op->kind == ZC_RESTORE_HASH && !read_words(fields[VALUE], room, op))
        return "a dump's fields are an object, or a list of {\"field\", \"value\"}, with at least "
               "one field; each name and value is text or {\"base64\": \"...\"}";
    if (!read_bytes(fields[KEY], &room->key, &op->key) ||
        (op->kind == ZC_RESTORE && !read_bytes(fields[VALUE], &room->value, &op->value)))
        return "a dump's key and value are each text or {\"base64\": \"...\"}";
    if (fields[EXPIRY]->kind != JSON_FIELD_NULL &&
        !(read_number(fields[EXPIRY], INT64_MAX, &op->expires_unix_ms) && op->expires_unix_ms))
        return "a dump's expires_unix_ms is a whole number above 0, or null";
    if (!read_number(fields[GENERATION], 2, &generation)) return "a dump's generation is 0, 1 or 2";
    op->generation = (unsigned)generation;
    return NULL;
}

static bool take_entry(void *context, const struct json_record *record) {
    struct load *load = context;
    const struct json_record_field *fields[DUMP_FIELDS] = {0};
    bool is_hash = find_field(record, "fields", true, &fields[VALUE]);
    const char *names[] = {"key", is_hash ? "fields" : "value", "expires_unix_ms", "generation"};
    for (size_t i = 0; i < DUMP_FIELDS; i++) {
        find_field(record, names[i], true, &fields[i]);
        if (!fields[i] || record->field_count != DUMP_FIELDS) return reject_fields(load, record);
    }
    struct entry_room room = {0};
    zc_op op = {.kind = is_hash ? ZC_RESTORE_HASH : ZC_RESTORE};
    const char *fault = read_entry(fields, &room, &op);
    bool taken =
        fault ? load_reject(load, record->line, "%s", fault) : load_store(load, record->line, &op);
    buffer_free(&room.key);
    buffer_free(&room.value);
    columns_free(&room.fields);
    return taken;
}

static void explain(struct load *load, const struct json_records *records,
                    enum json_records_status status) {
    uint64_t line = json_records_line(records);
    if (status == JSON_RECORDS_TOO_LARGE)
        load_reject_size(load, line);
    else if (status == JSON_RECORDS_NOT_OBJECT)
        load_reject(load, line, "a record must be a JSON object, such as {\"id\": 1}");
    else if (status == JSON_RECORDS_MALFORMED && line == load->source.line)
        load_reject(load, line, "this is not valid JSON: %s", json_records_complaint(records));
    else if (status == JSON_RECORDS_MALFORMED)
        load_reject(load, line,
                    "the record that starts here is not valid JSON at line %" PRIu64 ": %s",
                    load->source.line, json_records_complaint(records));
}

void load_json(struct load *load, struct slice piece) {
    struct json_records *records = load->key_field
                                       ? json_records_new(MAX_VALUE_BYTES, take_document, load)
                                       : json_records_new(MAX_DUMP_LINE_BYTES, take_entry, load);
    enum json_records_status status;
    do status = json_records_feed(records, piece, load->source.line);
    while (status == JSON_RECORDS_OK && source_next(&load->source, &piece));
    if (status == JSON_RECORDS_OK) status = json_records_finish(records);
    explain(load, records, status);
    json_records_free(records);
}
