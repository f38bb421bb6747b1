/* Owned bytes that grow. A zeroed buffer is empty and ready.
 *
 * Growing aborts when the system has no memory. The client library first calls
 * buffer_try_reserve for all that it will append. */
#pragma once

#include "proto/base/common.h"
#include "proto/base/memory.h"
#include "proto/base/slice.h"

/* From this capacity on, a buffer asks for huge pages. */
#define HUGE_BUFFER_BYTES (8 * MIB)

struct buffer {
    char *bytes;
    size_t length, capacity;
};

bool buffer_grow(struct buffer *buffer, size_t extra);
void buffer_free(struct buffer *buffer);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Hands the bytes over with no room to spare, and leaves the buffer empty. */
struct buffer buffer_take(struct buffer *buffer);

/* Removes the first `count` bytes. */
void buffer_consume(struct buffer *buffer, size_t count);

/* Empties the buffer, and gives its memory back if one large message inflated it. */
void buffer_clear(struct buffer *buffer);

static inline bool buffer_try_reserve(struct buffer *buffer, size_t extra) {
    return LIKELY(buffer->capacity - buffer->length > extra) || buffer_grow(buffer, extra);
}

/* Returns room for `extra` bytes at the end. The caller adds what it used to `length`. */
static inline char *buffer_reserve(struct buffer *buffer, size_t extra) {
    if (!buffer_try_reserve(buffer, extra)) out_of_memory(buffer->length + extra);
    return buffer->bytes + buffer->length;
}

/* Adds `count` bytes for the caller to fill. */
static inline void *buffer_extend(struct buffer *buffer, size_t count) {
    char *room = buffer_reserve(buffer, count);
    buffer->length += count;
    return room;
}

static inline void buffer_append(struct buffer *buffer, struct slice slice) {
    if (slice.length) memcpy(buffer_extend(buffer, slice.length), slice.bytes, slice.length);
}

static inline void buffer_swap(struct buffer *one, struct buffer *other) {
    struct buffer held = *one;
    *one = *other;
    *other = held;
}

static inline struct slice buffer_slice(const struct buffer *buffer) {
    return (struct slice){buffer->bytes, buffer->length};
}
