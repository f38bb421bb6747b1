#include "proto/base/buffer.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define SMALLEST_CAPACITY ((size_t)256)
#define LARGEST_KEPT_CAPACITY (4 * MIB)

/* Filling small pages takes several times as long. The advice covers the whole allocation, since
 * realloc must copy a mapping that has been split. */
static void ask_for_huge_pages(char *bytes) {
    size_t into_page = (uintptr_t)bytes % (size_t)sysconf(_SC_PAGESIZE);
    (void)madvise(bytes - into_page, into_page + malloc_usable_size(bytes), MADV_HUGEPAGE);
}

bool buffer_grow(struct buffer *buffer, size_t extra) {
    if (extra >= SIZE_MAX / 2 - buffer->length) return false;
    size_t needed = buffer->length + extra + 1;
    size_t capacity = MAX(MAX(needed, SMALLEST_CAPACITY), buffer->capacity / 2 * 3);
    char *bytes = realloc(buffer->bytes, capacity);
    if (!bytes) return false;
    if (UNLIKELY(capacity >= HUGE_BUFFER_BYTES)) ask_for_huge_pages(bytes);
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return true;
}

void buffer_free(struct buffer *buffer) {
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}

struct buffer buffer_take(struct buffer *buffer) {
    struct buffer taken = *buffer;
    *buffer = (struct buffer){0};
    char *bytes = realloc(taken.bytes, taken.length + 1);
    return bytes ? (struct buffer){bytes, taken.length, taken.length + 1} : taken;
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t room = buffer->capacity - buffer->length;
    size_t length =
        (size_t)vsnprintf(room ? buffer->bytes + buffer->length : NULL, room, format, arguments);
    va_end(arguments);

    if (length >= room) {
        va_start(arguments, format);
        vsnprintf(buffer_reserve(buffer, length + 1), length + 1, format, arguments);
        va_end(arguments);
    }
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
