/* Decides which faults strike, where and when. Each run has its own few kinds, and its own moments
 * of the protocol to aim at: a mix of everything would mostly keep the cluster down. */
#pragma once

#include "proto/base/list.h"
#include "tests/sim/timers.h"

enum moment {
    MOMENT_ANY,
    MOMENT_START,
    MOMENT_ZNODE_SENT,
    MOMENT_VIEW_SENT,
    MOMENT_VIEW_WRITTEN,
    MOMENT_CANDIDACY,
    MOMENT_TAKEOVER,
    MOMENT_LEASED,
    MOMENT_RESET_WAIT,
    MOMENT_COPY,
    MOMENT_JOINER_AWAITED,
    MOMENT_JOINER_ADDED,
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

    const struct plot_step *step; /* the next one of this storm's plot, or NULL */
    struct timer plotted_strike;
    unsigned actor; /* the node that gave its cue */
};

void nemesis_init(struct world *world);

/* Begins a storm: random strikes, a plot, or both. In a gentle run it is one strike. */
void nemesis_unleash(struct world *world);
void nemesis_restrain(struct world *world);

/* Whether it will strike no more, and all faults have ended. */
bool nemesis_is_spent(const struct nemesis *nemesis);

void nemesis_notice(struct world *world, enum moment moment, unsigned node);

enum mending { MEND_ALL, MEND_BUT_LEAVE_DOWN };

/* Ends the faults that are in force. */
void nemesis_mend(struct world *world, enum mending mending);
