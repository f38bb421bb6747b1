/* Keeps exactly one znode of this node's in the election: one of this incarnation, in the current
 * session (E1, D4, Z6). It also refuses to run beside an older live node with the same id. */
#pragma once

#include "server/cluster/roles/survey.h"

struct candidacy {
    bool admitted; /* it has had a znode, so no other node was running under its id */
    struct survey namesake;
};

void candidacy_advance(struct partition *node);

/* This node's znode in the ballot, or NULL. */
const struct candidate *candidacy_own(const struct partition *node);
