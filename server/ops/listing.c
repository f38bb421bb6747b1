#include "server/ops/listing.h"

#include "proto/base/decimal.h"

/* Moving bytes within their pages takes a fraction of the time that filling new pages does. */
static void append_by_taking(struct buffer *front, struct buffer *back) {
    if (back->length < HUGE_BUFFER_BYTES || back->length < front->length) {
        buffer_append(front, buffer_slice(back));
        return;
    }
    size_t moved_bytes = back->length;
    buffer_extend(back, front->length);
    memmove(back->bytes + front->length, back->bytes, moved_bytes);
    if (front->length) memcpy(back->bytes, front->bytes, front->length);
    buffer_free(front);
    *front = *back;
    *back = (struct buffer){0};
}

void reply_listing(struct reply *reply, struct listing *listing) {
    reply_array(reply, listing->count);
    append_by_taking(&reply->columns.numbers, &listing->results.columns.numbers);
    append_by_taking(&reply->columns.bytes, &listing->results.columns.bytes);
}

void reply_page(struct reply *reply, uint64_t cursor, struct listing *listing) {
    char digits[MAX_DECIMAL_BYTES];
    reply_array(reply, 2);
    reply_bytes(reply, decimal_spell_unsigned(digits, cursor));
    reply_listing(reply, listing);
}
