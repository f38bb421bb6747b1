#include "server/cluster/routing/calls.h"

#include "server/cluster/node.h"
#include "server/ops/run.h"
#include "server/ops/table.h"
#include "server/ops/wire.h"

/* The leader gives up this much earlier, so that its "not applied" still reaches us. */
#define VERDICT_MARGIN_US (20 * MS_US)

void calls_init(struct calls *calls, uint64_t session) {
    *calls = (struct calls){.session = session, .next_deadline_boot_us = NEVER_US};
    list_init(&calls->in_transit);
    list_init(&calls->unsent);
    list_init(&calls->forwarded);
    list_init(&calls->lent);
}

void calls_free(struct calls *calls) {
    columns_free(&calls->shape);
}

void call_begin(struct partition *node, struct call *call) {
    struct calls *calls = &node->calls;
    struct passage *passage = &call->passage;
    *passage = (struct passage){.tag = ++calls->last_tag,
                                .begun_boot_us = node->now.boot_us,
                                .deadline_boot_us = node->now.boot_us + call->timeout_us,
                                .lent_ticket = call->ticket.session == 0};
    list_init(&passage->in_queue);
    list_init(&passage->in_lent);
    list_append(&calls->in_transit, &passage->in_transit);
    if (passage->lent_ticket && call->writes) list_append(&calls->lent, &passage->in_lent);
    calls->next_deadline_boot_us = MIN(calls->next_deadline_boot_us, passage->deadline_boot_us);
}

void call_renew(struct partition *node, struct call *call) {
    call->passage.deadline_boot_us = node->now.boot_us + call->timeout_us;
}

void call_withdraw(struct partition *node, struct call *call) {
    if (UNLIKELY(call->passage.hearer)) audience_call_leaves(node, call);
    list_remove(&call->passage.in_transit);
    list_remove(&call->passage.in_queue);
    list_remove(&call->passage.in_lent);
    if (call->passage.task) ops_abandon(node->dataset, &call->passage.task);
}

void call_note_sending(struct partition *node, struct call *call) {
    struct passage *passage = &call->passage;
    if (!list_is_empty(&passage->in_lent)) {
        const struct call *oldest = LIST_FRONT(&node->calls.lent, struct call, passage.in_lent);
        call->ticket.session = node->calls.session;
        call->ticket.seq = passage->tag;
        call->ticket.answered_below = oldest->passage.tag;
        if (passage->sendings == 0)
            call->ticket.since = (struct position){node->view.cluster_id, node->committed_index};
    }
    passage->sendings++;
}

static void forward(struct partition *node, struct call *call, struct contact *to_leader) {
    call_note_sending(node, call);
    Wire__Ticket ticket = WIRE__TICKET__INIT;
    ticket.session = call->ticket.session;
    ticket.seq = call->ticket.seq;
    ticket.answered_below = call->ticket.answered_below;
    ticket.cluster_id = call->ticket.since.cluster_id;
    ticket.index = call->ticket.since.index;

    uint64_t left_us = MAX(call->passage.deadline_boot_us, node->now.boot_us) - node->now.boot_us;
    struct columns *shape = &node->calls.shape;
    size_t payload_length = commands_encode_shape(&call->batch, shape);

    Wire__Forward message = WIRE__FORWARD__INIT;
    message.tag = call->passage.tag;
    message.ticket = call->writes ? &ticket : NULL;
    message.lent_ticket = call->passage.lent_ticket;
    message.listener = call->passage.listener;
    message.untracked = call->untracked;
    message.deserted = call->passage.is_deserted;
    message.reply_form = call->reply.form;
    message.timeout_us = left_us - MIN(left_us / 4, VERDICT_MARGIN_US);
    message.cache = field_of_slice(call->batch.cache);
    message.caller = field_of_slice(call->caller);
    SHAPE_SET(&message, shape);
    struct buffer *output = &to_leader->link.output;
    frame_write_head(output, FRAME_FORWARD, &message.base, payload_length);
    commands_encode_payload(&call->batch, output);
    columns_clear(shape);
    list_append(&node->calls.forwarded, &call->passage.in_queue);
}

void calls_send_more(struct partition *node) {
    LIST_EACH (call, &node->calls.unsent, struct call, passage.in_queue) {
        if (!node_can_send(node, node->follower.contact)) return;
        list_remove(&call->passage.in_queue);
        forward(node, call, node->follower.contact);
    }
}

void call_route(struct partition *node, struct call *call) {
    if (node->role == ROLE_LEADER) {
        serving_submit(node, call);
    } else if (follower_is_attached(node)) {
        list_append(&node->calls.unsent, &call->passage.in_queue);
        calls_send_more(node);
    }
}

/* It may have waited for another client, which says nothing of our speed. Only the first command
 * of a batch sleeps. */
