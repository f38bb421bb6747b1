/* An application on libzcache: a few threads that share the real engine. */
#pragma once

#include "client/src/operations/job.h"
#include "tests/sim/clients/workload.h"
#include "tests/sim/judges/near_judge.h"
#include "tests/sim/network/network.h"

struct caller {
    struct library_client *client;
    struct timer rested;
    struct errand errand;
    struct client_job job;
    zc_op ops[KEY_COUNT];
    zc_bytes words[KEY_COUNT][2];
    zc_result results[KEY_COUNT];
    bool is_near_hit[KEY_COUNT];
    size_t sent_place; /* the length of the ledger when the errand began */
};

struct library_client {
    struct process process;
    struct engine *engine;
    struct list attachments;
    struct caller callers[2];
    struct near_judge near;
};

void library_client_init(struct world *world, struct library_client *client, unsigned machine);

/* Errands that are under way count as abandoned. */
void library_client_free(struct world *world, struct library_client *client);
