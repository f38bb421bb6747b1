#include "client/cli/data/hash_json.h"

#include <stdlib.h>

#include "client/cli/load/load.h"
#include "proto/json/binary.h"

void json_hash(struct json_writer *json, const zc_result *hash) {
    struct slice *words = must_allocate_zeroed(hash->item_count + 1, sizeof *words);
    for (size_t i = 0; i < hash->item_count; i++) words[i] = slice_of_bytes(hash->items[i].bytes);
    binary_write_hash(json, words, hash->item_count);
    free(words);
}

static bool add_word(struct columns *words, const struct json_record_field *field) {
    struct buffer room = {0};
    zc_bytes bytes;
    bool is_read = load_read_bytes(field, &room, &bytes);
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

bool read_hash(struct slice json, struct columns *words) {
    struct json_records *records = json_records_new(
        json.length, slice_starts_with(json, SLICE("[")) ? take_pair : take_members, words);
    bool is_read = json_records_feed(records, json, 1) == JSON_RECORDS_OK &&
                   json_records_finish(records) == JSON_RECORDS_OK;
    json_records_free(records);
    return is_read && columns_number_count(words) > 0;
}
