#include "server/store/pairs.h"

enum { MAX_LENGTH_BYTES = 4 };

static size_t length_bytes(size_t length) {
    size_t bytes = 1;
    while (length >>= 7) bytes++;
    return bytes;
}

static char *write_length(char *at, size_t length) {
    for (; length > 0x7f; length >>= 7) *at++ = (char)(length | 0x80);
    *at = (char)length;
    return at + 1;
}

/* Only the shortest spelling passes, so that pair_bytes is true of every pair. */
static bool take_length(struct slice *bytes, size_t *length) {
    for (size_t i = 0; i < MIN(bytes->length, MAX_LENGTH_BYTES); i++) {
        if ((uint8_t)bytes->bytes[i] & 0x80) continue;
        pair_read_length(bytes->bytes, length);
        *bytes = slice_after(*bytes, i + 1);
        return length_bytes(*length) == i + 1;
    }
    return false;
}

bool pairs_take_checked(struct slice *pairs, struct pair *pair) {
    struct slice rest = *pairs;
    size_t field_length, value_length;
    return take_length(&rest, &field_length) && take_length(&rest, &value_length) &&
           field_length + value_length <= rest.length && pairs_take(pairs, pair);
}

bool pairs_are_sound(struct slice pairs) {
    for (struct pair pair; pairs.length > 0;)
        if (!pairs_take_checked(&pairs, &pair)) return false;
    return true;
}

size_t pair_bytes(struct pair pair) {
    return length_bytes(pair.field.length) + length_bytes(pair.value.length) + pair.field.length +
           pair.value.length;
}

char *pair_write_lengths(char *at, struct pair pair) {
    return write_length(write_length(at, pair.field.length), pair.value.length);
}

char *pair_write(char *at, struct pair pair) {
    at = pair_write_lengths(at, pair);
    if (pair.field.length) at = mempcpy(at, pair.field.bytes, pair.field.length);
    return pair.value.length ? mempcpy(at, pair.value.bytes, pair.value.length) : at;
}

void pairs_append(struct buffer *pairs, struct pair pair) {
    pair_write(buffer_extend(pairs, pair_bytes(pair)), pair);
}
