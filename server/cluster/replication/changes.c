#include "server/cluster/replication/changes.h"

#include "server/cluster/node.h"

static void pack(struct buffer *packed, const Wire__Changes *changes) {
    wire__changes__pack(changes, buffer_extend(packed, wire__changes__get_packed_size(changes)));
}

void changes_pack_outcome(struct buffer *packed, Wire__Outcome *outcome) {
    Wire__Changes changes = WIRE__CHANGES__INIT;
    changes.outcomes = &outcome;
    changes.n_outcomes = 1;
    pack(packed, &changes);
}

void changes_pack_horizon(struct buffer *packed, uint64_t horizon) {
    Wire__Changes changes = WIRE__CHANGES__INIT;
    changes.horizon = horizon;
    pack(packed, &changes);
}

ProtobufCBinaryData changes_seal(struct changes *changes) {
    Wire__Changes effects = WIRE__CHANGES__INIT;
    SHAPE_SET(&effects, &changes->effects);
    pack(&changes->packed, &effects);
    return field_of_slice(buffer_slice(&changes->packed));
}

void changes_clear(struct changes *changes) {
    columns_clear(&changes->effects);
    columns_clear(&changes->messages);
    buffer_clear(&changes->packed);
}

void changes_free(struct changes *changes) {
    columns_free(&changes->effects);
    columns_free(&changes->messages);
    buffer_free(&changes->packed);
}

static const Wire__Changes *unpack(struct partition *node, ProtobufCBinaryData packed) {
    return decoder_unpack(&node->changes_decoder, &wire__changes__descriptor,
                          slice_of_field(packed));
}

bool changes_apply(struct partition *node, ProtobufCBinaryData packed, struct slice payload) {
    const Wire__Changes *changes = unpack(node, packed);
    if (!changes) return false;
    for (size_t i = 0; i < changes->n_outcomes; i++)
        sessions_remember(&node->sessions, changes->outcomes[i], NULL, node->now.boot_us);
    node->sessions.horizon = MAX(node->sessions.horizon, changes->horizon);
    return dataset_apply(node->dataset, SHAPE_READER(changes, payload));
}

bool changes_journal(struct partition *node, ProtobufCBinaryData packed, struct slice payload) {
    if (!node->restart.disk || node->copy != COPY_WHOLE) return true;
    const Wire__Changes *changes = unpack(node, packed);
    return changes && disk_note(node->restart.disk, SHAPE_READER(changes, payload));
}

const Wire__Record *changes_unpack_record(struct partition *node, uint64_t index,
                                          struct frame *frame) {
    *frame = record_frame(log_record(&node->log, index));
    return UNPACK(node, frame, record);
}

void changes_journal_tail(struct partition *node) {
    for (uint64_t index = node->applied_index + 1; index <= node->log.last_index; index++) {
        struct frame frame;
        const Wire__Record *record = changes_unpack_record(node, index, &frame);
        if (record) changes_journal(node, record->changes, frame.payload);
    }
}

bool changes_apply_log(struct partition *node, uint64_t index) {
    while (node->applied_index < index) {
        struct frame frame;
        const Wire__Record *record = changes_unpack_record(node, ++node->applied_index, &frame);
        if (!record || !changes_apply(node, record->changes, frame.payload)) return false;
    }
    return true;
}
