/* A connection's unread bytes. Parsers see a window of them in one piece, and commands borrow their
 * words from it. The window moves only in input_refill, so what arrives while commands wait, and
 * finds no room behind them, is spooled in chunks. Memory grows with the bytes that have come. */
#pragma once

#include "server/front/front.h"

struct input {
    struct buffer window;
    size_t parsed_bytes; /* at the window's start */
    size_t wanted_bytes; /* not 0 while the parser waits for more, and nothing is borrowed */
    struct list spool;
    size_t spooled_bytes; /* the chunks' whole size */
};

void input_init(struct input *input);
void input_free(struct input *input);

/* Forgets all bytes, and keeps a window of ordinary size. */
void input_clear(struct input *input);

struct room input_room(struct input *input);
void input_received(struct input *input, size_t count);

/* The parser needs a window of `wanted_bytes`, and has ended all borrowing. True if the window has
 * gained bytes from the spool. */
bool input_refill(struct input *input, size_t wanted_bytes);

static inline struct room input_unparsed(const struct input *input) {
    size_t length = input->window.length - input->parsed_bytes;
    return (struct room){length ? input->window.bytes + input->parsed_bytes : NULL, length};
}

static inline bool input_is_starved(const struct input *input) {
    return input->wanted_bytes > 0;
}
