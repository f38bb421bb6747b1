#include "server/cluster/roles/membership.h"

#include "proto/base/units.h"
#include "server/cluster/node.h"

#define CAUGHT_UP_US (20 * MS_US)
#define FIRST_PENALTY_US SECOND_US
#define MAX_PENALTY_US (30 * SECOND_US)
#define FORGIVEN_AFTER_US (60 * SECOND_US)

/* A joiner that keeps falling silent for a moment must not pin the log for ever. */
#define MAX_JOINER_LAG_BYTES (4 * MAX_COMMAND_BYTES)

/* A follower whose leases always arrive too late stops the cluster just as a silent one does. */
static bool is_silent_for(struct partition *node, const struct replica *replica, uint64_t span_us) {
    return node_has_waited(node, replica->timely_boot_us, span_us);
}

/* D3: with several followers and none to be heard, the fault is likelier to be ours. */
static bool hears_nobody(struct partition *node) {
    size_t follower_count = 0;
    EACH_REPLICA (replica, node) {
        if (!replica->member) continue;
        if (!is_silent_for(node, replica, node->config.failure_timeout_us / 4)) return false;
        follower_count++;
    }
    return follower_count >= 2;
}

/* Why the replica should go, or NULL. The leader is quicker to judge than its followers (D2). */
static const char *fault_of(struct partition *node, const struct replica *replica) {
    uint64_t timeout_us = node->config.failure_timeout_us;
    if (replica->leaving) return "it is stopping";
    if (replica->hung_up) return "its connection closed";
    if (!is_silent_for(node, replica, timeout_us / 2)) return NULL;
    if (hears_nobody(node) && !is_silent_for(node, replica, 2 * timeout_us)) return NULL;
    return "it is silent, or too slow";
}

static void stop_waiting(struct partition *node, struct replica *replica) {
    if (node->now.boot_us > replica->rejoin_boot_us + FORGIVEN_AFTER_US) replica->penalty_us = 0;
    replica->penalty_us = MIN(MAX(2 * replica->penalty_us, FIRST_PENALTY_US), MAX_PENALTY_US);
    replica->rejoin_boot_us = node->now.boot_us + replica->penalty_us; /* D5 */
    replica->waited = replica->member = false;
    replica_stop_feed(node, replica, replica->penalty_us, replica->leaving ? "" : DROPPED_REASON);
}

/* M4, Z1, Z4: the waiting set shrinks only to a view that is confirmed, and is there. */
static void follow_view(struct partition *node, struct replica *replica) {
    if (view_member(&node->view, replica->identity.incarnation)) {
        if (!replica->member) NODE_LOG(node, "%s is in sync", replica->identity.id);
        replica->member = true;
    } else if (replica->waited && registrar_view_is_settled(&node->registrar) &&
               (replica->member || fault_of(node, replica))) {
        stop_waiting(node, replica);
    }
}

static bool is_caught_up(const struct partition *node, const struct replica *replica) {
    if (replica->feed != FEED_LOG || replica->acked_slices < replica->sent_slices) return false;
    if (node->now.boot_us > replica->granted_boot_us + LEASE_US - BEAT_US) return false;
    if (replica->acked_index == node->log.last_index) return true;
    uint64_t oldest_boot_us = log_record(&node->log, replica->acked_index + 1)->added_boot_us;
    return node->now.boot_us - oldest_boot_us < CAUGHT_UP_US;
}

static void mind_outsider(struct partition *node, struct replica *replica) {
    uint64_t timeout_us = node->config.failure_timeout_us;
    if (!replica->contact) {
        if (node->now.boot_us > replica->rejoin_boot_us + FORGIVEN_AFTER_US || !replica->penalty_us)
            leader_forget(node, replica);
    } else if (node_has_waited(node, replica->heard_boot_us, 2 * timeout_us) ||
               (replica->feed != FEED_NONE &&
                log_bytes_after(&node->log, replica->acked_index) >
                    node->config.backlog_bytes +
                        headroom_fit(node->config.headroom, MAX_JOINER_LAG_BYTES))) {
        contact_close(&node->outbox, leader_detach(node, replica));
    } else if (is_caught_up(node, replica) && !fault_of(node, replica) &&
               node->registrar.connected && registrar_view_is_settled(&node->registrar)) {
        if (replica->identity.max_memory < node->self.max_memory)
            NODE_LOG(node,
                     "%s has less --max-memory than this node, so the cluster will hold at most %s",
                     replica->identity.id, units_format_size(replica->identity.max_memory).text);
        replica->waited = true; /* M2 */
        replica->waited_since_boot_us = node->now.boot_us;
        replica->granted_boot_us = 0;
        leader_beat_now(node);
    }
}

static bool may_be_added(struct partition *node, const struct replica *replica) {
    return replica->waited && !replica->member && !fault_of(node, replica) &&
           node->committed_index >= node->leader.inherited_index && /* E6 */
           replica->acked_index >= node->committed_index &&         /* M3 */
           replica->floor_index <= node->committed_index &&         /* M3 */
           replica->granted_boot_us != 0 &&                         /* M3 */
           node->view.member_count < MAX_NODES &&
           !view_member_named(&node->view, &replica->identity);
}

static void change_view(struct partition *node) {
    struct view next = node->view;
    EACH_REPLICA (replica, node) {
        const char *fault = replica->member ? fault_of(node, replica) : NULL;
        if (!fault) continue;
        NODE_LOG(node, "dropping %s: %s", replica->identity.id, fault);
        view_remove(&next, replica->identity.incarnation);
    }
    EACH_REPLICA (replica, node) {
        if (!may_be_added(node, replica)) continue;
        next.members[next.member_count++] = replica->identity;
        break;
    }
    if (!view_equals(&next, &node->view)) registrar_write_view(node, &next);
}

/* Z4: a lease that is good after the view was found missing shows that nobody has succeeded us. */
static void restore_view(struct partition *node) {
    if (node->now.boot_us >= node->leader.lease_end_boot_us) return;
    NODE_LOG(node, "ZooKeeper has lost the view; putting it back");
    registrar_write_view(node, &node->view);
}

static void explain_stall(struct partition *node) {
    const struct replica *missing = NULL;
    EACH_REPLICA (replica, node)
        if (replica->waited && is_silent_for(node, replica, node->config.failure_timeout_us))
            missing = replica;

    if (missing && !node->registrar.connected) {
        node_wait_for(node, "%s to answer, or for ZooKeeper to return so that it can be dropped",
                      missing->identity.id);
    } else if (missing && node->registrar.ballot.view_version == NO_VIEW) {
        node_wait_for(node, "%s to answer, since ZooKeeper has lost the view. " RESET_ADVICE,
                      missing->identity.id);
    } else {
        node_stop_waiting(node);
    }
}

void membership_advance(struct partition *node) {
    EACH_REPLICA (replica, node) {
        follow_view(node, replica);
        if (!replica->waited) mind_outsider(node, replica);
    }
    leader_recount(node);
    explain_stall(node);
    if (!registrar_is_ready(&node->registrar) || node->stopping.begun) return;
    if (node->registrar.ballot.view_version == NO_VIEW)
        restore_view(node);
    else
        change_view(node);
}
