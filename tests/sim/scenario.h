/* The course of a run: a few storms of faults. After each, the cluster must become whole again
 * with no help, unless the rules' limits say that it needs the operator. At the end it must stay
 * so. */
#pragma once

#include "tests/sim/timers.h"

struct scenario {
    struct timer timer;
    enum phase {
        PHASE_STORM,
        PHASE_SURVIVING, /* all is mended, but the nodes that are down stay so */
        PHASE_RECOVERING,
        PHASE_RESTING,
        PHASE_OVER,
    } phase;
    uint64_t phase_us, calm_since_us, storm_span_us, rest_span_us;
    uint64_t outage_us; /* for how long a member could have led, and none has */
    unsigned storms_left;
    uint64_t whole_epoch; /* when the cluster was last whole */
    bool was_rescued;     /* since the last storm */
    unsigned storm_count, rescue_count;
};

void scenario_init(struct world *world);
