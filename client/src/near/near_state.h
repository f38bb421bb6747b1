/* What near.c, on the engine's side, shares with serve.c, on the callers'. */
#pragma once

#include "client/src/near/near.h"
#include "client/src/near/report.h"

enum { HOLD_CLASSES = 1024 };

struct near_cache {
    struct copy_table table;
    zc_near_strategy strategy;
    uint64_t staleness_us;
    struct columns prefixes;

    _Atomic uint64_t vouched_until_us; /* the hard bound: no copy is served from then on */

    /* Unfinished asynchronous writes: of unknown keys, and by their key's hash. */
    _Atomic uint32_t holds_on_all, holds[HOLD_CLASSES];

    /* The engine's; others read only the counts. */
    _Atomic uint64_t invalidations, flushes;
    uint64_t answered_us; /* when the latest Request that the leader ran was first sent */
    uint64_t doubted_us;  /* likewise, the latest with a write that ended in doubt */
    uint64_t used_us, turn_due_us;
    struct columns deferred; /* keys to void after the next Response */
    bool defers_all;
    struct hit_reports reports;
};

/* True if `op` reads a key that may have a copy. */
bool near_covers(const struct near_cache *near, const zc_op *op);
