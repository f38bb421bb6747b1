#include "server/front/input.h"

#include <stdlib.h>

#define READ_BYTES (64 * KIB)
#define SMALLEST_READ_BYTES (4 * KIB)
#define LARGE_WINDOW_BYTES (4 * MIB)

/* How far the window may run ahead of the bytes that have come, on the word of a length. */
enum { TRUSTED_GROWTH = 16 };

struct chunk {
    struct list in_spool;
    size_t length;
    char bytes[READ_BYTES];
};

static struct chunk *last_chunk(const struct input *input) {
    return CONTAINER_OF(input->spool.previous, struct chunk, in_spool);
}

static void free_chunk(struct input *input, struct chunk *chunk) {
    list_remove(&chunk->in_spool);
    input->spooled_bytes -= sizeof chunk->bytes;
    free(chunk);
}

void input_init(struct input *input) {
    *input = (struct input){.wanted_bytes = 1};
    list_init(&input->spool);
}

void input_clear(struct input *input) {
    LIST_EACH (chunk, &input->spool, struct chunk, in_spool) free_chunk(input, chunk);
    buffer_clear(&input->window);
    input->parsed_bytes = 0;
    input->wanted_bytes = 1;
}

void input_free(struct input *input) {
    input_clear(input);
    buffer_free(&input->window);
}

static struct room spool_room(struct input *input) {
    if (!input->spooled_bytes || last_chunk(input)->length == READ_BYTES) {
        struct chunk *chunk = must_allocate(sizeof *chunk);
        chunk->length = 0;
        list_append(&input->spool, &chunk->in_spool);
        input->spooled_bytes += sizeof chunk->bytes;
    }
    struct chunk *last = last_chunk(input);
    return (struct room){last->bytes + last->length, sizeof last->bytes - last->length};
}

struct room input_room(struct input *input) {
    struct buffer *window = &input->window;
    size_t length = READ_BYTES;
    if (input->spooled_bytes) return spool_room(input);
    if (input_is_starved(input)) {
        size_t missing = input->wanted_bytes - window->length;
        /* What is read beyond a large command must be moved afterwards. */
        if (UNLIKELY(input->wanted_bytes > READ_BYTES)) length = SMALLEST_READ_BYTES;
        length += MIN(missing, window->length * TRUSTED_GROWTH);
        buffer_reserve(window, length);
    }
    length = MIN(length, window->capacity - window->length);
    if (length < SMALLEST_READ_BYTES) return spool_room(input);
    return (struct room){window->bytes + window->length, length};
}

void input_received(struct input *input, size_t count) {
    if (input->spooled_bytes)
        last_chunk(input)->length += count;
    else
        input->window.length += count;
    input->wanted_bytes = 0;
}

/* The start of the next command must not keep the memory of a large one. */
static void drop_parsed(struct input *input) {
    if (LIKELY(input->parsed_bytes < LARGE_WINDOW_BYTES)) {
        buffer_consume(&input->window, input->parsed_bytes);
        return;
    }
    struct buffer rest = {0};
    buffer_append(&rest, slice_after(buffer_slice(&input->window), input->parsed_bytes));
    buffer_free(&input->window);
    input->window = rest;
}

bool input_refill(struct input *input, size_t wanted_bytes) {
    drop_parsed(input);
    input->parsed_bytes = 0;
    if (input->window.length == 0) buffer_clear(&input->window);

    struct chunk *chunk = LIST_FRONT(&input->spool, struct chunk, in_spool);
    if (!chunk) {
        input->wanted_bytes = MAX(wanted_bytes, input->window.length + 1);
        return false;
    }
    buffer_append(&input->window, (struct slice){chunk->bytes, chunk->length});
    free_chunk(input, chunk);
    return true;
}