static bool may_have_slept(const struct call *call) {
    const struct op *first = call->batch.count ? call->batch.requests->op : NULL;
    return first && first->may_sleep;
}

static void measure(struct partition *node, const struct call *call, enum verdict verdict) {
    struct calls *calls = &node->calls;
    const struct passage *passage = &call->passage;
    if (UNLIKELY(call->kind != CALL_BATCH || may_have_slept(call))) return;
    if (LIKELY(verdict == VERDICT_ANSWERED)) {
        struct latencies *latencies =
            passage->origin ? &calls->guest_latencies : &calls->own_latencies;
        /* `now` is from before the commands ran. */
        uint64_t end_boot_us = MAX(node->now.boot_us, node->monitor.lap_end_us);
        latency_add(call->writes ? &latencies->writes : &latencies->reads,
                    end_boot_us - passage->begun_boot_us, call->answered);
    } else if (!passage->origin && !passage->is_deserted) {
        calls->not_applied_count += verdict == VERDICT_NOT_APPLIED;
        calls->maybe_applied_count += verdict == VERDICT_MAYBE_APPLIED;
    }
}

static void finish(struct partition *node, struct call *call, enum verdict verdict) {
    measure(node, call, verdict);
    call_withdraw(node, call);
    call->verdict = verdict;
    call->passage.finished = true;
    if (verdict != VERDICT_ANSWERED) {
        call->answered = 0;
        columns_clear(&call->reply.columns);
    }
    if (call->passage.origin) {
        guest_finish(node, call);
        return;
    }
    if (call->passage.lent_ticket) call->ticket.session = 0;
    if (call->listener) call->listener->call = NULL;
    list_append(&node->outbox.finished_calls, &call->passage.in_queue);
    if (node->stopping.begun) node_unsettle(node);
}

void call_expire(struct partition *node, struct call *call) {
    bool may_have_run = call->writes && call->passage.sendings > 0;
    finish(node, call, may_have_run ? VERDICT_MAYBE_APPLIED : VERDICT_NOT_APPLIED);
}

void call_resolve(struct partition *node, struct call *call, enum verdict verdict) {
    if (verdict == VERDICT_ANSWERED || verdict == VERDICT_MAYBE_APPLIED) {
        finish(node, call, verdict);
        return;
    }
    call->passage.sendings--; /* this one did not run */
    if (verdict == VERDICT_NOT_APPLIED || call->passage.sendings > 0) {
        call_expire(node, call);
    } else if (list_is_empty(&call->passage.in_lent)) {
        finish(node, call, VERDICT_STALE_TICKET); /* only its owner can renew the ticket */
    } else {
        list_remove(&call->passage.in_queue);
        if (node->role == ROLE_LEADER)
            serving_postpone(node, call);
        else
            call_route(node, call);
    }
}

void calls_resend(struct partition *node) {
    listeners_resume(node);
    LIST_EACH (call, &node->calls.unsent, struct call, passage.in_queue)
        list_remove(&call->passage.in_queue);
    LIST_EACH (call, &node->calls.in_transit, struct call, passage.in_transit) {
        if (call->kind != CALL_BATCH) continue;
        list_remove(&call->passage.in_queue);
        call_route(node, call);
    }
}

void calls_expire(struct partition *node) {
    struct calls *calls = &node->calls;
    if (node->now.boot_us < calls->next_deadline_boot_us) return;
    calls->next_deadline_boot_us = NEVER_US;
    LIST_EACH (call, &calls->in_transit, struct call, passage.in_transit) {
        uint64_t deadline_boot_us = call->passage.deadline_boot_us;
        if (deadline_boot_us <= node->now.boot_us)
            call_expire(node, call);
        else
            calls->next_deadline_boot_us = MIN(calls->next_deadline_boot_us, deadline_boot_us);
    }
}

bool calls_take_answer(struct partition *node, const struct frame *frame) {
    const Wire__Answer *answer = UNPACK(node, frame, answer);
    if (!answer || (unsigned)answer->verdict > VERDICT_STALE_TICKET) return false;
    node->committed_index = MAX(node->committed_index, answer->committed);

    /* Answers come nearly in order. One for a call that has expired finds nothing. */
    LIST_EACH (call, &node->calls.forwarded, struct call, passage.in_queue) {
        if (call->passage.tag != answer->tag) continue;
        if (answer->sleeps) {
            call_renew(node, call);
            break;
        }
        bool answered = answer->verdict == WIRE__VERDICT__ANSWERED;
        if (answer->count > call->batch.count || answered != (answer->count > 0)) return false;
        call->answered = answer->count;
        columns_append(&call->reply.columns, SHAPE_READER(answer, SLICE("")));
        contact_take_payload(node->follower.contact, frame->payload, &call->reply.columns.bytes);
        call_resolve(node, call, (enum verdict)answer->verdict);
        break;
    }
    return true;
}
