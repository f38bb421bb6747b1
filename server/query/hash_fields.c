#include "server/query/hash_fields.h"

#include <ctype.h>
#include <math.h>

#include "proto/base/text.h"
#include "proto/json/binary.h"
#include "server/query/number.h"
#include "server/store/hash.h"

enum { LONGEST_NUMBER = 64 };

static bool take_one_of(struct slice *rest, char first, char second) {
    if (rest->length == 0 || (rest->bytes[0] != first && rest->bytes[0] != second)) return false;
    *rest = slice_after(*rest, 1);
    return true;
}

static size_t take_digits(struct slice *rest) {
    size_t count = 0;
    while (count < rest->length && isdigit((unsigned char)rest->bytes[count])) count++;
    *rest = slice_after(*rest, count);
    return count;
}

/* JSON's numbers, except 12e3: with no point and no sign, that is likelier a hexadecimal id. */
static enum value_kind kind_by_spelling(struct slice rest) {
    take_one_of(&rest, '-', '-');
    if (!take_one_of(&rest, '0', '0') && !take_digits(&rest)) return VALUE_TEXT;
    if (rest.length == 0) return VALUE_INTEGER;
    bool has_point = take_one_of(&rest, '.', '.');
    if (has_point && !take_digits(&rest)) return VALUE_TEXT;
    if (take_one_of(&rest, 'e', 'E')) {
        bool has_sign = take_one_of(&rest, '+', '-');
        if (!take_digits(&rest) || !(has_point || has_sign)) return VALUE_TEXT;
    }
    return rest.length ? VALUE_TEXT : VALUE_REAL;
}

struct value field_value(struct slice text) {
    enum value_kind kind = text.length > LONGEST_NUMBER ? VALUE_TEXT : kind_by_spelling(text);
    if (kind != VALUE_TEXT) {
        /* Rounding a whole number that is too long would make different ids equal. */
        struct value number = number_of_text(text);
        if (number.kind == kind && (kind == VALUE_INTEGER || isfinite(number.real))) return number;
    }
    return (struct value){.kind = VALUE_TEXT, .text = text};
}

static void write_value(struct json_writer *json, struct slice text,
                        void (*write_text)(struct json_writer *, struct slice)) {
    (field_value(text).kind == VALUE_TEXT ? write_text : json_verbatim)(json, text);
}

void field_write_json(struct pair field, struct json_writer *json) {
    json_string(json, field.field);
    write_value(json, field.value, json_string);
}

static bool names_are_text(struct slice hash) {
    struct pair pair;
    for (size_t place = 0; hash_next(hash, &place, &pair);)
        if (text_utf8_length(pair.field) != pair.field.length) return false;
    return true;
}

void hash_write_json(struct slice hash, struct json_writer *json) {
    struct pair pair;
    if (names_are_text(hash)) {
        json_begin_object(json);
        for (size_t place = 0; hash_next(hash, &place, &pair);) {
            json_string(json, pair.field);
            write_value(json, pair.value, binary_write);
        }
        json_end_object(json);
        return;
    }
    json_begin_array(json);
    for (size_t place = 0; hash_next(hash, &place, &pair);) {
        json_begin_object(json);
        binary_write(json_key(json, "field"), pair.field);
        write_value(json_key(json, "value"), pair.value, binary_write);
        json_end_object(json);
    }
    json_end_array(json);
}
