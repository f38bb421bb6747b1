#include "proto/base/loans.h"

#include <assert.h>

void loans_add(struct loans *loans, size_t offset, struct slice text) {
    loans->list[loans->count++] = (struct loan){offset, text};
    loans->bytes += text.length;
}

void loans_shift(struct loans *loans, size_t bytes) {
    for (size_t i = 0; i < loans->count; i++) loans->list[i].offset += bytes;
}

size_t loans_list(const struct loans *loans, const struct buffer *parts, size_t count,
                  struct slice pieces[MAX_PIECES]) {
    assert(count <= MAX_BORROWING_PARTS);
    const struct loan *loan = loans->list, *end = loan + loans->count;
    size_t piece_count = 0, offset = 0;
    for (size_t i = 0; i < count; i++) {
        struct slice rest = buffer_slice(&parts[i]);
        for (; loan < end && loan->offset <= offset + rest.length; loan++) {
            size_t before = loan->offset - offset;
            if (before) {
                pieces[piece_count++] = (struct slice){rest.bytes, before};
                rest = slice_after(rest, before);
            }
            pieces[piece_count++] = loan->text;
            offset = loan->offset;
        }
        if (rest.length) pieces[piece_count++] = rest;
        offset += rest.length;
    }
    assert(loan == end);
    return piece_count;
}

void loans_end(struct loans *loans, struct buffer *parts, size_t count, size_t sent_bytes) {
    struct slice pieces[MAX_PIECES];
    size_t piece_count = loans_list(loans, parts, count, pieces), unsent_bytes = 0;
    for (size_t i = 0; i < piece_count; i++) {
        size_t gone = MIN(sent_bytes, pieces[i].length);
        pieces[i] = slice_after(pieces[i], gone);
        sent_bytes -= gone;
        unsent_bytes += pieces[i].length;
    }
    struct buffer unsent = {0};
    if (unsent_bytes) buffer_reserve(&unsent, unsent_bytes);
    for (size_t i = 0; i < piece_count; i++) buffer_append(&unsent, pieces[i]);

    loans->count = loans->bytes = 0;
    for (size_t i = 0; i < count; i++) buffer_clear(&parts[i]);
    if (unsent_bytes == 0) return;
    buffer_free(parts);
    *parts = unsent;
}
