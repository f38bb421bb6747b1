/* All that the simulator knows of a node's insides. A node that is down gives false or zero. */
#pragma once

#include "tests/sim/node/host.h"

/* Enough to tell, from one turn to the next, where the protocol stands. */
struct glimpse {
    uint64_t incarnation, committed_index;
    bool leads, serves, stands, waits_to_reset;
    unsigned awaited_joiners;
};

struct glimpse insight_glimpse(const struct world *world, const struct host *host);

/* Whether it would answer a read from its own data now, even if it is frozen. */
bool insight_serves(const struct world *world, const struct host *host);

bool insight_is_member(const struct host *host, const struct view *view);
bool insight_holds_data(const struct host *host, const struct view *view);
bool insight_heads_view(const struct host *host, const struct view *view);

/* Whether it leads or follows in that view, with nothing left to do or to wait for. */
bool insight_is_at_rest(const struct host *host, const struct view *view);

/* The last view that it has seen, with the joiners that it waits for as members. */
struct view insight_view(const struct host *host);

/* The workload's keys that it has loaded from its files and does not serve yet, a bit for each. */
unsigned insight_loaded_keys(const struct host *host);

/* The incarnation of its copy, or 0 if it has taken none yet. */
uint64_t insight_copy(const struct host *host);

/* The cluster that it leads, or 0. */
uint64_t insight_led_cluster(const struct host *host);

struct copy_summary {
    uint64_t applied_index, digest;
};

struct copy_summary insight_summarize_copy(const struct host *host);

/* What memory pressure or ten idle minutes would do. */
void insight_forget_outcomes(struct host *host);
