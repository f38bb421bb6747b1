#include "proto/json/binary.h"

#include <nettle/base64.h>

#include "proto/base/text.h"

void binary_write(struct json_writer *json, struct slice bytes) {
    if (text_utf8_length(bytes) == bytes.length) {
        json_string(json, bytes);
        return;
    }
    struct buffer text = {0};
    base64_encode_raw(buffer_extend(&text, BASE64_ENCODE_RAW_LENGTH(bytes.length)), bytes.length,
                      (const uint8_t *)bytes.bytes);
    json_begin_object(json);
    json_string(json_key(json, "base64"), buffer_slice(&text));
    json_end_object(json);
    buffer_free(&text);
}

static bool names_are_text(const struct slice *words, size_t count) {
    for (size_t i = 0; i < count; i += 2)
        if (text_utf8_length(words[i]) != words[i].length) return false;
    return true;
}

void binary_write_hash(struct json_writer *json, const struct slice *words, size_t count) {
    if (names_are_text(words, count)) {
        json_begin_object(json);
        for (size_t i = 0; i < count; i++) binary_write(json, words[i]);
        json_end_object(json);
        return;
    }
    json_begin_array(json);
    for (size_t i = 0; i + 1 < count; i += 2) {
        json_begin_object(json);
        binary_write(json_key(json, "field"), words[i]);
        binary_write(json_key(json, "value"), words[i + 1]);
        json_end_object(json);
    }
    json_end_array(json);
}

bool binary_decode(struct slice text, struct buffer *bytes) {
    struct base64_decode_ctx decoder;
    base64_decode_init(&decoder);
    size_t length = BASE64_DECODE_LENGTH(text.length);
    uint8_t *room = (uint8_t *)buffer_reserve(bytes, length);
    if (!base64_decode_update(&decoder, &length, room, text.length, text.bytes)) return false;
    bytes->length += length;
    return base64_decode_final(&decoder);
}
