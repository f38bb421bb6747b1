/* A RESP3 client with a cache of its own. Once a read has been answered, no copy that it still
 * holds may have been replaced before that read was sent. */
#pragma once

#include "tests/sim/clients/visitor.h"
#include "tests/sim/clients/workload.h"

struct tracking_client {
    struct visitor visitor;
    struct tracked_copy {
        bool is_held;
        int64_t value;
    } copies[ALL_KEY_COUNT];
    struct tracked_command {
        unsigned key;
        bool reads;
    } asked[4];
};

void tracking_client_init(struct world *world, struct tracking_client *client);
