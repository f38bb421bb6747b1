/* Changes of role. */
#include "server/cluster/node.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "proto/base/random.h"
#include "proto/base/units.h"

void node_wait_for(struct partition *node, const char *format, ...) {
    char text[sizeof node->waiting_for];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (strcmp(text, node->waiting_for) == 0) return;
    memcpy(node->waiting_for, text, sizeof text);
    NODE_LOG(node, "waiting for %s", text);
}

void node_stop_waiting(struct partition *node) {
    node->waiting_for[0] = 0;
}

void node_compare_flags(struct partition *node) {
    struct cache_settings asked = node->config.default_cache;
    struct cache_settings found = dataset_default_settings(node->dataset);
    if (asked.max_entries == found.max_entries && asked.default_ttl_ms == found.default_ttl_ms &&
        asked.policy == found.policy)
        return;
    NODE_LOG(node,
             "this node's --max-entries, --default-ttl and --policy are ignored: the cache "
             "`default` is already defined, with %" PRIu64 ", %s and %s (0 is none); change it "
             "with `zcache cache set default`",
             found.max_entries, units_format_time(found.default_ttl_ms).text,
             policy_name(found.policy));
}

void node_step_down(struct partition *node, const char *cause) {
    if (node->role == ROLE_LEADER) {
        NODE_LOG(node, "no longer leading epoch %" PRIu64 ": %s", node->leader.epoch, cause);
        leader_end(node);
    } else if (node->role == ROLE_CANDIDATE) {
        NODE_LOG(node, "no longer taking over: %s", cause);
    }
    node->role = ROLE_FOLLOWER;
    follower_restart(node);
}

void node_discard(struct partition *node, const char *cause) {
    node_step_down(node, cause);
    if (node->copy == COPY_BLANK) return;
    NODE_LOG(node, "dropping this node's copy of the data: %s", cause);
    restart_forget(node);
    node->self.incarnation++;
    node->copy = COPY_BLANK;
    node->applied_index = 0;
    dataset_discard(node->dataset);
    sessions_clear(&node->sessions);
    log_restart(&node->log, 0, 0);
}

struct view node_first_view(struct partition *node) {
    return (struct view){.cluster_id = random_next(&node->random_state) | 1,
                         .epoch = node->epoch + 1,
                         .leader = node->self.incarnation,
                         .member_count = 1,
                         .members = {node->self}};
}

static void take_the_lead(struct partition *node) {
    follower_restart(node);
    if (node->copy == COPY_BLANK) {
        restart_found(node);
        node->copy = COPY_WHOLE;
    }
    /* E6: the tail is applied, but stays uncommitted until every member holds it. */
    if (!changes_apply_log(node, node->log.last_index)) {
        node_discard(node, "its log holds a malformed record");
        return;
    }
    NODE_LOG(node, "leading epoch %" PRIu64 ": %s", node->view.epoch, node->succession.cause);
    node->role = ROLE_LEADER;
    node->has_joined = true;
    node_stop_waiting(node);
    leader_begin(node);
    calls_resend(node);
}

static void learn_new_epoch(struct partition *node, bool new_cluster) {
    const struct view *view = &node->view;
    if (new_cluster) {
        node->epoch = node->committed_index = 0;
        if (node->copy != COPY_BLANK) node_discard(node, "the cluster was reset");
    }
    node->epoch = MAX(node->epoch, view->epoch);
    if (view->leader == node->self.incarnation) {
        take_the_lead(node);
    } else if (new_cluster || node->role != ROLE_FOLLOWER || node->follower.epoch < view->epoch) {
        const struct identity *leader = view_member(view, view->leader);
        char cause[NOTE_BYTES];
        snprintf(cause, sizeof cause, "%s leads epoch %" PRIu64, leader ? leader->id : "nobody",
                 view->epoch);
        node_step_down(node, cause); /* E4, Z2 */
    }
}

void node_learn_view(struct partition *node, const struct view *view) {
    if (view_equals(view, &node->view)) return;
    bool was_member = node_is_member(node);
    bool new_cluster = view->cluster_id != node->view.cluster_id;
    bool new_epoch = new_cluster || view->epoch != node->view.epoch;
    bool new_leader = view->leader != node->view.leader;
    node->view = *view;
    node->route_version++;
    node->failovers += new_epoch && !new_cluster;

    if (new_epoch) {
        learn_new_epoch(node, new_cluster);
    } else if (new_leader) {
        node_step_down(node, "the view names no leader"); /* S3 */
    } else if (node->role != ROLE_LEADER && was_member != node_is_member(node)) {
        NODE_LOG(node,
                 was_member ? "no longer in sync: dropped from the view of epoch %" PRIu64
                            : "in sync: added to the view of epoch %" PRIu64,
                 view->epoch);
    }
}
