/* A Redis client that polls ZC.EVENTS. It must see the ledger's changes, all and in order, unless
 * it is told that it missed some. */
#pragma once

#include "tests/sim/clients/visitor.h"

struct subscriber {
    struct visitor visitor;
    const char *prefix;
    char cursor[80]; /* empty before the first reply */
    uint64_t cursor_epoch;
    /* size_t: where in the ledger the cursor may be. A fresh one could be at several. */
    struct buffer places;
};

void subscriber_init(struct world *world, struct subscriber *subscriber);
