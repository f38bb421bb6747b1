#include "server/cluster/replication/leader.h"

#include <stdlib.h>

#include "server/cluster/node.h"

/* The next record would bring the news too, but there may be none. */
#define COMMIT_NOTICE_US (10 * MS_US)

void leader_init(struct leader *leader) {
    *leader = (struct leader){0};
    list_init(&leader->replicas);
}

static struct replica *add_replica(struct partition *node, const struct identity *identity) {
    struct replica *replica = must_allocate_zeroed(1, sizeof *replica);
    replica->identity = *identity;
    replica->heard_boot_us = replica->timely_boot_us = node->now.boot_us;
    list_append(&node->leader.replicas, &replica->in_leader);
    return replica;
}

void leader_begin(struct partition *node) {
    node->leader.epoch = node->view.epoch;
    node->leader.inherited_index = node->log.last_index;
    node->committed_index = MIN(node->committed_index, node->log.last_index);
    /* All that a member's copy held is committed (M3), even if the news has not come. */
    node->committed_index = MAX(node->committed_index, node->log.base_index);
    for (size_t i = 0; i < node->view.member_count; i++) {
        if (node->view.members[i].incarnation == node->self.incarnation) continue;
        struct replica *replica = add_replica(node, &node->view.members[i]);
        replica->waited = replica->member = true;
    }
    leader_recount(node);
}

struct contact *leader_detach(struct partition *node, struct replica *replica) {
    struct contact *contact = replica->contact;
    audience_dismiss(node, contact);
    guests_dismiss(node, contact);
    contact->replica = NULL;
    replica->contact = NULL;
    replica->feed = FEED_NONE;
    /* One that first fell silent may have given up on us, and D3 must still apply. */
    replica->hung_up =
        node->now.boot_us - replica->heard_boot_us < node->config.failure_timeout_us / 2;
    node_unsettle(node);
    return contact;
}

void leader_forget(struct partition *node, struct replica *replica) {
    if (replica->contact) contact_close(&node->outbox, leader_detach(node, replica));
    list_remove(&replica->in_leader);
    free(replica);
}

void leader_end(struct partition *node) {
    EACH_REPLICA (replica, node) leader_forget(node, replica);
    audience_end(node);
    serving_end(node);
    changes_free(&node->leader.copy_slice);
    node_stop_waiting(node);
}

void leader_recount(struct partition *node) {
    struct leader *leader = &node->leader;
    uint64_t held_index = node->log.last_index;
    leader->lease_end_boot_us = NEVER_US;
    leader->memory_limit = node->self.max_memory;
    EACH_REPLICA (replica, node) {
        if (replica->waited || replica->feed != FEED_NONE)
            leader->memory_limit = MIN(leader->memory_limit, replica->identity.max_memory);
        if (!replica->waited) continue;
        uint64_t lease_end = replica->granted_boot_us ? replica->granted_boot_us + LEASE_US : 0;
        leader->lease_end_boot_us = MIN(leader->lease_end_boot_us, lease_end);
        held_index = MIN(held_index, replica->acked_index);
    }
    node->committed_index = MAX(node->committed_index, held_index);
    serving_release(node);
}

static bool is_leased(const struct partition *node) {
    return node->now.boot_us < node->leader.lease_end_boot_us;
}

bool leader_admits(const struct partition *node, bool writes) {
    if (!is_leased(node) || (node->stopping.begun && !node->config.standalone)) return false;
    if (writes)
        EACH_REPLICA (replica, node)
            if (replica_holds_back_writes(node, replica)) return false;
    return true;
}

bool leader_is_serving(const struct partition *node) {
    uint64_t lease_end = node->leader.lease_end_boot_us;
    return node->role == ROLE_LEADER &&
           (is_leased(node) ||
            (lease_end && node->now.boot_us - lease_end < node->config.failure_timeout_us));
}

/* Acks and leases count per incarnation (M1), but a process keeps its penalty. */
static struct replica *replica_for(struct partition *node, const struct identity *identity) {
    struct replica *found = NULL;
    uint64_t penalty_us = 0, rejoin_boot_us = 0;
    EACH_REPLICA (replica, node) {
        if (!same_process(replica->identity.incarnation, identity->incarnation)) continue;
        if (replica->contact) contact_close(&node->outbox, leader_detach(node, replica));
        if (replica->identity.incarnation == identity->incarnation) found = replica;
        penalty_us = MAX(penalty_us, replica->penalty_us);
        rejoin_boot_us = MAX(rejoin_boot_us, replica->rejoin_boot_us);
    }
    if (!found) found = add_replica(node, identity);
    found->penalty_us = penalty_us;
    found->rejoin_boot_us = rejoin_boot_us;
    return found;
}

