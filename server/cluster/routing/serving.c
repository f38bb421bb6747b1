#include "server/cluster/routing/serving.h"

#include "server/cluster/node.h"
#include "server/ops/run.h"
#include "server/ops/table.h"
#include "server/ops/transactions/multi.h"

#define FULL_RECORD_BYTES MIB

/* Large values take long to copy. Past these, calls wait, and the leader goes on beating. */
#define MAX_TURN_BYTES (8 * MIB)
#define MAX_UNCOMMITTED_BYTES (32 * MIB)

/* Past this, calls with scripts wait in their order, and all others go on. So a turn holds one slow
 * script at most. */
#define MAX_TURN_SCRIPT_US (5 * MS_US)

/* A socket takes little of a larger reply at once, and the rest must be copied anyway. */
#define MAX_HANDED_BYTES (2 * MIB)

#define RECLAIM_INTERVAL_US (10 * MS_US)

/* Bounds one turn's work after a pause has let many calls pile up. */
enum { MAX_RESUMED_COMMANDS = 8 * MAX_BATCH_REQUESTS };

void serving_init(struct serving *serving) {
    *serving = (struct serving){0};
    list_init(&serving->postponed);
    list_init(&serving->held);
    sleepers_init(&serving->sleepers);
}

static struct op_context context_of(struct partition *node) {
    bool needs_effects =
        node_keeps_log(node) || node->restart.disk || audience_tracker(&node->audience);
    return (struct op_context){
        .dataset = node->dataset,
        .effects = needs_effects ? &node->serving.open_record.effects : NULL,
        .memory_limit = figures_memory_limit(node),
        .now_wall_ms = node->now.wall_ms,
        .followers = node->view.member_count - 1,
        .clock_us = node->config.clock_us,
        .script_timeout_us = figures_script_timeout_us(node),
        .monitor = &node->monitor,
        .script_spent_us = &node->serving.turn_script_us,
        .watches = &node->serving.watches,
        .history = &node->history.shared,
        .topics = &node->audience.topics,
        .messages = &node->serving.open_record.messages,
    };
}

/* Its client's departure may have been reported already, and then nothing would free it. */
static bool is_late_watch(const struct call *call) {
    return UNLIKELY(call->passage.is_deserted) && call->batch.requests->op == &watch_marker;
}

/* Between these two, ops may make changes for `call`, which is NULL for the node's own. */
static struct op_context begin_changes(struct partition *node, struct call *call) {
    struct op_context context = context_of(node);
    if (call) context.caller = call->caller;
    if (call && !is_late_watch(call)) context.client = call->passage.listener;
    struct tracker *tracker = audience_tracker(&node->audience);
    if (LIKELY(!tracker)) return context;

    struct tracked_client *author =
        call && call->passage.hearer ? &call->passage.hearer->client : NULL;
    tracker_begin(tracker, context.effects, author);
    if (author && author->interest.by_keys && !call->untracked) context.tracker = tracker;
    return context;
}

static void end_changes(struct partition *node) {
    struct tracker *tracker = audience_tracker(&node->audience);
    if (UNLIKELY(tracker)) {
        tracker_end(tracker);
        audience_announce(node);
    }
    /* With no log there are no records, so changes go straight to the journal (X6), and messages to
     * their subscribers. */
    if (node_keeps_log(node)) return;
    struct columns *messages = &node->serving.open_record.messages;
    if (UNLIKELY(messages->numbers.length)) {
        messages_deliver(node, columns_read(messages));
        columns_clear(messages);
    }
    struct columns *effects = &node->serving.open_record.effects;
    if (columns_size(effects) == 0) return;
    restart_note_changes(node, effects);
    columns_clear(effects);
}

/* Returns a payload that is too large to copy into the frame. The next is likely to be as large. */
static struct buffer frame_record(const Wire__Record *record, struct buffer *payload,
                                  struct buffer *frame) {
    size_t length = payload->length;
    if (length < LARGE_FRAME_BYTES) {
        frame_write(frame, FRAME_RECORD, &record->base, buffer_slice(payload));
        return (struct buffer){0};
    }
    frame_write_head(frame, FRAME_RECORD, &record->base, length);
    struct buffer taken = buffer_take(payload);
    buffer_reserve(payload, MIN(length, 2 * FULL_RECORD_BYTES));
    return taken;
}

