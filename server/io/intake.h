/* Cuts a link's input into frames. A large frame's payload is read into a buffer of its own, which
 * its taker may keep, so that it is never copied. A zeroed intake is ready. */
#pragma once

#include "server/front/front.h"

/* While large frames are coming, only this much is read of a frame whose size is not known yet. */
#define PEEK_BYTES (4 * KIB)

struct intake {
    struct buffer bytes;
    size_t taken_bytes;
    size_t wanted_bytes; /* for the frame at the start of `bytes`, or else for `payload` */
    size_t small_bytes;  /* of the frames since the last large one */

    enum { INTAKE_SMALL, INTAKE_GATHERING, INTAKE_GATHERED } state;
    struct buffer head, payload; /* a large frame's */
};

void intake_free(struct intake *intake);

/* With `is_sealed` the room is first filled with TLS records. */
struct room intake_room(struct intake *intake, bool is_sealed);
void intake_received(struct intake *intake, size_t count);

/* The frame lasts until the next call. Call it until no frame is whole, before asking for room. */
enum frame_status intake_next(struct intake *intake, size_t max_bytes, struct frame *frame);

/* NULL, or the buffer that holds just that frame's payload. It may be swapped for an empty one. */
static inline struct buffer *intake_lone_payload(struct intake *intake) {
    return intake->state == INTAKE_GATHERED ? &intake->payload : NULL;
}

static inline bool intake_has_partial_frame(const struct intake *intake) {
    return intake->bytes.length || intake->state == INTAKE_GATHERING;
}
