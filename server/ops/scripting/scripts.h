/* How a handler pays for compiling or running a script. The leader bounds each turn by this time,
 * so that it goes on beating. */
#pragma once

#include "server/ops/execution.h"
#include "server/script/script.h"

static inline struct script_limits turn_script_limits(const struct turn *turn) {
    return (struct script_limits){turn->clock_us, turn->script_timeout_us,
                                  headroom_fit(turn->dataset->headroom, SCRIPT_MEMORY_BYTES)};
}

static inline void turn_charge_script(struct turn *turn, const struct script_outcome *outcome) {
    turn->work += outcome->spent_us * (WORK_PER_MS / 1000);
    if (turn->script_spent_us) *turn->script_spent_us += outcome->spent_us;
}
