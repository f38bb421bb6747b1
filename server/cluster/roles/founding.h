/* Starts a new cluster (X2), on the grounds of grounds.h or the operator's order (X4). Its data
 * comes from a member's files if X5 allows, and is otherwise empty. */
#pragma once

#include "server/cluster/roles/survey.h"

#define RESET_ADVICE                                                                          \
    "If it is gone for good, make sure that it is stopped, then run `zcache cluster reset`, " \
    "which starts the cluster empty"

enum founding_phase { FOUNDING_IDLE, FOUNDING_ASKING, FOUNDING_WAITING, FOUNDING_WRITING };

struct founding {
    enum founding_phase phase;
    uint64_t phase_boot_us;
    uint64_t leaderless_since_boot_us;
    struct survey survey;

    /* What ZooKeeper held before the survey. Its answers count only while that stands. */
    uint64_t session, cluster_id;
    int32_t view_version;

    struct list orders;          /* the operator's calls */
    bool obeying;                /* past the point of refusing them */
    uint64_t ordered_cluster_id; /* the cluster that they are to end */
};

void founding_init(struct founding *founding);
void founding_submit(struct partition *node, struct call *call);
void founding_advance(struct partition *node);

/* Whether this node is a candidate for a cluster of its own making. */
bool founding_is_writing(const struct partition *node);
