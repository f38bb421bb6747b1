#include "server/cluster/roles/founding.h"

#include <stdio.h>

#include "server/cluster/node.h"
#include "server/cluster/roles/grounds.h"

#define SURVEY_INTERVAL_US (100 * MS_US)

void founding_init(struct founding *founding) {
    list_init(&founding->orders);
}

bool founding_is_writing(const struct partition *node) {
    return node->founding.phase == FOUNDING_WRITING;
}

static void enter(struct partition *node, enum founding_phase phase) {
    node->founding.phase = phase;
    node->founding.phase_boot_us = node->now.boot_us;
    if (phase == FOUNDING_IDLE) survey_end(node, &node->founding.survey);
    node_unsettle(node);
}

static void answer_orders(struct partition *node, const char *error) {
    LIST_EACH (call, &node->founding.orders, struct call, passage.in_queue) {
        if (error)
            reply_error(&call->reply, "ERR %s", error);
        else
            reply_ok(&call->reply);
        call->answered = 1;
        call_resolve(node, call, VERDICT_ANSWERED);
    }
    node->founding.obeying = false;
}

void founding_submit(struct partition *node, struct call *call) {
    list_append(&node->founding.orders, &call->passage.in_queue);
    if (node->config.standalone)
        answer_orders(node, "this node runs alone, so there is no cluster to reset");
    else if (!node->registrar.connected)
        answer_orders(node, "a reset needs ZooKeeper, which this node cannot reach");
    node_unsettle(node);
}

/* X4: a first survey shows whether a reset is needed, and a second one halts the nodes. */
static const char *grounds_from_operator(struct partition *node, const struct call *order) {
    struct founding *founding = &node->founding;
    if (founding->survey.halts) return "an operator reset the cluster";
    for (size_t i = 0; i < survey_count(&founding->survey); i++) {
        const struct inquiry *inquiry = survey_inquiry(&founding->survey, i);
        if (order->kind == CALL_FORCED_RESET) break;
        if (inquiry->refused) {
            answer_orders(node, "a live node refuses this one, and may be serving; correct the "
                                "password or the address, or add --force");
            return NULL;
        }
        if (inquiry->answered && inquiry->report.serving) {
            answer_orders(node, "the cluster has a leader that serves, and a reset would erase its "
                                "data; add --force to do it anyway");
            return NULL;
        }
    }
    founding->obeying = true;
    /* From here on data is dropped, so an order that runs out of time "may have been applied". */
    LIST_EACH (call, &founding->orders, struct call, passage.in_queue) call->passage.sendings = 1;
    founding->ordered_cluster_id = node->view.cluster_id;
    return NULL;
}

static void begin_survey(struct partition *node, const struct call *order) {
    struct founding *founding = &node->founding;
    founding->session = node->registrar.ballot.session;
    founding->view_version = node->registrar.ballot.view_version;
    founding->cluster_id = node->view.cluster_id;
    survey_begin(node, &founding->survey, order && founding->obeying);
    founding->survey.founds = true;
    survey_ask_all(node, &founding->survey);
    enter(node, FOUNDING_ASKING);
}

static void judge_survey(struct partition *node, const struct call *order) {
    struct founding *founding = &node->founding;
    survey_ask_all(node, &founding->survey); /* some may have registered meanwhile */
    if (!survey_is_over(node, &founding->survey, node->config.failure_timeout_us)) return;
    const char *grounds = order ? grounds_from_operator(node, order) : grounds_for_founding(node);
    if (grounds) snprintf(node->succession.cause, sizeof node->succession.cause, "%s", grounds);
    enter(node, grounds ? FOUNDING_WAITING : FOUNDING_IDLE);
}

/* X2 */
static void write_first_view(struct partition *node) {
    const struct survey *survey = &node->founding.survey;
    node_discard(node, node->succession.cause);
    struct view first = node_first_view(node);
    for (size_t i = 0; i < survey_count(survey); i++)
        first.epoch = MAX(first.epoch, survey_inquiry(survey, i)->report.epoch + 1);
    restart_claim(node, &first);
    node->role = ROLE_CANDIDATE;
    registrar_write_view(node, &first);
    enter(node, FOUNDING_WRITING);
}

static bool survey_still_counts(const struct partition *node) {
    const struct founding *founding = &node->founding;
    const struct ballot *ballot = &node->registrar.ballot;
    return ballot->session == founding->session && ballot->view_version == founding->view_version &&
           node->view.cluster_id == founding->cluster_id; /* Z3 */
}

static bool has_leader(const struct partition *node) {
    return node->role == ROLE_LEADER || follower_is_attached(node);
}

/* A member needs no new cluster: it can take this one over. */
static bool needs_cluster(const struct partition *node) {
    return !has_leader(node) &&
           (!node_is_member(node) || node->registrar.ballot.view_version == NO_VIEW);
}

void founding_advance(struct partition *node) {
    struct founding *founding = &node->founding;
    /* Once the nodes are halted, any of them may be the one that founds the next cluster. */
    bool is_obeyed = founding->obeying && node->view.cluster_id != founding->ordered_cluster_id;
    if (is_obeyed && has_leader(node)) answer_orders(node, NULL);
    const struct call *order = LIST_FRONT(&founding->orders, struct call, passage.in_queue);
    if (!order) founding->obeying = false;
    if (is_obeyed) order = NULL;
    if (!needs_cluster(node)) founding->leaderless_since_boot_us = node->now.boot_us;
    if (!registrar_is_ready(&node->registrar) || !node->candidacy.admitted) return;

    bool is_wanted = (order || needs_cluster(node)) && !node->stopping.begun;
    if (founding->phase != FOUNDING_IDLE &&
        (!is_wanted || !survey_still_counts(node) || founding->phase == FOUNDING_WRITING)) {
        enter(node, FOUNDING_IDLE);
    } else if (founding->phase == FOUNDING_ASKING) {
        judge_survey(node, order);
    } else if (founding->phase == FOUNDING_WAITING) {
        if (node_is_due(node, founding->phase_boot_us + PROMISE_US)) write_first_view(node);
    } else if (is_wanted) {
        uint64_t since_boot_us = MAX(founding->phase_boot_us, founding->leaderless_since_boot_us);
        if (order || node_is_due(node, since_boot_us + SURVEY_INTERVAL_US))
            begin_survey(node, order);
    }
}
