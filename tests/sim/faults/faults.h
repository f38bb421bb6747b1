/* The kinds of fault, and how each begins and ends. */
#pragma once

#include "tests/sim/network/network.h"

/* Once it has begun, its fields say what is to be undone. */
struct fault {
    struct list in_nemesis;
    struct timer end;
    const struct fault_kind *kind;
    unsigned node;
    unsigned downed, paused; /* sets of nodes */
    bool stops_zookeeper, fills_disk;
    struct obstacle obstacle; /* if it has a `from` */
};

struct fault_kind {
    const char *name;
    void (*begin)(struct world *world, struct fault *fault);
    bool tolerated;     /* alone, it costs no client an error, unless that is tied to its node */
    bool hides_no_node; /* so it may strike while the operator resets (X4) */
};

enum fault_name {
    FAULT_CRASH,
    FAULT_CRASH_ALL,
    FAULT_POWER_CUT,
    FAULT_POWER_CUT_ALL,
    FAULT_FULL_DISK,
    FAULT_TERMINATE,
    FAULT_TERMINATE_ALL,
    FAULT_FREEZE,
    FAULT_CUT_LINK,
    FAULT_CUT_FROM_PEERS,
    FAULT_ISOLATE,
    FAULT_CUT_FROM_CLIENTS,
    FAULT_CUT_FROM_ZOOKEEPER,
    FAULT_SLOW,
    FAULT_DISTANCE,
    FAULT_FLAKY,
    FAULT_BREAK_ZOOKEEPER_LINK,
    FAULT_EXPIRE_SESSION,
    FAULT_ZOOKEEPER_OUTAGE,
    FAULT_WIPE,
    FAULT_DEAF_CLIENTS,
    FAULT_LATE_REPLIES,
    FAULT_FORGET,
    FAULT_STATUS,
    FAULT_RESET,
    FAULT_COUNT,
};

extern const struct fault_kind fault_kinds[FAULT_COUNT];

void fault_undo(struct world *world, struct fault *fault);
