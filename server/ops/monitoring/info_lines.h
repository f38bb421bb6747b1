/* The `name:value` lines of INFO. There are too many for printf. */
#pragma once

#include "proto/base/buffer.h"
#include "proto/base/decimal.h"

static inline void info_put_text(struct buffer *text, const char *name, struct slice value) {
    buffer_append(text, slice_of(name));
    buffer_append(text, SLICE(":"));
    buffer_append(text, value);
    buffer_append(text, SLICE("\r\n"));
}

static inline void info_put_number(struct buffer *text, const char *name, uint64_t number) {
    char digits[MAX_DECIMAL_BYTES];
    info_put_text(text, name, decimal_spell_unsigned(digits, number));
}
