/* The memory that a leader's transactions work in. They run one at a time, and each leaves it empty
 * for the next, so that none need allocate. See server/ops/transactions/undoing.h. */
#pragma once

#include "proto/base/columns.h"

struct undo_log {
    struct buffer steps;   /* one for each change of an entry, oldest first */
    struct buffer texts;   /* their keys and old values, end to end */
    struct columns kept;   /* the effects that a rollback leaves in the log */
    struct columns result; /* of the latest command */
};

static inline void undo_log_free(struct undo_log *undo) {
    buffer_free(&undo->steps);
    buffer_free(&undo->texts);
    columns_free(&undo->kept);
    columns_free(&undo->result);
}
