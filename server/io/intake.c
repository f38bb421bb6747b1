#include "server/io/intake.h"

#define READ_BYTES (256 * KIB)
#define LARGEST_READ_BYTES (2 * MIB)

/* A TLS record says nothing until all of it has come. */
#define SEALED_PEEK_BYTES (32 * KIB)

void intake_free(struct intake *intake) {
    buffer_free(&intake->bytes);
    buffer_free(&intake->head);
    buffer_free(&intake->payload);
}

static struct buffer *filling(struct intake *intake) {
    return intake->state == INTAKE_GATHERING ? &intake->payload : &intake->bytes;
}

struct room intake_room(struct intake *intake, bool is_sealed) {
    struct buffer *buffer = filling(intake);
    size_t length = intake->wanted_bytes - MIN(intake->wanted_bytes, buffer->length);
    if (intake->small_bytes >= PEEK_BYTES)
        length += READ_BYTES;
    else
        length += is_sealed ? SEALED_PEEK_BYTES : PEEK_BYTES;
    return (struct room){buffer_reserve(buffer, length), MIN(length, LARGEST_READ_BYTES)};
}

void intake_received(struct intake *intake, size_t count) {
    filling(intake)->length += count;
}

static void begin_gathering(struct intake *intake, struct slice rest, const struct frame *frame) {
    intake->state = INTAKE_GATHERING;
    intake->small_bytes = 0;
    intake->wanted_bytes = frame->size - frame->head_size;
    buffer_append(&intake->head, (struct slice){rest.bytes, frame->head_size});
    /* Each read reserves its peek too, and must not move what has come. */
    buffer_reserve(&intake->payload, intake->wanted_bytes + SEALED_PEEK_BYTES);
    buffer_append(&intake->payload, slice_after(rest, frame->head_size));
    intake->taken_bytes = 0;
    buffer_clear(&intake->bytes);
}

static enum frame_status next_gathered(struct intake *intake, struct frame *frame) {
    struct buffer *payload = &intake->payload;
    if (payload->length < intake->wanted_bytes) return FRAME_PARTIAL;
    buffer_append(&intake->bytes, slice_after(buffer_slice(payload), intake->wanted_bytes));
    payload->length = intake->wanted_bytes;
    intake->state = INTAKE_GATHERED;
    *frame = frame_join(buffer_slice(&intake->head), buffer_slice(payload));
    return FRAME_WHOLE;
}

enum frame_status intake_next(struct intake *intake, size_t max_bytes, struct frame *frame) {
    if (intake->state == INTAKE_GATHERING) return next_gathered(intake, frame);
    if (intake->state == INTAKE_GATHERED) {
        intake->state = INTAKE_SMALL;
        buffer_clear(&intake->head);
        buffer_clear(&intake->payload);
    }

    struct slice rest = slice_after(buffer_slice(&intake->bytes), intake->taken_bytes);
    enum frame_status status = frame_parse(rest, max_bytes, frame);
    bool is_large = frame->size - frame->head_size >= LARGE_FRAME_BYTES;
    if (status == FRAME_WHOLE) {
        intake->taken_bytes += frame->size;
        intake->small_bytes = is_large ? 0 : intake->small_bytes + frame->size;
    } else if (status == FRAME_PARTIAL && is_large && rest.length >= frame->head_size) {
        begin_gathering(intake, rest, frame);
    } else if (status == FRAME_PARTIAL) {
        buffer_consume(&intake->bytes, intake->taken_bytes);
        if (rest.length == 0) buffer_clear(&intake->bytes);
        intake->taken_bytes = 0;
        intake->wanted_bytes = rest.length == 0 ? 0 : is_large ? frame->head_size : frame->size;
    }
    return status;
}
