#include "server/cluster/reports/status.h"

#include "server/cluster/node.h"

#define BALLOT_PATIENCE_US (200 * MS_US)
#define ANSWER_PATIENCE_US (500 * MS_US)

void status_init(struct status *status) {
    list_init(&status->waiting);
    list_init(&status->asking);
}

void status_submit(struct partition *node, struct call *call) {
    list_append(&node->status.waiting, &call->passage.in_queue);
    node_unsettle(node);
}

void status_write_figure(struct json_writer *json, const char *key, bool known, uint64_t figure) {
    if (known)
        json_unsigned(json_key(json, key), figure);
    else
        json_null(json_key(json, key));
}

static void write_figures(struct json_writer *json, const struct report *report) {
    static const struct report unknown;
    bool known = report != NULL;
    if (!known) report = &unknown;
    status_write_figure(json, "entries", known, report->stats.entries);
    status_write_figure(json, "used_memory", known, report->stats.used_bytes);
    status_write_figure(json, "max_memory", known, report->identity.max_memory);
    status_write_figure(json, "hits", known, report->stats.hits);
    status_write_figure(json, "misses", known, report->stats.misses);
    status_write_figure(json, "evictions", known, report->stats.evictions);
    status_write_figure(json, "expiries", known, report->stats.expiries);
    status_write_figure(json, "uptime_s", known, report->uptime_us / SECOND_US);
    status_write_figure(json, "log_index", known, report->log_index);
}

static bool is_tightest(const struct view *view, const struct identity *member) {
    bool has_larger = false;
    for (size_t i = 0; i < view->member_count; i++) {
        if (view->members[i].max_memory < member->max_memory) return false;
        has_larger |= view->members[i].max_memory > member->max_memory;
    }
    return has_larger;
}

static void write_note(const struct partition *node, struct json_writer *json,
                       const struct identity *identity, const struct report *report) {
    struct buffer note = {0};
    if (!report)
        buffer_printf(&note, "%s", survey_failure_at(&node->status.survey, identity->address));
    else if (report->note[0])
        buffer_printf(&note, "waiting for %s", report->note);
    else if (view_member(&node->view, identity->incarnation) && is_tightest(&node->view, identity))
        buffer_printf(&note, "its --max-memory is the smallest, so it bounds the whole cluster");
    json_text(json_key(json, "note"), note.bytes);
    buffer_free(&note);
}

static void write_node(const struct partition *node, struct json_writer *json,
                       const struct identity *identity, const struct identity *leader) {
    const struct report *report = survey_report(&node->status.survey, identity);
    if (report) identity = &report->identity;
    const struct candidate *candidate =
        ballot_candidate(&node->registrar.ballot, identity->incarnation);
    bool leads = leader && leader->incarnation == identity->incarnation;
    bool in_sync = leads || (report && view_member(&node->view, identity->incarnation));

    json_begin_object(json);
    json_text(json_key(json, "id"), identity->id);
    json_text(json_key(json, "address"), identity->address);
    json_text(json_key(json, "role"), leads     ? "leader"
                                      : in_sync ? "follower"
                                      : report  ? "syncing"
                                                : "unreachable");
    status_write_figure(json, "sequence", candidate, candidate ? (uint64_t)candidate->sequence : 0);
    json_bool(json_key(json, "in_sync"), in_sync);
    write_figures(json, report);
    write_note(node, json, identity, report);
    json_end_object(json);
}

/* One identity for each id: in the election's order, then those without a znode. */
static size_t list_nodes(const struct partition *node, const struct identity **listed) {
    const struct ballot *ballot = &node->registrar.ballot;
    size_t known_count = 0, count = 0;
    for (size_t i = 0; i < ballot->candidate_count; i++)
        listed[known_count++] = &ballot->candidates[i].identity;
    for (size_t i = 0; i < node->view.member_count; i++)
        listed[known_count++] = &node->view.members[i];
    listed[known_count++] = &node->self;

    for (size_t i = 0; i < known_count; i++) {
        size_t earlier = 0;
        while (earlier < count && !same_id(listed[earlier], listed[i])) earlier++;
        if (earlier == count && listed[i]->incarnation) listed[count++] = listed[i];
    }
    return count;
}

static void write_waiting_for(const struct partition *node, struct json_writer *json,
                              const struct report *leader_report) {
    const char *text = node->waiting_for;
    if (leader_report && leader_report->note[0]) text = leader_report->note;
    struct buffer words = {0};
    if (text[0])
        buffer_printf(&words, "%s", text);
    else if (!node->registrar.connected)
        buffer_printf(&words, "ZooKeeper: %s", node->registrar.trouble);
    else
        buffer_printf(&words, "the lowest node in sync to take over");
    json_string(json, buffer_slice(&words));
    buffer_free(&words);
}

const char *partition_zookeeper_state(const struct partition *node) {
    if (node->config.standalone) return "none";
    return node->registrar.connected ? "connected" : "disconnected";
}

static void write_status(struct partition *node, struct json_writer *json) {
    const struct identity *leader = view_member(&node->view, node->view.leader);
    const struct report *report = leader ? survey_report(&node->status.survey, leader) : NULL;
    bool serves = report ? report->serving && report->identity.incarnation == leader->incarnation
                         : follower_trusts_leader(node);
    if (!serves) leader = NULL;

    json_begin_object(json);
    json_text(json_key(json, "leader"), leader ? leader->id : NULL);
    json_unsigned(json_key(json, "epoch"), node->view.epoch);
    json_text(json_key(json, "answered_by"), node->self.id);
    json_text(json_key(json, "zookeeper"), partition_zookeeper_state(node));
    if (leader)
        json_null(json_key(json, "waiting_for"));
    else
        write_waiting_for(node, json_key(json, "waiting_for"), report);

    const struct identity *listed[MAX_CANDIDATES + MAX_NODES + 1];
    size_t count = list_nodes(node, listed);
    json_begin_array(json_key(json, "nodes"));
    for (size_t i = 0; i < count; i++) write_node(node, json, listed[i], leader);
    json_end_array(json);
    json_end_object(json);
}

static void answer(struct partition *node) {
    struct buffer document = {0};
    struct json_writer *json = json_writer_new(&document);
    write_status(node, json);
    json_writer_free(json);
    LIST_EACH (call, &node->status.asking, struct call, passage.in_queue) {
        reply_bytes(&call->reply, buffer_slice(&document));
        call->answered = 1;
        call_resolve(node, call, VERDICT_ANSWERED);
    }
    buffer_free(&document);
}

static void begin_survey(struct partition *node) {
    struct status *status = &node->status;
    LIST_EACH (call, &status->waiting, struct call, passage.in_queue) {
        list_remove(&call->passage.in_queue);
        list_append(&status->asking, &call->passage.in_queue);
    }
    survey_begin(node, &status->survey, false);
    node->registrar.stale = true;
}

void status_advance(struct partition *node) {
    struct survey *survey = &node->status.survey;
    if (!survey->begun && list_is_empty(&node->status.waiting)) return;
    if (!survey->begun) begin_survey(node);

    bool awaits_ballot =
        node->registrar.connected && node->registrar.read_boot_us < survey->begun_boot_us;
    if (awaits_ballot && !node_has_waited(node, survey->begun_boot_us, BALLOT_PATIENCE_US)) return;
    survey_ask_all(node, survey);
    if (!survey_is_over(node, survey, ANSWER_PATIENCE_US)) return;
    answer(node);
    survey_end(node, survey);
    node_unsettle(node);
}
