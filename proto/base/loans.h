/* Large strings that belong between the bytes of some buffers, but still lie where their owner
 * keeps them. Whoever sends the buffers can so hand them to the kernel with no copy. A loan is
 * short: it ends before the owner can change anything, and what was not sent is copied then. */
#pragma once

#include "proto/base/buffer.h"

enum { MAX_LOANS = 16, MAX_BORROWING_PARTS = 2, MAX_PIECES = 2 * MAX_LOANS + MAX_BORROWING_PARTS };

/* A shorter string is cheaper to copy. */
#define LEAST_LOAN_BYTES (32 * KIB)

/* One send should not offer a socket much more than it takes, as the rest must be copied. */
#define ENOUGH_LENT_BYTES (768 * KIB)

/* Zeroed, it holds none. */
struct loans {
    size_t count, bytes;
    size_t enough_bytes; /* the sender's wish: no further command begins once so much is lent */
    struct loan {
        size_t offset; /* how many of the buffers' own bytes come before it */
        struct slice text;
    } list[MAX_LOANS];
};

/* `loans` may be NULL, where nobody borrows. */
static inline bool loans_accept(const struct loans *loans, struct slice text) {
    return UNLIKELY(text.length >= LEAST_LOAN_BYTES) && loans && loans->count < MAX_LOANS;
}

/* It must accept the text, and no earlier loan may have a higher offset. */
void loans_add(struct loans *loans, size_t offset, struct slice text);

/* So many bytes have come before all of them. */
void loans_shift(struct loans *loans, size_t bytes);

/* Lists the whole in order, and returns how many pieces it has. */
size_t loans_list(const struct loans *loans, const struct buffer *parts, size_t count,
                  struct slice pieces[MAX_PIECES]);

/* Leaves the parts holding all of the whole that follows its first `sent_bytes`. */
void loans_end(struct loans *loans, struct buffer *parts, size_t count, size_t sent_bytes);
