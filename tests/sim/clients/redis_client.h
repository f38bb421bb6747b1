/* A plain Redis client: it stays with one node, pipelines, and never sends a command twice. */
#pragma once

#include "tests/sim/clients/resp_socket.h"
#include "tests/sim/clients/workload.h"

struct redis_client {
    struct process process;
    unsigned node;
    struct resp_socket resp;
    struct timer timer; /* the end of its rest, or of its patience */
    struct errand errand;

    /* An errand may go as a transaction. One that watches reads its first key before and inside. */
    enum { AWAITS_RESULTS, AWAITS_WATCHED_READ, AWAITS_EXEC } awaits;
    size_t extra_commands; /* queued ahead of the errand's */
    bool watches, has_watched_value;
    int64_t watched_value;
};

void redis_client_init(struct world *world, struct redis_client *client, unsigned node);
