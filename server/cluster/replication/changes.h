/* The contents of a record, or of a slice of a full copy: effects on the data, and outcomes. */
#pragma once

#include "proto/frame.h"
#include "proto/peer.pb-c.h"

struct partition;

/* Changes being gathered. A zeroed one is empty. */
struct changes {
    struct columns effects;
    struct columns messages; /* what was published; only a record has any */
    struct buffer packed;    /* all else */
};

void changes_pack_outcome(struct buffer *packed, Wire__Outcome *outcome);
void changes_pack_horizon(struct buffer *packed, uint64_t horizon);

static inline size_t changes_size(const struct changes *changes) {
    return columns_size(&changes->effects) + columns_size(&changes->messages) +
           changes->packed.length;
}

/* Returns a message's `changes` field. The effects' bytes go in its frame's payload. */
ProtobufCBinaryData changes_seal(struct changes *changes);

void changes_clear(struct changes *changes);
void changes_free(struct changes *changes);

/* Applies a leader's changes to this node's copy. False if they are malformed. */
bool changes_apply(struct partition *node, ProtobufCBinaryData packed, struct slice payload);

/* Journals a leader's changes, if this node keeps files. False if they are malformed. */
bool changes_journal(struct partition *node, ProtobufCBinaryData packed, struct slice payload);

/* A record of the log, or NULL. It lasts until the next message is unpacked. */
const Wire__Record *changes_unpack_record(struct partition *node, uint64_t index,
                                          struct frame *frame);

/* Journals the records that are held but not applied, which a save that begins now will miss. */
void changes_journal_tail(struct partition *node);

/* Applies the records after the last applied one, through `index`. */
bool changes_apply_log(struct partition *node, uint64_t index);
