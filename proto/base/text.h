/* Arbitrary bytes as text that is safe in a log or on a terminal.
 *
 * Printable UTF-8 stays as it is. Control characters, invisible ones that break or reorder a line,
 * and bytes that are not UTF-8 become \n, \r, \t or \xNN, and a backslash is doubled. So escaped
 * text is one line, and different bytes never give the same text. */
#pragma once

#include <stdint.h>

#include "proto/base/buffer.h"

void text_append_escaped(struct buffer *out, struct slice bytes);

/* Allocates nothing. Ends `out` with a NUL, and with "..." before it if not everything fits.
 * `capacity` is at least 4. */
void text_escape(struct slice bytes, char *out, size_t capacity);

/* Lives until the end of the statement: printf("no key \"%s\"", text_excerpt(key).text). */
struct text_excerpt {
    char text[160];
};

/* The start of `bytes`, escaped, for a message. */
struct text_excerpt text_excerpt(struct slice bytes);

/* For a whole message, whose parts may be escaped already: puts '?' in place of each byte that
 * would need an escape, other than a backslash. */
void text_mask(char *text);

/* Reads the first character of `bytes`, which is not empty. Returns its length, or 0 if it is not
 * well-formed UTF-8. */
size_t text_decode(struct slice bytes, uint32_t *code);

/* True for a character that acts on a terminal, or breaks or reorders a line. */
bool text_is_control(uint32_t code);

/* How many bytes at the start are below DEL: no decoding is needed for those. */
static inline size_t text_plain_length(struct slice bytes) {
    const uint64_t ones = UINT64_MAX / 0xff;
    size_t at = 0;
    for (uint64_t eight; at + sizeof eight <= bytes.length; at += sizeof eight) {
        memcpy(&eight, bytes.bytes + at, sizeof eight);
        if ((eight | (eight + ones)) & 0x80 * ones) break;
    }
    while (at < bytes.length && (unsigned char)bytes.bytes[at] < 0x7f) at++;
    return at;
}

/* How many bytes at the start are well-formed UTF-8. */
size_t text_utf8_length(struct slice bytes);

/* Without the ASCII white space at either end. */
struct slice text_trim(struct slice text);
