/* Redis clients that load a few keys on demand, and also write and delete them. A fill that a write
 * or delete overtook must not be stored, and nobody may sleep on when the wait is over. */
#pragma once

#include "tests/sim/clients/visitor.h"
#include "tests/sim/clients/workload.h"

struct loader {
    struct visitor visitor;
    enum { LOADER_FETCHES, LOADER_FILLS, LOADER_WRITES, LOADER_ABANDONS } deed;
    unsigned key;
    char token[48]; /* empty unless it is to load */
    uint64_t token_us, token_epoch;
    bool has_slept;
    int64_t fill_value;
};

struct loaders {
    struct loader each[LOADERS];
    struct buffer fills;                /* struct fill: all that were sent */
    uint64_t written_us[ALL_KEY_COUNT]; /* when the latest acknowledged write was sent */
    uint64_t longest_lease_ms;
};

void loaders_init(struct world *world);

/* The ledger has a new last change. */
void loaders_judge_change(struct world *world);

/* Whether a fetch from before `since_us` is still unanswered. */
bool loaders_wait_since(const struct loaders *loaders, uint64_t since_us);
