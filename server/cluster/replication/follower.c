#include "server/cluster/replication/follower.h"

#include <inttypes.h>

#include "server/cluster/node.h"

#define FIRST_REDIAL_US (5 * MS_US)
#define LONGEST_REDIAL_US (100 * MS_US)
#define MAX_COPY_INDEX INT64_MAX /* so the log's indexes never wrap round */

static const struct identity *leader_of(const struct partition *node) {
    bool is_us = same_process(node->view.leader, node->self.incarnation);
    return is_us ? NULL : view_member(&node->view, node->view.leader);
}

bool follower_is_attached(const struct partition *node) {
    return node->role == ROLE_FOLLOWER && node->follower.epoch != 0;
}

uint64_t follower_promise_end_boot_us(const struct follower *follower) {
    return MAX(follower->promise_end_boot_us, follower->earlier_promise_end_boot_us);
}

static void forget_link(struct partition *node) {
    struct follower *follower = &node->follower;
    if (follower->epoch) {
        follower->lost_boot_us = node->now.boot_us;
        node->route_version++;
    } else {
        follower->failed_dials++;
    }
    follower->contact = NULL;
    buffer_free(&follower->arriving);
    follower->epoch = follower->granted_us = 0;
    follower->leader_serves = follower->owes_ack = false;
    follower->stream = STREAM_ASKED;
    node_unsettle(node);
}

void follower_restart(struct partition *node) {
    struct follower *follower = &node->follower;
    if (follower->contact) contact_close(&node->outbox, follower->contact);
    forget_link(node);
    follower->failed_dials = 0;
    follower->stalled_boot_us = 0;
    follower->heard_boot_us = follower->lost_boot_us = node->now.boot_us; /* D5 */
    /* Only the leader that a promise was made to can release it. */
    follower->earlier_promise_end_boot_us = follower_promise_end_boot_us(follower);
    node->route_version++;
}

void follower_link_lost(struct partition *node, const char *cause) {
    if (node->follower.epoch) NODE_LOG(node, "lost the link to the leader: %s", cause);
    forget_link(node);
}

static void ask_to_follow(struct partition *node) {
    struct buffer epochs = {0};
    if (node->copy == COPY_WHOLE)
        for (uint64_t index = node->applied_index; index <= node->log.last_index; index++)
            *(uint64_t *)buffer_extend(&epochs, sizeof index) =
                log_record(&node->log, index)->epoch;

    Stored__Identity peer = identity_to_message(&node->self);
    Wire__Follow follow = WIRE__FOLLOW__INIT;
    follow.peer = &peer;
    follow.cluster_id = node->view.cluster_id;
    follow.epoch = node->epoch;
    follow.leaving = node->stopping.begun;
    follow.applied = node->applied_index;
    follow.epochs = (uint64_t *)epochs.bytes;
    follow.n_epochs = epochs.length / sizeof(uint64_t);
    contact_send(node->follower.contact, FRAME_FOLLOW, &follow.base);
    buffer_free(&epochs);
    node->follower.stream = STREAM_ASKED;
}

void follower_link_opened(struct partition *node) {
    ask_to_follow(node);
}

void follower_heard(struct partition *node) {
    struct follower *follower = &node->follower;
    follower->heard_boot_us = node->now.boot_us;
    /* A large record can keep the beats waiting, and the leader must not take us for silent. */
    if (follower->epoch && node->now.boot_us > follower->acked_boot_us + BEAT_US)
        follower->owes_ack = true;
}

static bool start_stream(struct partition *node, const Wire__Lead *lead) {
    struct follower *follower = &node->follower;
    const char *leader_id = leader_of(node)->id;
    if (lead->mode == WIRE__LEAD__MODE__COPY && node->copy == COPY_BLANK &&
        lead->index <= MAX_COPY_INDEX) {
        restart_forget(node);
        log_restart(&node->log, lead->index_epoch, lead->index);
        node->applied_index = lead->index;
        node->copy = COPY_PARTIAL;
        NODE_LOG(node, "following %s in epoch %" PRIu64 ": taking a full copy", leader_id,
                 lead->epoch);
    } else if (lead->mode == WIRE__LEAD__MODE__STREAM && node->copy == COPY_WHOLE &&
               lead->index >= node->applied_index && lead->index <= node->log.last_index) {
        log_cut_after(&node->log, lead->index); /* E5 */
        NODE_LOG(node, "following %s in epoch %" PRIu64 ": catching up from the log", leader_id,
                 lead->epoch);
    } else {
        return false;
    }
    follower->stream = STREAM_FLOWING;
    follower->copied_slices = 0;
    node_stop_waiting(node);
    return true;
}

