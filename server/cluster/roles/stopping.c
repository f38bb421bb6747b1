#include "server/cluster/roles/stopping.h"

#include "server/cluster/node.h"

#define DRAIN_US (20 * MS_US)
#define LEAVE_US SECOND_US
#define FINISH_CALLS_US (2 * SECOND_US)

void stopping_begin(struct partition *node) {
    if (node->stopping.begun) return;
    node->stopping = (struct stopping){.begun = true, .begun_boot_us = node->now.boot_us};
    node->follower.owes_ack = true; /* S2: it carries the wish to be dropped */
    node_unsettle(node);
}

static bool has_taken(struct partition *node, uint64_t span_us) {
    return node_is_due(node, node->stopping.begun_boot_us + span_us);
}

/* S1 */
static void hand_over(struct partition *node) {
    if (!list_is_empty(&node->serving.held) && !has_taken(node, DRAIN_US)) return;
    leader_release_promises(node);
    node_step_down(node, "it was asked to stop");
}

static bool is_last_member(const struct partition *node) {
    return node->view.member_count == 1 && node_is_member(node) &&
           node->registrar.ballot.view_version != NO_VIEW;
}

/* S3: an empty view proves that no copy is left, so the next start needs no operator. */
static void close_view(struct partition *node) {
    struct view last = {.cluster_id = node->view.cluster_id, .epoch = node->view.epoch};
    memcpy(last.last_node_id, node->self.id, sizeof last.last_node_id);
    if (node->restart.disk) last.last_incarnation = node->self.incarnation;
    registrar_write_view(node, &last);
}

static bool has_left(const struct partition *node) {
    if (node->config.standalone) return true;
    if (node->role == ROLE_LEADER) return false;
    if (!node->registrar.connected) return !node_is_member(node) || !follower_is_attached(node);
    bool must_be_dropped = node_is_member(node) && node->view.leader != node->self.incarnation;
    return registrar_is_ready(&node->registrar) && !candidacy_own(node) && !must_be_dropped;
}

void stopping_advance(struct partition *node) {
    if (!node->stopping.begun) return;
    if (node->role == ROLE_LEADER && !node->config.standalone) hand_over(node);
    if (node->role == ROLE_FOLLOWER && registrar_is_ready(&node->registrar) && is_last_member(node))
        close_view(node);
    if ((has_left(node) || has_taken(node, LEAVE_US)) &&
        (list_is_empty(&node->calls.in_transit) || has_taken(node, FINISH_CALLS_US)))
        outbox_exit(&node->outbox, NULL);
}
