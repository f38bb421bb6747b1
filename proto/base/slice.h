/* Borrowed bytes. A slice owns nothing and may hold any byte, NUL included. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <strings.h>

struct slice {
    const char *bytes;
    size_t length;
};

#define SLICE(literal) ((struct slice){"" literal, sizeof(literal) - 1})

static inline struct slice slice_of(const char *text) {
    return (struct slice){text, strlen(text)};
}

static inline bool slice_starts_with(struct slice slice, struct slice prefix) {
    return slice.length >= prefix.length &&
           (prefix.length == 0 || memcmp(slice.bytes, prefix.bytes, prefix.length) == 0);
}

static inline bool slice_equals(struct slice a, struct slice b) {
    return a.length == b.length && slice_starts_with(a, b);
}

/* For command words and options, which ignore letter case. */
static inline bool slice_is_word(struct slice slice, const char *word) {
    return slice.length == strlen(word) && strncasecmp(slice.bytes, word, slice.length) == 0;
}

static inline struct slice slice_after(struct slice slice, size_t skipped) {
    return skipped ? (struct slice){slice.bytes + skipped, slice.length - skipped} : slice;
}

/* As memcmp, with a prefix before what it begins. */
static inline int slice_compare(struct slice a, struct slice b) {
    size_t shared = a.length < b.length ? a.length : b.length;
    int order = shared ? memcmp(a.bytes, b.bytes, shared) : 0;
    return order ? order : (a.length > b.length) - (a.length < b.length);
}
