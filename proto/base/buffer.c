#include "proto/base/buffer.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define SMALLEST_CAPACITY ((size_t)256)
#define LARGEST_KEPT_CAPACITY (4 * MIB)

bool buffer_grow(struct buffer *buffer, size_t extra) {
    if (extra >= SIZE_MAX / 2 - buffer->length) return false;
    size_t needed = buffer->length + extra + 1;
    size_t capacity = MAX(MAX(needed, SMALLEST_CAPACITY), buffer->capacity / 2 * 3);
    char *bytes = realloc(buffer->bytes, capacity);
    if (!bytes) return false;
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return true;
}

void buffer_free(struct buffer *buffer) {
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    va_start(arguments, format);
    vsnprintf(buffer_reserve(buffer, length + 1), length + 1, format, arguments);
    va_end(arguments);
    buffer->length += length;
}

void buffer_consume(struct buffer *buffer, size_t count) {
    buffer->length -= count;
    if (count && buffer->length) memmove(buffer->bytes, buffer->bytes + count, buffer->length);
}

void buffer_clear(struct buffer *buffer) {
    if (buffer->capacity > LARGEST_KEPT_CAPACITY) buffer_free(buffer);
    buffer->length = 0;
}