static bool take_lead(struct partition *node, const Wire__Lead *lead) {
    struct follower *follower = &node->follower;
    if (!lead || lead->epoch < node->epoch || !leader_of(node)) return false; /* E4 */
    node->epoch = lead->epoch;
    node->has_joined = true;
    node_unsettle(node);

    if (lead->mode == WIRE__LEAD__MODE__DISCARD) {
        node_discard(node, "the leader's log does not continue it");
        return true;
    }
    if (lead->mode == WIRE__LEAD__MODE__FORWARD_ONLY) {
        follower->stream = STREAM_NONE;
        follower->ask_again_boot_us = node->now.boot_us + lead->retry_ms * MS_US;
        if (lead->reason[0]) node_wait_for(node, "%s", lead->reason);
    } else if (follower->stream != STREAM_ASKED || !start_stream(node, lead)) {
        return false;
    }
    node->committed_index = MAX(node->committed_index, lead->committed);
    if (follower->epoch == 0) {
        follower->epoch = lead->epoch;
        follower->failed_dials = 0;
        node->route_version++;
        calls_resend(node);
    }
    return true;
}

/* The frame lies in `arriving`, but for a `lone_payload`, which may be NULL. Takes both. */
static bool log_arrival(struct partition *node, const struct frame *frame,
                        struct buffer *lone_payload) {
    struct buffer *arriving = &node->follower.arriving;
    const Wire__Record *record = UNPACK(node, frame, record);
    if (!record || record->index != node->log.last_index + 1) return false;
    if (!changes_journal(node, record->changes, frame->payload)) return false; /* X6 */

    log_append(&node->log, record->epoch, *arriving,
               lone_payload ? buffer_take(lone_payload) : (struct buffer){0}, node->now.boot_us);
    *arriving = (struct buffer){0};
    node->committed_index = MAX(node->committed_index, record->committed);
    node->follower.owes_ack = true;
    return true;
}

static bool take_record(struct partition *node, const struct frame *frame) {
    struct buffer *arriving = &node->follower.arriving;
    struct buffer *lone_payload = node->follower.contact->link.lone_payload;
    buffer_free(arriving);
    buffer_append(arriving, (struct slice){frame->message.bytes - FRAME_HEADER_BYTES,
                                           lone_payload ? frame->head_size : frame->size});
    return log_arrival(node, frame, lone_payload);
}

static bool take_piece(struct partition *node, const struct frame *frame) {
    const Wire__Piece *piece = UNPACK(node, frame, piece);
    struct buffer *arriving = &node->follower.arriving;
    if (piece && piece->offset == 0) arriving->length = 0;
    if (!piece || piece->offset != arriving->length) return false;
    buffer_append(arriving, frame->payload);

    struct frame whole;
    enum frame_status status = frame_parse(buffer_slice(arriving), MAX_FRAME_BYTES, &whole);
    if (status == FRAME_PARTIAL) return buffer_try_reserve(arriving, whole.size - arriving->length);
    return status == FRAME_WHOLE && log_arrival(node, &whole, NULL);
}

static void finish_copy(struct partition *node) {
    node->copy = COPY_WHOLE;
    NODE_LOG(node, "copied %" PRIu64 " entries", dataset_stats(node->dataset).entries);
    node_compare_flags(node);
    restart_keep(node);
}

static bool take_slice(struct partition *node, const struct frame *frame) {
    /* The slice shows the data after all the records before it, committed or not. */
    if (node->copy != COPY_PARTIAL || !changes_apply_log(node, node->log.last_index)) return false;
    const Wire__Copy *slice = UNPACK(node, frame, copy);
    if (!slice || !changes_apply(node, slice->changes, frame->payload)) return false;
    /* The first slice defines the caches. */
    if (!dataset_cache_by_id(node->dataset, 0).cache) return false;
    if (slice->last) finish_copy(node);
    node->follower.copied_slices++;
    node->follower.owes_ack = true;
    return true;
}

static bool take_beat(struct partition *node, const Wire__Beat *beat) {
    if (!beat) return false;
    struct follower *follower = &node->follower;
    follower->promise_end_boot_us = node->now.boot_us + PROMISE_US;
    follower->granted_us = beat->asked_us;
    follower->leader_serves = beat->serving;
    if (beat->serving)
        follower->stalled_boot_us = 0;
    else if (!follower->stalled_boot_us)
        follower->stalled_boot_us = node->now.boot_us;
    follower->owes_ack = true;
    node->committed_index = MAX(node->committed_index, beat->committed);
    return true;
}