void serving_seal(struct partition *node) {
    struct changes *changes = &node->serving.open_record;
    if (changes_size(changes) == 0) return;
    restart_note_changes(node, &changes->effects); /* X6 */
    Wire__Record record = WIRE__RECORD__INIT;
    record.epoch = node->leader.epoch;
    record.index = node->log.last_index + 1;
    record.committed = node->committed_index;
    record.changes = changes_seal(changes);
    SHAPE_SET(&record, &changes->messages);
    record.messages = field_of_slice(buffer_slice(&changes->messages.bytes));
    if (record.n_shape) node->messages.latest_index = record.index;

    struct buffer frame = {0}, payload = frame_record(&record, &changes->effects.bytes, &frame);
    node->serving.turn_bytes += frame.length + payload.length;
    log_append(&node->log, record.epoch, frame, payload, node->now.boot_us);
    node->applied_index = record.index;
    leader_note_record(node, frame.length + payload.length);
    changes_clear(changes);
}

/* A node sends the rest of a batch only once this part is answered, and sends this part again only
 * on a new link, which ends its calls on the old. So a part that changed nothing may run again.
 * A client with its own ticket sends it whole, and a later write may have run meanwhile (L5). */
static bool needs_outcome(const struct partition *node, const struct call *call,
                          bool may_have_changed) {
    if (!call->writes || !call->passage.lent_ticket) return call->writes;
    if (node->config.standalone || !may_have_changed) return false;
    for (size_t i = 0; i < call->answered; i++)
        if (request_writes(&call->batch.requests[i])) return true;
    return false;
}

/* The outcome takes a large reply's bytes, and lends them back. Returns NULL if it must copy them.
 */
static char *hand_over_results(struct reply *reply, struct loans *loans) {
    struct buffer *bytes = &reply->columns.bytes;
    if (!loans_accept(loans, buffer_slice(bytes)) || bytes->length > MAX_HANDED_BYTES) return NULL;
    size_t room = MIN(bytes->capacity - 1, MAX_HANDED_BYTES);
    struct buffer taken = buffer_take(bytes);
    buffer_reserve(bytes, room); /* to grow again would be to copy */
    reply->loans = loans;
    loans_add(loans, 0, buffer_slice(&taken));
    return taken.bytes;
}

/* `loans` may be NULL. */
static void keep_outcome(struct partition *node, struct call *call, struct loans *loans) {
    Wire__Outcome outcome = WIRE__OUTCOME__INIT;
    outcome.session = call->ticket.session;
    outcome.seq = call->ticket.seq;
    outcome.answered_below = MIN(call->ticket.answered_below, call->ticket.seq);
    outcome.index = node->log.last_index + 1;
    outcome.count = (uint32_t)call->answered;
    outcome.progress = ops_progress(call->passage.task);
    SHAPE_SET(&outcome, &call->reply.columns);
    outcome.results = field_of_slice(buffer_slice(&call->reply.columns.bytes));
    char *results = node_keeps_log(node) ? NULL : hand_over_results(&call->reply, loans);
    sessions_remember(&node->sessions, &outcome, results, node->now.boot_us);

    if (!node_keeps_log(node)) { /* nobody needs the record, but tickets need its index */
        log_restart(&node->log, node->leader.epoch, outcome.index);
        node->applied_index = node->committed_index = outcome.index;
    } else {
        changes_pack_outcome(&node->serving.open_record.packed, &outcome);
    }
}

static void answer_when_committed(struct partition *node, struct call *call) {
    size_t open_bytes = changes_size(&node->serving.open_record);
    call->passage.observed_index = node->log.last_index + (open_bytes > 0);
    if (call->passage.observed_index <= node->committed_index) {
        call_resolve(node, call, VERDICT_ANSWERED);
        return;
    }
    reply_end_loans(&call->reply);
    list_append(&node->serving.held, &call->passage.in_queue);
    if (open_bytes >= FULL_RECORD_BYTES) serving_seal(node);
}

