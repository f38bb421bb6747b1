/* One run, from its seed to its verdict. */
#pragma once

#include "tests/sim/world.h"

struct totals {
    uint64_t runs, failures, undecided_histories, rescues, warm_restarts;
    uint64_t simulated_us, events, storms, operations, epochs;
    uint64_t evidence[EVIDENCE_COUNT];
};

struct run_result {
    char failure[sizeof((struct world *)0)->failure]; /* empty if it passed */
    uint64_t fingerprint;
};

/* Adds the run to the totals. */
struct run_result run_seed(uint64_t seed, enum trace_level trace_level, struct totals *totals);