bool follower_take_frame(struct partition *node, const struct frame *frame) {
    struct follower *follower = &node->follower;
    if (frame->type == FRAME_RELEASE && follower->epoch) {
        follower->promise_end_boot_us = 0;
        follower->leader_serves = false;
        node_unsettle(node);
        return true;
    }
    if (node->role != ROLE_FOLLOWER) return true; /* E2: a candidate neither acks nor grants */
    if (frame->type == FRAME_LEAD) return take_lead(node, UNPACK(node, frame, lead));
    if (follower->epoch == 0) return false;

    bool flowing = follower->stream == STREAM_FLOWING;
    switch (frame->type) {
    case FRAME_RECORD:
        return flowing && take_record(node, frame);
    case FRAME_PIECE:
        return flowing && take_piece(node, frame);
    case FRAME_COPY:
        return flowing && take_slice(node, frame);
    case FRAME_BEAT:
        return take_beat(node, UNPACK(node, frame, beat));
    case FRAME_ANSWER:
        return calls_take_answer(node, frame);
    case FRAME_NOTICE:
        return listeners_take_notice(node, frame);
    default:
        return false;
    }
}

bool follower_trusts_leader(struct partition *node) {
    return node->follower.leader_serves &&
           !node_has_waited(node, node->follower.heard_boot_us, LEASE_US);
}

static bool is_leader_silent(struct partition *node) {
    return node_has_waited(node, node->follower.heard_boot_us, node->config.failure_timeout_us);
}

const char *follower_complaint(struct partition *node) {
    const struct follower *follower = &node->follower;
    if (is_leader_silent(node)) return "it is silent";
    if (follower->failed_dials && node_has_waited(node, follower->lost_boot_us, REDIAL_GRACE_US))
        return "it takes no connection";
    /* It would have dropped whoever it cannot hear by now, unless that is everybody (D3). */
    if (follower->stalled_boot_us &&
        node_has_waited(node, MAX(follower->stalled_boot_us, node->registrar.connected_boot_us),
                        node->config.failure_timeout_us))
        return "it holds no lease";
    return NULL;
}

static void dial(struct partition *node) {
    struct follower *follower = &node->follower;
    uint64_t pause_us = MIN(follower->failed_dials * FIRST_REDIAL_US, LONGEST_REDIAL_US);
    if (!leader_of(node) || !node_is_due(node, follower->dialled_boot_us + pause_us)) return;
    follower->contact = contact_dial(&node->outbox, CONTACT_TO_LEADER, leader_of(node)->address);
    follower->dialled_boot_us = node->now.boot_us;
}

void follower_advance(struct partition *node) {
    struct follower *follower = &node->follower;
    if (follower->contact && is_leader_silent(node) &&
        node_has_waited(node, follower->dialled_boot_us, node->config.failure_timeout_us)) {
        contact_close(&node->outbox, follower->contact);
        follower_link_lost(node, "it is silent");
    }
    if (node->copy == COPY_PARTIAL && follower->stream != STREAM_FLOWING)
        node_discard(node, "its transfer was cut short");

    if (!follower->contact) {
        if (node->candidacy.admitted) dial(node);
    } else if (follower->stream == STREAM_NONE && node_is_due(node, follower->ask_again_boot_us)) {
        ask_to_follow(node);
    }
}

static void acknowledge(struct partition *node) {
    struct follower *follower = &node->follower;
    Wire__Ack ack = WIRE__ACK__INIT;
    if (follower->stream == STREAM_FLOWING) {
        ack.index = node->log.last_index;
        ack.copied_slices = follower->copied_slices;
    }
    ack.granted_us = follower->granted_us;
    ack.leaving = node->stopping.begun;
    contact_send(follower->contact, FRAME_ACK, &ack.base);
    follower->owes_ack = false;
    follower->acked_boot_us = node->now.boot_us;
}

void follower_turn(struct partition *node) {
    if (!follower_is_attached(node)) return;
    if (node->follower.owes_ack) acknowledge(node);
    calls_send_more(node);
    /* Only a tail that this leader has matched is what its committed index speaks of (E5). */
    if (node->follower.stream != STREAM_FLOWING) return;
    if (!changes_apply_log(node, MIN(node->committed_index, node->log.last_index))) {
        node_discard(node, "the leader sent a malformed record");
        return;
    }
    messages_catch_up(node);
    log_trim(&node->log, node->applied_index, node->config.backlog_bytes);
}