static bool take_follow(struct partition *node, struct contact *contact,
                        const Wire__Follow *follow) {
    struct identity identity;
    if (!follow || !identity_from_peer(follow->peer, &identity)) return false;
    if (follow->cluster_id != node->view.cluster_id) return false;
    if (follow->epoch > node->leader.epoch) {
        node->epoch = MAX(node->epoch, follow->epoch);
        node_step_down(node, "a follower has seen a later epoch"); /* E4 */
        return false;
    }
    struct replica *replica = contact->replica ? contact->replica : replica_for(node, &identity);
    contact->replica = replica;
    replica->contact = contact;
    replica->hung_up = false;
    replica->leaving = follow->leaving;
    replica->heard_boot_us = replica->timely_boot_us = node->now.boot_us;
    replica_start_feed(node, replica, follow);
    leader_beat_now(node);
    leader_recount(node);
    node_unsettle(node);
    return true;
}

static bool take_ack(struct partition *node, struct replica *replica, const Wire__Ack *ack) {
    if (!ack || !replica_take_ack(node, replica, ack)) return false;
    bool is_joining = replica->feed != FEED_NONE && !replica->member;
    if (is_joining || replica->leaving || !is_leased(node)) node_unsettle(node);
    leader_recount(node);
    return true;
}

bool leader_take_frame(struct partition *node, struct contact *contact, const struct frame *frame) {
    if (node->role != ROLE_LEADER) return false;
    if (frame->type == FRAME_FOLLOW) return take_follow(node, contact, UNPACK(node, frame, follow));
    if (!contact->replica) return false;
    if (frame->type == FRAME_ACK) return take_ack(node, contact->replica, UNPACK(node, frame, ack));
    if (frame->type == FRAME_LISTEN || frame->type == FRAME_LEAVE || frame->type == FRAME_SUBSCRIBE)
        return audience_take_frame(node, contact, frame);
    return frame->type == FRAME_FORWARD && guests_take_forward(node, contact, frame);
}

static void note_commit_told(struct partition *node) {
    node->leader.told_boot_us = node->now.boot_us;
    node->leader.told_committed_index = node->committed_index;
}

void leader_note_record(struct partition *node, size_t bytes) {
    note_commit_told(node);
    EACH_REPLICA (replica, node) replica_note_record(replica, bytes);
}

void leader_beat_now(struct partition *node) {
    node->leader.beaten_boot_us = 0;
    node->wants_turn = true;
}

static void tell_all(struct partition *node, enum frame_type type,
                     const ProtobufCMessage *message) {
    EACH_REPLICA (replica, node)
        if (replica->contact) contact_send(replica->contact, type, message);
}

void leader_release_promises(struct partition *node) {
    Wire__Release release = WIRE__RELEASE__INIT;
    tell_all(node, FRAME_RELEASE, &release.base);
}

static uint64_t beat_due_boot_us(const struct partition *node) {
    const struct leader *leader = &node->leader;
    if (list_is_empty(&leader->replicas)) return NEVER_US;
    if (leader->beaten_boot_us == 0) return 0;
    bool has_news = node->committed_index > leader->told_committed_index;
    return MIN(leader->beaten_boot_us + BEAT_US,
               has_news ? leader->told_boot_us + COMMIT_NOTICE_US : NEVER_US);
}

static void beat(struct partition *node) {
    Wire__Beat message = WIRE__BEAT__INIT;
    message.asked_us = node->leader.beaten_boot_us = node->now.boot_us;
    message.committed = node->committed_index;
    message.serving = is_leased(node);
    tell_all(node, FRAME_BEAT, &message.base);
    note_commit_told(node);
}

uint64_t leader_turn(struct partition *node) {
    serving_turn(node);
    audience_turn(node);
    if (node->committed_index < node->log.last_index) leader_recount(node);
    messages_catch_up(node);
    if (node->now.boot_us >= beat_due_boot_us(node)) beat(node);

    uint64_t unneeded_index = node->committed_index;
    uint64_t due_boot_us = MIN(beat_due_boot_us(node), sleepers_due_boot_us(node));
    if (node->serving.scripts_resume_boot_us > node->now.boot_us)
        due_boot_us = MIN(due_boot_us, node->serving.scripts_resume_boot_us);
    EACH_REPLICA (replica, node) {
        replica_feed(node, replica);
        if (replica->feed != FEED_NONE) unneeded_index = MIN(unneeded_index, replica->acked_index);
        if (replica_holds_back_writes(node, replica)) due_boot_us = node->now.boot_us + MS_US;
    }
    uint64_t history_due_boot_us = history_turn(node, unneeded_index);
    return MIN(due_boot_us, history_due_boot_us);
}
