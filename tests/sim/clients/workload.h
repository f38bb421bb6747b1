/* What clients ask, and the history of what they were told. */
#pragma once

#include "proto/base/buffer.h"
#include "tests/history/library_op.h"

struct world;

/* The history judges the first keys. Those after them are loaded on demand, and may expire. */
enum { KEY_COUNT = 6, LOADED_KEY_COUNT = 2, ALL_KEY_COUNT = KEY_COUNT + LOADED_KEY_COUNT };

static inline const char *key_name(unsigned key) {
    static const char *const names[ALL_KEY_COUNT] = {"k0", "k1", "k2", "k3",
                                                     "k4", "k5", "l0", "l1"};
    return names[key];
}

/* Operations that one client sends together, to run in order. */
struct errand {
    size_t count, settled;
    bool writes, is_audit, failed;
    struct history_operation operations[KEY_COUNT];
    struct operation_words words[KEY_COUNT];
};

struct workload {
    struct buffer history; /* struct history_operation */
    int64_t last_value;
    int64_t last_seen[KEY_COUNT];
    uint64_t busy_until_us;                                   /* clients hardly pause before then */
    enum { AUDIT_NONE, AUDIT_WANTED, AUDIT_UNDER_WAY } audit; /* a read of every key */
};

int64_t workload_new_value(struct workload *workload);

void workload_plan(struct world *world, unsigned client, struct errand *errand);

/* How long a client rests between errands. */
uint64_t workload_rest_us(struct world *world);

/* Something is about to happen, or just has: every resting client sends now. */
void workload_rouse(struct world *world);

/* These settle the errand's next operation. `number` is the value read, or an increment's sum. */
void errand_answer(struct world *world, struct errand *errand, bool succeeded, int64_t number);
void errand_fail(struct world *world, struct errand *errand, enum history_outcome outcome);

/* A read that the cluster never saw stays out of the history, and spoils an audit. */
void errand_pass_over(struct world *world, struct errand *errand);

/* Writes that nobody has answered may yet be applied. */
void errand_abandon(struct world *world, struct errand *errand);

static inline bool errand_is_open(const struct errand *errand) {
    return errand->settled < errand->count;
}

/* A new cluster starts now, and has lost all keys but those with a bit in `kept_keys`. */
void workload_note_reset(struct world *world, unsigned kept_keys);
