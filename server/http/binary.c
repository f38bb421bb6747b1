#include "server/http/binary.h"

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

bool binary_decode(struct slice text, struct buffer *bytes) {
    struct base64_decode_ctx decoder;
    base64_decode_init(&decoder);
    size_t length = BASE64_DECODE_LENGTH(text.length);
    uint8_t *room = (uint8_t *)buffer_reserve(bytes, length);
    if (!base64_decode_update(&decoder, &length, room, text.length, text.bytes)) return false;
    bytes->length += length;
    return base64_decode_final(&decoder);
}
