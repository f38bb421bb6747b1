/* Keys, or other results, gathered before their number is known. */
#pragma once

#include "server/ops/reply.h"

struct listing {
    struct reply results;
    size_t count;
};

/* As an array. */
void reply_listing(struct reply *reply, const struct listing *listing);

/* As SCAN answers: the next cursor, and the array. */
void reply_page(struct reply *reply, uint64_t cursor, const struct listing *listing);
