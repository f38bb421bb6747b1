#include "server/cluster/roles/succession.h"

#include <stdio.h>

#include "server/cluster/node.h"

/* Watches cover only the view and our predecessor, so without a leader we also look. */
#define POLL_US (100 * MS_US)

static const char *leader_id(const struct partition *node) {
    const struct identity *leader = view_member(&node->view, node->view.leader);
    return leader ? leader->id : "nobody";
}

static void restart_timer(struct partition *node, const struct candidate *lowest) {
    struct succession *succession = &node->succession;
    succession->lowest_sequence = lowest->sequence;
    succession->epoch = node->view.epoch;
    succession->lowest_since_boot_us = node->now.boot_us;
    survey_end(node, &succession->lowest);
}

static bool lowest_has_stood_for(struct partition *node, uint64_t span_us) {
    return node_has_waited(node, node->succession.lowest_since_boot_us, span_us);
}

static bool has_member_in_queue(const struct partition *node) {
    for (size_t i = 0; i < node->view.member_count; i++)
        if (ballot_candidate(&node->registrar.ballot, node->view.members[i].incarnation))
            return true;
    return false;
}

static void take_over(struct partition *node) {
    if (node->role == ROLE_FOLLOWER) {
        node->role = ROLE_CANDIDATE;
        node->route_version++;
        snprintf(node->succession.cause, sizeof node->succession.cause,
                 "%s has lost its place in the election, and this is the lowest node in sync",
                 leader_id(node));
    }
    if (!node_is_due(node, follower_promise_end_boot_us(&node->follower))) return; /* E2 */
    struct view next = node->view;
    if (next.leader != node->self.incarnation) view_remove(&next, next.leader); /* E3 */
    next.leader = node->self.incarnation;
    next.epoch++;
    registrar_write_view(node, &next);
}

/* E7: a leader that serves has only lost its session. Once it is back, we queue behind it. */
static void stand_as_lowest(struct partition *node, const struct candidate *own) {
    if (!follower_is_attached(node) || follower_complaint(node))
        take_over(node);
    else if (ballot_candidate(&node->registrar.ballot, node->view.leader))
        registrar_withdraw(node, own);
    else
        registrar_refresh(node, POLL_US);
}

/* D4: why a lowest candidate that is not the leader should lose its place, or NULL. */
static const char *complaint_about(struct partition *node, const struct candidate *lowest) {
    /* It may rightly wait for its own verdict on the leader, and then for its promise to end. */
    if (lowest_has_stood_for(node, node->config.failure_timeout_us + 2 * PROMISE_US))
        return "it does not take over";
    if (!lowest_has_stood_for(node, REDIAL_GRACE_US)) return NULL;

    struct survey *survey = &node->succession.lowest;
    if (!survey->begun) survey_begin(node, survey, false);
    survey_ask(node, survey, &lowest->identity);
    if (!survey_is_over(node, survey, node->config.failure_timeout_us)) return NULL;
    const struct report *report = survey_report(survey, &lowest->identity);
    bool lives = report && same_process(report->identity.incarnation, lowest->identity.incarnation);
    return lives ? NULL : "it is gone";
}

static void watch_lowest(struct partition *node, const struct candidate *lowest) {
    bool is_leader = lowest->identity.incarnation == node->view.leader;
    const char *complaint = is_leader ? follower_complaint(node) : complaint_about(node, lowest);
    if (!complaint) return;
    NODE_LOG(node, "removing %s from the election: %s", lowest->identity.id, complaint);
    registrar_accuse(node, lowest);
}

static void act_on_ballot(struct partition *node) {
    const struct ballot *ballot = &node->registrar.ballot;
    const struct candidate *own = candidacy_own(node);
    const struct candidate *lowest = &ballot->candidates[0];
    bool is_eligible = own && ballot->view_version != NO_VIEW && !node->stopping.begun;
    bool is_next = is_eligible && own == lowest && node_is_member(node); /* E1 */
    if (node->role == ROLE_CANDIDATE && !is_next && node->registrar.change == CHANGE_NONE)
        node_step_down(node, "it is no longer the lowest node in sync");
    if (!is_eligible) return;

    if (lowest->sequence != node->succession.lowest_sequence ||
        node->view.epoch != node->succession.epoch || follower_trusts_leader(node))
        restart_timer(node, lowest);
    if (is_next)
        stand_as_lowest(node, own);
    else if (node_is_member(node))
        watch_lowest(node, lowest); /* D1 */
    else if (own == lowest && has_member_in_queue(node))
        registrar_withdraw(node, own);
}

/* It acts before it looks again, or a ZooKeeper slower than POLL_US would never let it act. */
void succession_advance(struct partition *node) {
    if (registrar_is_ready(&node->registrar) && !founding_is_writing(node)) act_on_ballot(node);
    if (!follower_trusts_leader(node)) registrar_refresh(node, POLL_US);
}
