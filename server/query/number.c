#include "server/query/number.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/base/memory.h"
#include "proto/base/text.h"
#include "server/query/sql/lexer.h"

struct value number_of_text(struct slice text) {
    text = text_trim(text);
    size_t sign_length = slice_starts_with(text, SLICE("-")) || slice_starts_with(text, SLICE("+"));
    size_t length = sign_length + number_length(slice_after(text, sign_length));
    if (length == sign_length) return (struct value){.kind = VALUE_REAL, .real = 0};

    char room[NUMBER_TEXT_BYTES] = "", *end;
    char *digits = length < sizeof room ? room : must_allocate_zeroed(length + 1, 1);
    memcpy(digits, text.bytes, length);
    errno = 0;
    struct value number = {.kind = VALUE_INTEGER, .integer = strtoll(digits, &end, 10)};
    if (errno || end != digits + text.length)
        number = (struct value){.kind = VALUE_REAL, .real = strtod(digits, NULL)};
    if (digits != room) free(digits);
    return number;
}

struct slice text_of_value(const struct value *value, char room[NUMBER_TEXT_BYTES]) {
    if (kind_is_text(value->kind)) return value->text;
    if (kind_is_integer(value->kind)) {
        snprintf(room, NUMBER_TEXT_BYTES, "%" PRId64, value->integer);
        return slice_of(room);
    }
    snprintf(room, NUMBER_TEXT_BYTES, "%.15g", value->real);
    char *after_digits = room + strspn(room, "-0123456789");
    if (*after_digits == '\0' || *after_digits == 'e') { /* a real always has a point */
        memmove(after_digits + 2, after_digits, strlen(after_digits) + 1);
        after_digits[0] = '.';
        after_digits[1] = '0';
    }
    return slice_of(room);
}
