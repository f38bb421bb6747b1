#include "server/cluster/roles/candidacy.h"

#include <stdio.h>

#include "server/cluster/node.h"

const struct candidate *candidacy_own(const struct partition *node) {
    const struct ballot *ballot = &node->registrar.ballot;
    for (size_t i = 0; i < ballot->candidate_count; i++) {
        const struct candidate *candidate = &ballot->candidates[i];
        if (candidate->ours && candidate->identity.incarnation == node->self.incarnation)
            return candidate;
    }
    return NULL;
}

static void refuse_to_run(struct partition *node, const struct identity *namesake) {
    char error[2 * NOTE_BYTES];
    snprintf(error, sizeof error,
             "another live node, at %s, already has the id \"%s\"; give each its own --node-id",
             namesake->address, namesake->id);
    outbox_exit(&node->outbox, error);
}

/* Another process registered our id. Usually it is ours from before a restart. */
static void challenge_namesake(struct partition *node, const struct candidate *namesake) {
    struct survey *survey = &node->candidacy.namesake;
    if (!survey->begun) survey_begin(node, survey, false);
    survey_ask(node, survey, &namesake->identity);
    if (!survey_is_over(node, survey, node->config.failure_timeout_us)) return;

    const struct report *report = survey_report_at(survey, namesake->identity.address);
    bool lives = report && same_id(&report->identity, &node->self) &&
                 !same_process(report->identity.incarnation, node->self.incarnation);
    bool is_older = lives && report->uptime_us > node->now.boot_us - node->started_boot_us;
    if (lives && (is_older || !node->candidacy.admitted))
        refuse_to_run(node, &report->identity);
    else
        registrar_withdraw(node, namesake);
    survey_end(node, survey);
}

void candidacy_advance(struct partition *node) {
    if (!registrar_is_ready(&node->registrar)) return;
    const struct ballot *ballot = &node->registrar.ballot;
    bool wants_one = !node->stopping.begun || node->role != ROLE_FOLLOWER;
    const struct candidate *own = wants_one ? candidacy_own(node) : NULL;

    for (size_t i = 0; i < ballot->candidate_count; i++) {
        const struct candidate *candidate = &ballot->candidates[i];
        if (candidate == own || !same_id(&candidate->identity, &node->self)) continue;
        if (same_process(candidate->identity.incarnation, node->self.incarnation)) {
            registrar_withdraw(node, candidate);
            return;
        }
        if (wants_one && (!own || candidate < own)) {
            challenge_namesake(node, candidate);
            return;
        }
    }
    survey_end(node, &node->candidacy.namesake);
    if (own && !node->candidacy.admitted) {
        node->candidacy.admitted = true;
        node_unsettle(node);
    }
    if (!own && wants_one) registrar_enqueue(node);
}
