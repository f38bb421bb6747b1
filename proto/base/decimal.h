/* Integers as Redis spells them: no plus sign, no leading zero, no space. */
#pragma once

#include <stdint.h>

#include "proto/base/slice.h"

enum { MAX_DECIMAL_BYTES = 20 };

/* Digits alone, leading zeros allowed. False if there are none, or the number is too large. */
static inline bool decimal_parse_digits(struct slice text, uint64_t *number) {
    uint64_t sum = 0;
    for (size_t i = 0; i < text.length; i++) {
        unsigned digit = (unsigned)(text.bytes[i] - '0');
        if (digit > 9 || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, digit, &sum))
            return false;
    }
    *number = sum;
    return text.length > 0;
}

/* Accepts exactly what decimal_write can write. */
static inline bool decimal_parse(struct slice text, int64_t *number) {
    bool negative = text.length > 0 && text.bytes[0] == '-';
    struct slice digits = slice_after(text, negative);
    if (text.length > 1 && digits.bytes[0] == '0') return false;
    uint64_t magnitude;
    if (!decimal_parse_digits(digits, &magnitude) || magnitude > (uint64_t)INT64_MAX + negative)
        return false;
    *number = (int64_t)(negative ? -magnitude : magnitude);
    return true;
}

/* These write at most MAX_DECIMAL_BYTES, with no NUL, and return where they stopped. */
static inline char *decimal_write_unsigned(char *at, uint64_t number) {
    if (number < 100) { /* most lengths and counts */
        unsigned tens = (unsigned)number / 10;
        *at = (char)('0' + tens);
        at += tens > 0;
        *at = (char)('0' + number - 10 * tens);
        return at + 1;
    }
    char *end = at + 1;
    for (uint64_t rest = number; rest >= 10; rest /= 10) end++;
    for (char *digit = end; digit > at; number /= 10) *--digit = (char)('0' + number % 10);
    return end;
}

static inline char *decimal_write(char *at, int64_t number) {
    if (number >= 0) return decimal_write_unsigned(at, (uint64_t)number);
    *at = '-';
    return decimal_write_unsigned(at + 1, -(uint64_t)number);
}

/* The same, and they return what they wrote. */
static inline struct slice decimal_spell(char *room, int64_t number) {
    return (struct slice){room, (size_t)(decimal_write(room, number) - room)};
}

static inline struct slice decimal_spell_unsigned(char *room, uint64_t number) {
    return (struct slice){room, (size_t)(decimal_write_unsigned(room, number) - room)};
}
