/* What the leader does for its caches between commands: it drops what is due, too old or over a
 * limit, and tells followers what reads have changed.
 *
 * A call looks at the caches that were used since the last one, and at the next few of the others,
 * so its cost does not grow with their number. */
#pragma once

#include "server/ops/execution.h"

/* Puts the keyspace among those that the next call looks at. */
static inline void upkeep_request(struct dataset *dataset, struct keyspace *keyspace) {
    if (list_is_empty(&keyspace->in_tending)) list_append(&dataset->tending, &keyspace->in_tending);
}

/* True if the turn ended first. */
bool upkeep_advance(struct turn *turn);
