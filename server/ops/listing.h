/* Keys, or other results, gathered before their number is known. */
#pragma once

#include "server/ops/reply.h"

struct listing {
    struct reply results;
    size_t count;
};

static inline void listing_add(struct listing *listing, struct slice bytes) {
    reply_bytes(&listing->results, bytes);
    listing->count++;
}

/* As an array. Both may take its memory, so that it is only fit to be freed. */
void reply_listing(struct reply *reply, struct listing *listing);

/* As SCAN answers: the next cursor, and the array. */
void reply_page(struct reply *reply, uint64_t cursor, struct listing *listing);
