/* Series of faults, each on its cue, that chance alone would seldom line up. */
#pragma once

#include "tests/sim/faults/faults.h"
#include "tests/sim/faults/nemesis.h"

enum victim {
    NOBODY, /* ends a plot */
    ANYONE,
    LEADER,
    FOLLOWER,
    ACTOR, /* the node that gave the latest cue */
};

enum duration { ANY_DURATION, BRIEF, LASTING };

struct plot_step {
    enum moment cue;
    enum fault_name fault;
    enum victim victim;
    enum duration duration;
};

struct plot {
    struct plot_step steps[6];
};

extern const struct plot plots[];
extern const size_t plot_count;