/* True if the call's ticket has settled it, so that it must not run. */
static bool settle_retry(struct partition *node, struct call *call, uint64_t *progress) {
    enum recall recall = RECALL_FORGOTTEN;
    if (call->ticket.since.cluster_id == node->view.cluster_id)
        recall = sessions_recall(&node->sessions, &call->ticket, &call->reply, &call->answered,
                                 progress);
    if (recall == RECALL_NEW) return false;

    if (recall == RECALL_ANSWERED && call->answered <= call->batch.count) {
        struct hearer *hearer = call->passage.hearer;
        if (hearer) { /* C3: nobody has tracked what the first answer shows */
            hearer->has_reply = true;
            tracker_void_all(node->audience.tracker, &hearer->client);
        }
        answer_when_committed(node, call);
    } else {
        call_resolve(node, call,
                     recall == RECALL_FORGOTTEN ? VERDICT_STALE_TICKET : VERDICT_MAYBE_APPLIED);
    }
    return true;
}

void serving_postpone(struct partition *node, struct call *call) {
    reply_end_loans(&call->reply);
    list_append(&node->serving.postponed, &call->passage.in_queue);
}

/* A script that outlasts a beat makes that beat and its answers stale. Scripts then rest for half
 * as long, so that the leader can renew its lease and say so. */
static void rest_after_script(struct partition *node, uint64_t spent_us) {
    if (UNLIKELY(spent_us >= BEAT_US) && !node->config.standalone)
        node->serving.scripts_resume_boot_us = node->now.boot_us + spent_us + spent_us / 2;
}

static void run(struct partition *node, struct call *call) {
    call_note_sending(node, call);
    if (UNLIKELY(call->passage.hearer)) audience_call_runs(node, call);
    struct loans *loans = call->reply.loans;
    if (call->writes) call->reply.loans = NULL; /* a write could change what the store has lent */
    uint64_t progress = 0;
    if (call->writes && settle_retry(node, call, &progress)) return;

    bool had_taken_effect = ops_has_taken_effect(call->passage.task);
    bool has_run_before = call->passage.task || progress > 0;
    size_t earlier_bytes = changes_size(&node->serving.open_record);
    struct op_context context = begin_changes(node, call);
    context.earlier_progress = progress;
    context.stops_early = !call->writes && !call->passage.origin; /* no commit, no round trip */
    uint64_t earlier_script_us = node->serving.turn_script_us;
    call->answered = ops_run(&context, &call->batch, &call->reply, &call->passage.task);
    rest_after_script(node, node->serving.turn_script_us - earlier_script_us);
    if (UNLIKELY(call->passage.hearer)) call->passage.hearer->has_reply = call->answered > 0;
    end_changes(node);
    if (call->answered == 0) {
        /* The slice that first takes effect counts as a sending, so "not applied" stays true. */
        if (had_taken_effect || !ops_has_taken_effect(call->passage.task)) call->passage.sendings--;
        if (ops_progress(call->passage.task) > progress && !node->config.standalone)
            keep_outcome(node, call, NULL);
        if (ops_sleeps_until_wall_ms(call->passage.task)) {
            reply_end_loans(&call->reply);
            sleepers_add(node, call);
        } else {
            serving_postpone(node, call);
            node->wants_turn = true;
        }
        return;
    }
    node->serving.turn_bytes += call->reply.columns.bytes.length + reply_lent_length(&call->reply);
    bool has_logged = changes_size(&node->serving.open_record) != earlier_bytes;
    if (needs_outcome(node, call, has_logged || has_run_before)) keep_outcome(node, call, loans);
    answer_when_committed(node, call);
}

static bool holds_back_script(struct partition *node, const struct call *call) {
    struct serving *serving = &node->serving;
    bool is_resting = node->now.boot_us < serving->scripts_resume_boot_us;
    if (LIKELY(!is_resting && !serving->scripts_wait &&
               serving->turn_script_us < MAX_TURN_SCRIPT_US) ||
        !batch_runs_scripts(&call->batch))
        return false;
    serving->scripts_wait = true;
    node->wants_turn |= !is_resting;
    return true;
}

