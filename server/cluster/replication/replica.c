#include "server/cluster/replication/replica.h"

#include <stdio.h>

#include "proto/base/units.h"
#include "server/cluster/node.h"

#define PIECE_BYTES (256 * KIB)
#define MAX_SLICES_IN_FLIGHT 4
#define FAR_BEHIND_BYTES MIB
#define MAX_CREDIT_BYTES ((int64_t)MIB)
#define PACING_PATIENCE_US (10 * MS_US) /* a joiner that is silent for longer slows nobody */
#define REFUSED_RETRY_US (5 * SECOND_US)

static void send_lead(struct partition *node, struct replica *replica, Wire__Lead *lead) {
    lead->epoch = node->leader.epoch;
    lead->committed = node->committed_index;
    contact_send(replica->contact, FRAME_LEAD, &lead->base);
}

void replica_stop_feed(struct partition *node, struct replica *replica, uint64_t retry_us,
                       const char *reason) {
    replica->feed = FEED_NONE;
    if (!replica->contact) return;
    Wire__Lead lead = WIRE__LEAD__INIT;
    lead.retry_ms = (uint32_t)(retry_us / MS_US + 1);
    lead.reason = (char *)reason;
    send_lead(node, replica, &lead);
}

/* Finds the last record that both logs hold, no earlier than what the follower has applied (E5). */
static bool find_common_index(const struct log *log, const Wire__Follow *follow, uint64_t *index) {
    for (size_t i = follow->n_epochs; i-- > 0;) {
        *index = follow->applied + i;
        if (*index >= log->base_index && *index <= log->last_index &&
            log_record(log, *index)->epoch == follow->epochs[i])
            return true;
    }
    return false;
}

static bool refuse_joiner(struct partition *node, struct replica *replica) {
    uint64_t used_bytes = dataset_stats(node->dataset).used_bytes;
    char reason[NOTE_BYTES];
    if (replica->leaving) {
        replica_stop_feed(node, replica, REFUSED_RETRY_US, "");
    } else if (node->now.boot_us < replica->rejoin_boot_us) {
        replica_stop_feed(node, replica, replica->rejoin_boot_us - node->now.boot_us,
                          DROPPED_REASON);
    } else if (node->view.member_count == MAX_NODES) {
        snprintf(reason, sizeof reason, "room: a cluster has at most %d nodes", MAX_NODES);
        replica_stop_feed(node, replica, REFUSED_RETRY_US, reason);
    } else if (used_bytes > replica->identity.max_memory) {
        snprintf(reason, sizeof reason,
                 "the data to fit: the cluster holds %s, and this node's --max-memory is %s; "
                 "restart it with more",
                 units_format_size(used_bytes).text,
                 units_format_size(replica->identity.max_memory).text);
        replica_stop_feed(node, replica, REFUSED_RETRY_US, reason);
    } else {
        return false;
    }
    return true;
}

/* A slice shows the data as of the log's end, so it may only follow the last record. */
static void send_slice(struct partition *node, struct replica *replica) {
    struct changes *slice = &node->leader.copy_slice;
    if (replica->sent_slices++ == 0) sessions_pack(&node->sessions, &slice->packed);
    Wire__Copy copy = WIRE__COPY__INIT;
    copy.last = !snapshot_next(node->dataset, &replica->cursor, &slice->effects);
    copy.changes = changes_seal(slice);
    frame_write(&replica->contact->link.output, FRAME_COPY, &copy.base,
                buffer_slice(&slice->effects.bytes));
    changes_clear(slice);
    node->wants_turn = true;
    if (copy.last) {
        replica->feed = FEED_LOG;
        replica->floor_index = node->log.last_index;
    }
}

void replica_start_feed(struct partition *node, struct replica *replica,
                        const Wire__Follow *follow) {
    if (!replica->waited && refuse_joiner(node, replica)) return;
    serving_seal(node);
    Wire__Lead lead = WIRE__LEAD__INIT;
    if (follow->n_epochs == 0) {
        lead.mode = WIRE__LEAD__MODE__COPY;
        lead.index = node->log.last_index;
        lead.index_epoch = log_record(&node->log, lead.index)->epoch;
        replica->feed = FEED_COPY;
    } else if (find_common_index(&node->log, follow, &lead.index)) {
        lead.mode = WIRE__LEAD__MODE__STREAM;
        replica->feed = FEED_LOG;
    } else {
        lead.mode = WIRE__LEAD__MODE__DISCARD;
        replica->feed = FEED_NONE;
    }
    if (replica->feed != FEED_NONE) replica->sent_index = replica->acked_index = lead.index;
    replica->floor_index = follow->applied;
    replica->cursor = (struct snapshot_cursor){0};
    replica->sent_slices = replica->acked_slices = replica->sent_piece_bytes = 0;
    send_lead(node, replica, &lead);
    /* The first slice defines the caches, so it must precede every record. */
    if (replica->feed == FEED_COPY) send_slice(node, replica);
}

