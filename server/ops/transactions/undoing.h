/* A transaction's undo log: how to take back each change, at about the cost of the change. */
#pragma once

#include "server/data/effect.h"

struct undo_step {
    enum effect_kind kind;
    bool is_hash;
    struct keyspace *keyspace;
    uint64_t key_hash;
    size_t text_offset, key_length, value_length;
    uint64_t expires_wall_ms;
    struct standing standing;
    uint32_t offset, length; /* of a range, as in its effect */
};

static inline size_t step_count(const struct undo_log *undo) {
    return undo->steps.length / sizeof(struct undo_step);
}

static inline const struct undo_step *step_at(const struct undo_log *undo, size_t index) {
    return (const struct undo_step *)undo->steps.bytes + index;
}

static inline struct cache_key step_key(const struct undo_log *undo, const struct undo_step *step) {
    return (struct cache_key){{undo->texts.bytes + step->text_offset, step->key_length},
                              step->key_hash};
}

/* Keeps what the effect will replace. False if the log would pass `most_bytes`, and then the effect
 * must not be performed. */
bool undo_note(struct undo_log *undo, struct keyspace *keyspace, const struct effect *effect,
               size_t most_bytes);

/* Takes back every step, newest first. */
void undo_all(struct dataset *dataset);
