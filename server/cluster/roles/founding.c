#include "server/cluster/roles/founding.h"

#include <stdio.h>

#include "proto/base/random.h"
#include "server/cluster/node.h"

#define SURVEY_INTERVAL_US (100 * MS_US)

void founding_init(struct founding *founding) {
    list_init(&founding->orders);
}

bool founding_is_writing(const struct partition *node) {
    return node->founding.phase == FOUNDING_WRITING;
}

static void enter(struct partition *node, unsigned phase) {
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

/* Z5. These return the grounds for founding, or NULL. */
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
    const char *grounds = order                               ? grounds_from_operator(node, order)
                          : founding->view_version == NO_VIEW ? grounds_without_view(node)
                                                              : grounds_with_view(node);
    if (grounds) snprintf(node->succession.cause, sizeof node->succession.cause, "%s", grounds);
    enter(node, grounds ? FOUNDING_WAITING : FOUNDING_IDLE);
}

/* X2 */
static void write_first_view(struct partition *node) {
    const struct survey *survey = &node->founding.survey;
    node_discard(node, node->succession.cause);
    struct view first = {.cluster_id = random_next(&node->random_state) | 1,
                         .epoch = node->epoch + 1,
                         .leader = node->self.incarnation,
                         .member_count = 1,
                         .members = {node->self}};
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