/* The log keeps a record at least until this replica has acknowledged it, so it can be lent. */
static void send_from_log(struct link *link, struct slice bytes) {
    if (link->sends_loans && link->unsent_bytes == 0 && loans_accept(&link->loans, bytes))
        loans_add(&link->loans, link->output.length, bytes);
    else
        buffer_append(&link->output, bytes);
}

/* A large record goes in pieces, so that beats get through and no turn copies all of it. */
static void send_next_record(struct partition *node, struct replica *replica) {
    struct link *link = &replica->contact->link;
    const struct record *record = log_record(&node->log, replica->sent_index + 1);
    struct slice frame = buffer_slice(&record->frame), payload = buffer_slice(&record->payload);
    if (frame.length + payload.length <= CONGESTED_BYTES) {
        send_from_log(link, frame);
        send_from_log(link, payload);
    } else {
        size_t offset = replica->sent_piece_bytes;
        struct slice piece = offset < frame.length ? slice_after(frame, offset)
                                                   : slice_after(payload, offset - frame.length);
        piece.length = MIN(piece.length, PIECE_BYTES);
        Wire__Piece message = WIRE__PIECE__INIT;
        message.offset = offset;
        frame_write_head(&link->output, FRAME_PIECE, &message.base, piece.length);
        send_from_log(link, piece);
        replica->sent_piece_bytes += piece.length;
        if (replica->sent_piece_bytes < frame.length + payload.length) return;
    }
    replica->sent_piece_bytes = 0;
    replica->sent_index++;
}

void replica_feed(struct partition *node, struct replica *replica) {
    if (replica->feed == FEED_NONE) return;
    while (replica->sent_index < node->log.last_index) {
        if (!node_can_send(node, replica->contact)) return;
        send_next_record(node, replica);
    }
    if (replica->feed == FEED_COPY &&
        replica->sent_slices - replica->acked_slices < MAX_SLICES_IN_FLIGHT &&
        node_can_send(node, replica->contact))
        send_slice(node, replica);
}

static void add_credit(struct replica *replica, int64_t bytes) {
    replica->credit_bytes =
        MAX(-MAX_CREDIT_BYTES, MIN(replica->credit_bytes + bytes, MAX_CREDIT_BYTES));
}

bool replica_take_ack(struct partition *node, struct replica *replica, const Wire__Ack *ack) {
    if (ack->granted_us > node->now.boot_us) return false;
    if (ack->granted_us >= replica->waited_since_boot_us)
        replica->granted_boot_us = MAX(replica->granted_boot_us, ack->granted_us);
    if (node->now.boot_us < ack->granted_us + LEASE_US) replica->timely_boot_us = node->now.boot_us;
    replica->leaving = ack->leaving;
    if (replica->feed == FEED_NONE || ack->index < replica->acked_index) return true;
    if (ack->index > replica->sent_index || ack->copied_slices > replica->sent_slices) return false;

    uint64_t acked_bytes =
        log_bytes_after(&node->log, replica->acked_index) - log_bytes_after(&node->log, ack->index);
    add_credit(replica, (int64_t)(acked_bytes / 2));
    replica->acked_index = ack->index;
    replica->acked_slices = ack->copied_slices;
    return true;
}

void replica_note_record(struct replica *replica, size_t bytes) {
    add_credit(replica, -(int64_t)bytes);
}

bool replica_holds_back_writes(const struct partition *node, const struct replica *replica) {
    return replica->feed != FEED_NONE && !replica->waited &&
           node->now.boot_us < replica->heard_boot_us + PACING_PATIENCE_US &&
           replica->credit_bytes <= (int64_t)changes_size(&node->serving.open_record) &&
           log_bytes_after(&node->log, replica->acked_index) > FAR_BEHIND_BYTES;
}

bool replica_lag(const struct partition *node, const struct replica *replica, struct lag *lag) {
    if (replica->feed != FEED_LOG) return false;
    const struct log *log = &node->log;
    *lag = (struct lag){.records = log->last_index - replica->acked_index,
                        .bytes = log_bytes_after(log, replica->acked_index)};
    if (lag->records)
        lag->age_us = node->now.boot_us - log_record(log, replica->acked_index + 1)->added_boot_us;
    return true;
}
