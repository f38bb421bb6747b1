#include "proto/base/text.h"

#include <unictype.h>
#include <unistr.h>

size_t text_decode(struct slice bytes, uint32_t *code) {
    int length = u8_mbtoucr(code, (const uint8_t *)bytes.bytes, bytes.length);
    return length < 0 ? 0 : (size_t)length;
}

bool text_is_control(uint32_t code) {
    return uc_is_cntrl(code) || uc_is_property_bidi_control(code);
}

/* Takes one character or byte from `bytes`, and returns how to show it, which may use `room`. */
static struct slice take_shown(struct slice *bytes, char room[static 4]) {
    uint32_t code;
    struct slice character = {bytes->bytes, text_decode(*bytes, &code)};
    if (character.length && !text_is_control(code) && code != '\\') {
        *bytes = slice_after(*bytes, character.length);
        return character;
    }
    unsigned char byte = (unsigned char)bytes->bytes[0];
    *bytes = slice_after(*bytes, 1);
    if (byte == '\n') return SLICE("\\n");
    if (byte == '\r') return SLICE("\\r");
    if (byte == '\t') return SLICE("\\t");
    if (byte == '\\') return SLICE("\\\\");
    static const char hex[] = "0123456789abcdef";
    return (struct slice){memcpy(room, (char[]){'\\', 'x', hex[byte >> 4], hex[byte & 15]}, 4), 4};
}

static bool is_shown_as_is(char byte) {
    return byte >= ' ' && byte <= '~' && byte != '\\';
}

void text_append_escaped(struct buffer *out, struct slice bytes) {
    char room[4];
    while (bytes.length) {
        struct slice run = {bytes.bytes, 0};
        while (run.length < bytes.length && is_shown_as_is(run.bytes[run.length])) run.length++;
        bytes = slice_after(bytes, run.length);
        buffer_append(out, run.length ? run : take_shown(&bytes, room));
    }
}

void text_escape(struct slice bytes, char *out, size_t capacity) {
    static const char ellipsis[] = "...";
    char room[4];
    size_t length = 0, cut_at = 0;
    while (bytes.length) {
        struct slice shown = take_shown(&bytes, room);
        if (length + shown.length >= capacity) {
            memcpy(out + cut_at, ellipsis, sizeof ellipsis);
            return;
        }
        memcpy(out + length, shown.bytes, shown.length);
        length += shown.length;
        if (length + sizeof ellipsis <= capacity) cut_at = length;
    }
    out[length] = '\0';
}

struct text_excerpt text_excerpt(struct slice bytes) {
    struct text_excerpt excerpt;
    text_escape(bytes, excerpt.text, sizeof excerpt.text);
    return excerpt;
}

void text_mask(char *text) {
    for (struct slice rest = slice_of(text); rest.length;) {
        uint32_t code;
        size_t length = text_decode(rest, &code);
        if (!length || text_is_control(code)) {
            length = MAX(length, 1);
            memset(text, '?', length);
        }
        text += length;
        rest = slice_after(rest, length);
    }
}

size_t text_utf8_length(struct slice bytes) {
    size_t plain = text_plain_length(bytes);
    if (plain == bytes.length) return plain;
    const uint8_t *start = (const uint8_t *)bytes.bytes;
    const uint8_t *fault = u8_check(start + plain, bytes.length - plain);
    return fault ? (size_t)(fault - start) : bytes.length;
}

static bool is_space(char byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

struct slice text_trim(struct slice text) {
    while (text.length && is_space(text.bytes[0])) text = slice_after(text, 1);
    while (text.length && is_space(text.bytes[text.length - 1])) text.length--;
    return text;
}
