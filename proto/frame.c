#include "proto/frame.h"

#include <endian.h>
#include <stdalign.h>

/* A one-byte varint unpacks to eight bytes. Nothing that we send swells much more. */
#define ARENA_BYTES_PER_BYTE 12
#define ARENA_SLACK_BYTES (16 * KIB)
#define LARGEST_KEPT_ARENA_BYTES (4 * MIB)

static size_t load_length(const char *at) {
    uint32_t length;
    memcpy(&length, at, sizeof length);
    return le32toh(length);
}

static void store_length(char *at, size_t length) {
    uint32_t stored = htole32((uint32_t)length);
    memcpy(at, &stored, sizeof stored);
}

struct frame frame_join(struct slice head, struct slice payload) {
    return (struct frame){.type = (enum frame_type)(uint8_t)head.bytes[1],
                          .message = slice_after(head, FRAME_HEADER_BYTES),
                          .payload = payload,
                          .head_size = head.length,
                          .size = head.length + payload.length};
}

enum frame_status frame_parse(struct slice input, size_t max_bytes, struct frame *frame) {
    frame->size = frame->head_size = FRAME_HEADER_BYTES;
    if (input.length && (uint8_t)input.bytes[0] != FRAME_MAGIC) return FRAME_BAD_MAGIC;
    if (input.length < FRAME_HEADER_BYTES) return FRAME_PARTIAL;

    size_t message_length = load_length(input.bytes + 2);
    size_t payload_length = load_length(input.bytes + 6);
    frame->head_size += message_length;
    frame->size = frame->head_size + payload_length;
    if (message_length + payload_length > max_bytes) return FRAME_TOO_LARGE;
    if (input.length < frame->size) return FRAME_PARTIAL;

    *frame = frame_join((struct slice){input.bytes, frame->head_size},
                        (struct slice){input.bytes + frame->head_size, payload_length});
    return FRAME_WHOLE;
}

static bool write_head(struct buffer *output, enum frame_type type, const ProtobufCMessage *message,
                       size_t payload_length, size_t extra_room) {
    size_t message_length = protobuf_c_message_get_packed_size(message);
    size_t head_length = FRAME_HEADER_BYTES + message_length;
    if (!buffer_try_reserve(output, head_length + extra_room)) return false;

    char *head = buffer_extend(output, head_length);
    head[0] = (char)FRAME_MAGIC;
    head[1] = (char)type;
    store_length(head + 2, message_length);
    store_length(head + 6, payload_length);
    protobuf_c_message_pack(message, (uint8_t *)head + FRAME_HEADER_BYTES);
    return true;
}

bool frame_try_write_head(struct buffer *output, enum frame_type type,
                          const ProtobufCMessage *message, size_t payload_length) {
    return write_head(output, type, message, payload_length, 0);
}

bool frame_try_write(struct buffer *output, enum frame_type type, const ProtobufCMessage *message,
                     struct slice payload) {
    if (!write_head(output, type, message, payload.length, payload.length)) return false;
    buffer_append(output, payload);
    return true;
}

void frame_write_head(struct buffer *output, enum frame_type type, const ProtobufCMessage *message,
                      size_t payload_length) {
    if (!frame_try_write_head(output, type, message, payload_length))
        out_of_memory(protobuf_c_message_get_packed_size(message));
}

void frame_write(struct buffer *output, enum frame_type type, const ProtobufCMessage *message,
                 struct slice payload) {
    if (!frame_try_write(output, type, message, payload)) out_of_memory(payload.length);
}

static void *arena_allocate(void *data, size_t size) {
    struct buffer *arena = data;
    size_t aligned = roundup(size, alignof(uint64_t));
    return aligned < arena->capacity - arena->length ? buffer_extend(arena, aligned) : NULL;
}

static void arena_keep(void *data, void *pointer) {
    (void)data, (void)pointer;
}

void *decoder_unpack(struct decoder *decoder, const ProtobufCMessageDescriptor *descriptor,
                     struct slice message) {
    /* Most of the room is never touched, so what counts is how much was used. */
    if (decoder->arena.length > LARGEST_KEPT_ARENA_BYTES) buffer_free(&decoder->arena);
    decoder->arena.length = 0;
    size_t room = message.length * ARENA_BYTES_PER_BYTE + ARENA_SLACK_BYTES;
    if (!buffer_try_reserve(&decoder->arena, room)) return NULL;

    ProtobufCAllocator allocator = {arena_allocate, arena_keep, &decoder->arena};
    return protobuf_c_message_unpack(descriptor, &allocator, message.length,
                                     (const uint8_t *)message.bytes);
}

void decoder_free(struct decoder *decoder) {
    buffer_free(&decoder->arena);
}
