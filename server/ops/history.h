/* The recent changes, as ZC.EVENTS reads them. Whoever keeps the log provides this. */
#pragma once

#include "server/data/effect.h"

/* A point between two effects. It is the same on every node that holds the record. */
struct history_place {
    uint64_t index;
    uint32_t shape_offset, payload_offset; /* in bytes; both are 0 at the record's start */
};

struct history_span {
    bool is_kept;    /* else changes go unrecorded, until a turn after `was_asked` is set */
    uint64_t log_id; /* indexes mean nothing under another */
    uint64_t first_index, last_index;
    uint64_t committed_index;
    uint64_t announced_index; /* trails it a little under a flood, so that waiters get batches */
};

/* Returns whether to go on. The effect borrows the log's bytes. */
typedef bool history_visitor(void *context, const struct effect *effect);

struct history {
    struct history_span (*span)(const struct history *history);

    /* Visits the rest of one record in the span, and moves the place past what was visited. The
     * time taken does not depend on the rest. False if the place is not between two effects. */
    bool (*read)(const struct history *history, struct history_place *place, history_visitor *visit,
                 void *context);

    struct list waiters; /* woken when `announced_index` grows */
    size_t turn_work;    /* of all subscribers, since the last turn */
    bool was_asked;
};
