/* A fixture for tests that each need one leader with no limits. */
#pragma once

#include "tests/unit/ops/leader.h"

static struct leader *leader;

static inline void open_leader(void) {
    leader = leader_open_unbounded();
}

static inline void close_leader(void) {
    leader_close(leader);
}
