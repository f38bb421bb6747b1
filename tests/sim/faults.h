/* The kinds of fault, and how each begins and ends. */
#pragma once

#include "tests/sim/network.h"

/* Once it has begun, its fields say what is to be undone. */
struct fault {
    struct list in_nemesis;
    struct timer end;
    const struct fault_kind *kind;
    unsigned node;
    unsigned downed, paused; /* sets of nodes */
    bool stops_zookeeper;
    struct obstacle obstacle; /* if it has a `from` */
};

struct fault_kind {
    const char *name;
    void (*begin)(struct world *world, struct fault *fault);
    bool tolerated;     /* alone, it costs no client an error, unless that is tied to its node */
    bool hides_no_node; /* so it may strike while the operator resets (X4) */
};

extern const struct fault_kind fault_kinds[];
extern const size_t fault_kind_count;

void fault_undo(struct world *world, struct fault *fault);
