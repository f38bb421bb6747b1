/* A value in a query. Values compare as they do in SQLite: null, then numbers, then texts by their
 * bytes. An integer and a real compare exactly, however large. */
#pragma once

#include <stdint.h>

#include "proto/base/slice.h"

enum value_kind {
    VALUE_NULL,
    VALUE_INTEGER,
    VALUE_BOOLEAN, /* the integer 1 or 0, except in output */
    VALUE_REAL,    /* never NaN */
    VALUE_TEXT,
    VALUE_JSON, /* an object or an array: a text with no white space, except in output */
};
enum { VALUE_KINDS = VALUE_JSON + 1 };

/* All zeros is null. It borrows its text. */
struct value {
    enum value_kind kind;
    union {
        int64_t integer;
        double real;
        struct slice text;
    };
};

static inline bool kind_is_integer(enum value_kind kind) {
    return kind == VALUE_INTEGER || kind == VALUE_BOOLEAN;
}

static inline bool kind_is_number(enum value_kind kind) {
    return kind_is_integer(kind) || kind == VALUE_REAL;
}

static inline bool kind_is_text(enum value_kind kind) {
    return kind >= VALUE_TEXT;
}

/* -1, 0 or 1. Two nulls are equal, as for grouping and sorting. */
int value_compare(const struct value *a, const struct value *b);

/* Equal values have equal hashes: 1, 1.0 and true have one. To hash several values together, give
 * each the hash of the last as its seed. */
uint64_t value_hash(const struct value *value, uint64_t seed);

struct json_writer;
void value_write_json(const struct value *value, struct json_writer *json);
