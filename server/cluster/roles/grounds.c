#include "server/cluster/roles/grounds.h"

#include "server/cluster/node.h"

/* One node acts, so that they do not race: the first in the queue that answered. */
static bool is_first_to_answer(const struct partition *node) {
    const struct ballot *ballot = &node->registrar.ballot;
    for (size_t i = 0; i < ballot->candidate_count; i++) {
        const struct report *report =
            survey_report(&node->founding.survey, &ballot->candidates[i].identity);
        if (report) return same_id(&report->identity, &node->self);
    }
    return false;
}

static size_t count_registered_ids(const struct ballot *ballot) {
    size_t count = 0;
    for (size_t i = 0; i < ballot->candidate_count; i++) {
        const struct identity *identity = &ballot->candidates[i].identity;
        size_t first = 0;
        while (!same_id(&ballot->candidates[first].identity, identity)) first++;
        count += first == i && identity->incarnation;
    }
    return count;
}

static bool has_waited_long(struct partition *node) {
    return node_has_waited(node, node->founding.leaderless_since_boot_us,
                           node->config.failure_timeout_us);
}

/* A node's default id is its address, so it may be back under another one. */
static bool waits_for_renaming(struct partition *node, const char *id, uint64_t incarnation) {
    const struct report *holder = restart_holder_of(&node->founding.survey, incarnation);
    if (!holder || strcmp(holder->identity.id, id) == 0) return false;
    node_wait_for(node, "%s, whose files %s has; restart that node with --node-id %s", id,
                  holder->identity.id, id);
    return true;
}

/* A reset erases the data, so it is no advice where a node lives. */
static void wait_for_answer(struct partition *node, const struct identity *other, const char *why) {
    const struct survey *survey = &node->founding.survey;
    if (waits_for_renaming(node, other->id, other->incarnation)) return;
    node_wait_for(node, "%s to answer at %s (%s), %s%s", other->id, other->address,
                  survey_failure_at(survey, other->address), why,
                  survey_was_refused_at(survey, other->address) ? "" : ". " RESET_ADVICE);
}

/* Z5 */
static const char *grounds_without_view(struct partition *node) {
    const struct ballot *ballot = &node->registrar.ballot;
    size_t registered_count = count_registered_ids(ballot);
    if (registered_count < node->config.cluster_size) {
        node->founding.leaderless_since_boot_us = node->now.boot_us; /* nothing is overdue yet */
        node_wait_for(node,
                      "%zu nodes to found the cluster; %zu registered so far. Start the others, "
                      "lower --cluster-size, or run `zcache cluster reset` to start with these",
                      node->config.cluster_size, registered_count);
        return NULL;
    }
    for (size_t i = 0; i < ballot->candidate_count; i++) {
        const struct identity *other = &ballot->candidates[i].identity;
        const struct report *report = survey_report(&node->founding.survey, other);
        bool is_blank = same_id(other, &node->self) ? !node->has_joined : report && report->blank;
        if (is_blank || !other->incarnation) continue;
        if (!report)
            wait_for_answer(node, other, "before the cluster is founded");
        else if (has_waited_long(node))
            node_wait_for(
                node, "the leader to put back the view, which ZooKeeper has lost. " RESET_ADVICE);
        return NULL;
    }
    bool is_ours_to_do = is_first_to_answer(node) || node->registrar.change == CHANGE_ORPHANED;
    return is_ours_to_do ? "all nodes are new, so this one founded the cluster" : NULL;
}

static bool is_reset_overdue(struct partition *node) {
    uint64_t after_us = node->config.reset_after_us;
    bool may_reset = node->view.member_count == 0 || view_member_named(&node->view, &node->self);
    return after_us && may_reset &&
           node_is_due(node, node->founding.leaderless_since_boot_us + after_us);
}

/* Every node that is about to join must have room for what is loaded. */
static uint64_t least_memory(const struct partition *node) {
    const struct survey *survey = &node->founding.survey;
    uint64_t least = node->self.max_memory;
    for (size_t i = 0; i < survey_count(survey); i++) {
        const struct inquiry *inquiry = survey_inquiry(survey, i);
        if (inquiry->answered) least = MIN(least, inquiry->report.identity.max_memory);
    }
    return least;
}

/* A survey after the load gives the grounds, as the files may turn out to be damaged. */
static const char *once_loaded(struct partition *node, const char *grounds) {
    return restart_load(node, least_memory(node)) ? grounds : NULL;
}

static const char *grounds_when_overdue(struct partition *node) {
    const struct report *own = survey_report(&node->founding.survey, &node->self);
    if (!restart_is_trusted(own, &node->view))
        return "--reset-after has passed, so the cluster starts empty";
    return once_loaded(node,
                       "--reset-after has passed, so the cluster starts from this node's files");
}

/* S3 */
static bool waits_for_last_node(struct partition *node) {
    struct identity last = {0};
    memcpy(last.id, node->view.last_node_id, sizeof last.id);
    const struct report *report = survey_report(&node->founding.survey, &last);
    bool has_restarted = report && report->identity.incarnation != node->view.last_incarnation;
    if (!node->view.last_incarnation || has_restarted) return false;
    if (waits_for_renaming(node, last.id, node->view.last_incarnation)) return true;
    node_wait_for(node, "%s to start, as it was the last to stop and has the latest entries%s",
                  last.id, has_waited_long(node) ? ". " RESET_ADVICE : "");
    return true;
}

/* If the last node has lost its files, the caches' definitions may be in the others' alone. */
static bool waits_for_definitions(struct partition *node) {
    size_t registered_count = count_registered_ids(&node->registrar.ballot);
    if (!node->view.last_incarnation || restart_has_definitions(node) ||
        registered_count >= node->config.cluster_size)
        return false;
    node_wait_for(node,
                  "%zu nodes, which may have saved the caches' definitions; %zu registered so far. "
                  "Start the others, or run `zcache cluster reset` to start without them",
                  node->config.cluster_size, registered_count);
    return true;
}

/* X5 */
static const char *grounds_with_all_restarted(struct partition *node) {
    const struct report *best = restart_best_placed(&node->founding.survey, &node->view);
    if (!best)
        return is_first_to_answer(node)
                   ? "every node that held the data has restarted, so the cluster starts empty"
                   : NULL;
    if (same_id(&best->identity, &node->self))
        return once_loaded(node, "every node that held the data has restarted, and this one has "
                                 "the latest saved entries");
    node_wait_for(node, "%s to load its saved entries", best->identity.id);
    return NULL;
}

/* X1, X3 */
static const char *grounds_with_view(struct partition *node) {
    const struct identity *unheard = NULL;
    for (size_t i = 0; i < node->view.member_count; i++) {
        const struct identity *member = &node->view.members[i];
        const struct report *report = survey_report(&node->founding.survey, member);
        if (!report) {
            unheard = member;
        } else if (report->identity.incarnation == member->incarnation) {
            node_wait_for(node, "%s, which holds the data, to lead", member->id);
            return NULL;
        }
    }
    bool has_files = restart_best_placed(&node->founding.survey, &node->view) != NULL;
    if (!unheard && !waits_for_last_node(node) && (has_files || !waits_for_definitions(node)))
        return grounds_with_all_restarted(node);
    if (is_reset_overdue(node)) return grounds_when_overdue(node);
    if (unheard) wait_for_answer(node, unheard, "as it may still hold the data");
    return NULL;
}

const char *grounds_for_founding(struct partition *node) {
    return node->founding.view_version == NO_VIEW ? grounds_without_view(node)
                                                  : grounds_with_view(node);
}
