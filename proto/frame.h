/* Frames of the native protocol, between a client and a node or between nodes.
 *
 *   0xFA | type | message length (4) | payload length (4) | protobuf message | payload
 *
 * Lengths are little-endian. Keys and values ride in the payload, where protobuf-c neither copies
 * nor scans them. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "proto/base/bounds.h"
#include "proto/base/columns.h"

enum {
    FRAME_MAGIC = 0xFA,         /* starts no UTF-8 text, so it tells this protocol from RESP */
    TLS_HANDSHAKE_MAGIC = 0x16, /* TLS starts with one of these two */
    TLS_ALERT_MAGIC = 0x15,
    FRAME_HEADER_BYTES = 10,
};

/* The message and the payload together. */
#define MAX_HANDSHAKE_FRAME_BYTES KIB
#define MAX_REQUEST_FRAME_BYTES (MAX_COMMAND_BYTES + 8 * MIB)
#define MAX_FRAME_BYTES (4 * MAX_REPLY_BYTES)

enum frame_type {
    /* client.proto */
    FRAME_HELLO = 1,
    FRAME_CHALLENGE,
    FRAME_PROOF,
    FRAME_REFUSAL,
    FRAME_LOCATE,
    FRAME_ROUTE,
    FRAME_REQUEST,
    FRAME_RESPONSE,
    FRAME_TRACK,
    FRAME_INVALIDATE,
    /* peer.proto */
    FRAME_FOLLOW = 32,
    FRAME_LEAD,
    FRAME_RECORD,
    FRAME_PIECE,
    FRAME_COPY,
    FRAME_BEAT,
    FRAME_ACK,
    FRAME_RELEASE,
    FRAME_FORWARD,
    FRAME_ANSWER,
    FRAME_PROBE,
    FRAME_REPORT,
    FRAME_LISTEN,
    FRAME_LEAVE,
    FRAME_NOTICE,
    FRAME_SUBSCRIBE,
};

struct frame {
    enum frame_type type;
    struct slice message, payload;
    size_t head_size; /* the header and the message */
    size_t size;      /* all three parts */
};

enum frame_status { FRAME_WHOLE, FRAME_PARTIAL, FRAME_BAD_MAGIC, FRAME_TOO_LARGE };

/* Finds the frame at the start of `input`, and borrows from it. With FRAME_PARTIAL, `frame->size`
 * is how much input to have before asking again. */
enum frame_status frame_parse(struct slice input, size_t max_bytes, struct frame *frame);

/* For a sound frame whose payload lies apart. */
struct frame frame_join(struct slice head, struct slice payload);

/* Append a frame, or all of one but its payload. False means no memory, and nothing appended. */
bool frame_try_write_head(struct buffer *output, enum frame_type type,
                          const ProtobufCMessage *message, size_t payload_length);
bool frame_try_write(struct buffer *output, enum frame_type type, const ProtobufCMessage *message,
                     struct slice payload);

/* For the programs: these abort when there is no memory. */
void frame_write_head(struct buffer *output, enum frame_type type, const ProtobufCMessage *message,
                      size_t payload_length);
void frame_write(struct buffer *output, enum frame_type type, const ProtobufCMessage *message,
                 struct slice payload);

/* Holds one decoded message at a time, and reuses its memory. A zeroed decoder is ready. */
struct decoder {
    struct buffer arena;
};

/* Returns NULL if the message is broken, or would take far more memory than an honest one of its
 * size. The result lasts until the next call. */
void *decoder_unpack(struct decoder *decoder, const ProtobufCMessageDescriptor *descriptor,
                     struct slice message);
void decoder_free(struct decoder *decoder);

/* For any message with a `shape`: read it beside its payload, or point it at columns to send. */
#define SHAPE_READER(message, payload) \
    ((struct columns_reader){          \
        .numbers = (message)->shape, .number_count = (message)->n_shape, .bytes = (payload)})
#define SHAPE_SET(message, columns)               \
    ((message)->shape = columns_numbers(columns), \
     (message)->n_shape = columns_number_count(columns))

static inline struct slice slice_of_field(ProtobufCBinaryData field) {
    return (struct slice){(const char *)field.data, field.len};
}

static inline ProtobufCBinaryData field_of_slice(struct slice slice) {
    return (ProtobufCBinaryData){.len = slice.length, .data = (uint8_t *)slice.bytes};
}
