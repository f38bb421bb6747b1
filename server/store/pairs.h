/* Fields with their values, end to end. Each pair is
 *
 *     field's length | value's length | field | value
 *
 * where a length takes 7 bits a byte, lowest first, and a set top bit says that more follow. Small
 * hashes, effects and dumps all use this form. */
#pragma once

#include <stdint.h>

#include "proto/base/buffer.h"

struct pair {
    struct slice field, value;
};

static inline const char *pair_read_length(const char *at, size_t *length) {
    *length = (uint8_t)*at & 0x7f;
    for (unsigned shift = 7; UNLIKELY((uint8_t)*at & 0x80); shift += 7)
        *length |= (size_t)((uint8_t) * ++at & 0x7f) << shift;
    return at + 1;
}

/* Returns where the pair ends. */
static inline const char *pair_read(const char *at, struct pair *pair) {
    at = pair_read_length(pair_read_length(at, &pair->field.length), &pair->value.length);
    pair->field.bytes = at;
    pair->value.bytes = at + pair->field.length;
    return pair->value.bytes + pair->value.length;
}

/* Takes the first off the front. False if there is none. */
static inline bool pairs_take(struct slice *pairs, struct pair *pair) {
    if (pairs->length == 0) return false;
    *pairs = slice_after(*pairs, (size_t)(pair_read(pairs->bytes, pair) - pairs->bytes));
    return true;
}

/* The same for bytes from outside. False too if the pair is malformed or cut short. */
bool pairs_take_checked(struct slice *pairs, struct pair *pair);
bool pairs_are_sound(struct slice pairs);

size_t pair_bytes(struct pair pair);

/* Each returns where it stopped. */
char *pair_write_lengths(char *at, struct pair pair);
char *pair_write(char *at, struct pair pair);

/* Gives a pair that was read a value of the same length, where it lies. False for another length.
 */
static inline bool pair_overwrite(struct pair pair, struct slice value) {
    if (pair.value.length != value.length) return false;
    if (value.length) memcpy((char *)pair.value.bytes, value.bytes, value.length);
    return true;
}

void pairs_append(struct buffer *pairs, struct pair pair);