static bool admits(struct partition *node, const struct call *call) {
    if (node->serving.turn_bytes >= MAX_TURN_BYTES) {
        node->wants_turn = true;
        return false;
    }
    if (holds_back_script(node, call)) return false;
    if (call->writes && log_bytes_after(&node->log, node->committed_index) >=
                            headroom_fit(node->config.headroom, MAX_UNCOMMITTED_BYTES))
        return false;
    return leader_admits(node, call->writes) &&
           (!call->passage.origin || node_can_send(node, call->passage.origin));
}

void serving_desert(struct partition *node, struct call *call) {
    call->passage.is_deserted = true;
    if (call->passage.is_asleep) call_expire(node, call);
}

void serving_note_departure(struct partition *node, uint64_t listener) {
    *(uint64_t *)buffer_extend(&node->serving.departed, sizeof listener) = listener;
}

static void report_departures(struct partition *node) {
    struct buffer *departed = &node->serving.departed;
    if (LIKELY(departed->length == 0) || !leader_admits(node, true)) return;
    struct op_context context = begin_changes(node, NULL);
    for (size_t work = 0; departed->length > 0; departed->length -= sizeof context.client) {
        context.client = ((const uint64_t *)(departed->bytes + departed->length))[-1];
        if (!ops_client_left(&context, &work)) break;
    }
    end_changes(node);
    if (departed->length > 0)
        node->wants_turn = true;
    else
        buffer_clear(departed);
}

void serving_submit(struct partition *node, struct call *call) {
    if (UNLIKELY(call->passage.listener)) audience_call_arrives(node, call);
    if (admits(node, call))
        run(node, call);
    else
        serving_postpone(node, call);
}

static void resume_postponed(struct partition *node) {
    struct list *postponed = &node->serving.postponed;
    const struct list *last = postponed->previous; /* those postponed again go behind it */
    size_t command_count = 0;
    node->serving.scripts_wait = false;
    LIST_EACH (call, postponed, struct call, passage.in_queue) {
        bool is_last = &call->passage.in_queue == last;
        if (command_count >= MAX_RESUMED_COMMANDS) {
            node->wants_turn = true;
            return;
        }
        if (admits(node, call)) {
            bool is_long = call->passage.task && !call->passage.has_slept;
            command_count += is_long ? MAX_RESUMED_COMMANDS / 2 : call->batch.count;
            list_remove(&call->passage.in_queue);
            run(node, call);
        }
        if (is_last) return;
    }
}

static void reclaim(struct partition *node) {
    if (node->now.boot_us < node->serving.reclaim_due_boot_us || !leader_admits(node, true)) return;
    struct op_context context = begin_changes(node, NULL);
    if (ops_reclaim(&context))
        node->wants_turn = true; /* L4 */
    else
        node->serving.reclaim_due_boot_us = node->now.boot_us + RECLAIM_INTERVAL_US;
    end_changes(node);
}

/* Calls that had to wait get a budget of their own, lest newcomers always use it up. */
void serving_turn(struct partition *node) {
    if (node->serving.turn_bytes < 2 * MAX_TURN_BYTES) node->serving.turn_bytes = 0;
    node->history.shared.turn_work = 0;
    report_departures(node);
    if (leader_admits(node, false)) {
        sleepers_turn(node);
        resume_postponed(node);
    }
    reclaim(node);
    serving_seal(node);
    node->serving.turn_bytes = node->serving.turn_script_us = node->history.shared.turn_work = 0;
}

void serving_release(struct partition *node) {
    LIST_EACH (call, &node->serving.held, struct call, passage.in_queue) {
        if (call->passage.observed_index > node->committed_index) return;
        call_resolve(node, call, VERDICT_ANSWERED);
    }
}

static void take_back(struct partition *node, struct list *queue) {
    LIST_EACH (call, queue, struct call, passage.in_queue) {
        list_remove(&call->passage.in_queue);
        columns_clear(&call->reply.columns);
        call->passage.is_asleep = call->passage.has_slept = false;
        if (call->passage.task) ops_abandon(node->dataset, &call->passage.task);
    }
}

void serving_end(struct partition *node) {
    serving_seal(node);
    take_back(node, &node->serving.held);
    take_back(node, &node->serving.postponed);
    take_back(node, &node->serving.sleepers.calls);
    buffer_clear(&node->serving.departed);
    watches_clear(&node->serving.watches);
}
