#include "server/query/value.h"

#define XXH_INLINE_ALL
#include <math.h>
#include <xxhash.h>

#include "proto/json/binary.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static bool is_in_integer_range(double real) {
    return real >= -0x1p63 && real < 0x1p63;
}

/* Turning the integer into a real would round it. */
static int compare_integer_with_real(int64_t integer, double real) {
    if (!is_in_integer_range(real)) return real < 0 ? 1 : -1;
    int64_t whole = (int64_t)real;
    return integer != whole ? ORDER(integer, whole) : ORDER((double)whole, real);
}

static int compare_numbers(const struct value *a, const struct value *b) {
    if (a->kind != VALUE_REAL)
        return b->kind != VALUE_REAL ? ORDER(a->integer, b->integer)
                                     : compare_integer_with_real(a->integer, b->real);
    return b->kind == VALUE_REAL ? ORDER(a->real, b->real)
                                 : -compare_integer_with_real(b->integer, a->real);
}

static int compare_texts(struct slice a, struct slice b) {
    int order = slice_compare(a, b);
    return ORDER(order, 0);
}

int value_compare(const struct value *a, const struct value *b) {
    if (kind_is_number(a->kind) && kind_is_number(b->kind)) return compare_numbers(a, b);
    if (kind_is_text(a->kind) && kind_is_text(b->kind)) return compare_texts(a->text, b->text);
    return ORDER(a->kind, b->kind);
}

uint64_t value_hash(const struct value *value, uint64_t seed) {
    if (value->kind == VALUE_NULL) return XXH3_64bits_withSeed("", 0, ~seed);
    if (kind_is_text(value->kind))
        return XXH3_64bits_withSeed(value->text.bytes, value->text.length, seed);
    int64_t bits = value->integer;
    if (value->kind == VALUE_REAL && is_in_integer_range(value->real) &&
        (double)(int64_t)value->real == value->real)
        bits = (int64_t)value->real;
    return XXH3_64bits_withSeed(&bits, sizeof bits, seed);
}

void value_write_json(const struct value *value, struct json_writer *json) {
    switch (value->kind) {
    case VALUE_NULL:
        json_null(json);
        break;
    case VALUE_INTEGER:
        json_integer(json, value->integer);
        break;
    case VALUE_BOOLEAN:
        json_bool(json, value->integer);
        break;
    case VALUE_REAL:
        if (isinf(value->real)) /* as SQLite spells it, and as parsers read it back */
            json_verbatim(json, value->real > 0 ? SLICE("9e999") : SLICE("-9e999"));
        else
            json_double(json, value->real);
        break;
    case VALUE_TEXT:
        binary_write(json, value->text);
        break;
    case VALUE_JSON:
        json_verbatim(json, value->text);
        break;
    }
}
