/* The search for an order of one key's operations. */
#pragma once

#include "tests/history/history.h"

struct state {
    /* UNSEEN stands for any number that no operation reports or expects: those all behave alike. */
    enum { STATE_ABSENT, STATE_NUMBER, STATE_UNSEEN } kind;
    int64_t number;
};

/* Where a search stopped. */
struct dead_end {
    const struct history_operation *operation; /* no order explains all answers up to this one */
    struct state states[8];                    /* some of what the key could hold by then */
    size_t state_count;
};

/* The operations are those of one key, sorted by start. */
enum history_verdict search_order(const struct history_operation *operations, size_t count,
                                  struct dead_end *dead_end);
