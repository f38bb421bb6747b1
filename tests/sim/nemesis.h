/* Decides which faults strike, where and when. Each run has its own few kinds, and its own moments
 * of the protocol to aim at: a mix of everything would mostly keep the cluster down. */
#pragma once

#include "proto/base/list.h"
#include "tests/sim/timers.h"

enum moment {
    MOMENT_START,
    MOMENT_ZNODE_SENT,
    MOMENT_VIEW_SENT,
    MOMENT_VIEW_WRITTEN,
    MOMENT_CANDIDACY,
    MOMENT_TAKEOVER,
    MOMENT_RESET_WAIT,
    MOMENT_COPY,
    MOMENT_JOINER_AWAITED,
    MOMENT_RECORD,
    MOMENT_COMMIT,
    MOMENT_COUNT,
};

struct nemesis {
    unsigned kinds, moments; /* a bit for each that this run uses */
    unsigned strikes_left;
    struct timer next_strike, aimed_strike;
    unsigned aimed_node;
    struct list faults;
};

void nemesis_init(struct world *world);

/* Strikes that many times, at most. In a gentle run that is once. */
void nemesis_unleash(struct world *world, unsigned strike_count);

void nemesis_notice(struct world *world, enum moment moment, unsigned node);

enum mending { MEND_ALL, MEND_BUT_LEAVE_DOWN };

/* Ends the faults that are in force. */
void nemesis_mend(struct world *world, enum mending mending);
