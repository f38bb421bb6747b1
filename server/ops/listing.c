#include "server/ops/listing.h"

#include "proto/base/decimal.h"

void reply_listing(struct reply *reply, const struct listing *listing) {
    reply_array(reply, listing->count);
    columns_append(&reply->columns, columns_read(&listing->results.columns));
}

void reply_page(struct reply *reply, uint64_t cursor, const struct listing *listing) {
    char digits[MAX_DECIMAL_BYTES];
    char *end = decimal_write_unsigned(digits, cursor);
    reply_array(reply, 2);
    reply_bytes(reply, (struct slice){digits, (size_t)(end - digits)});
    reply_listing(reply, listing);
}
