/* Counts and times the commands of one run, without reading the clock for each.
 *
 * The clock is read after each lap. A lap ends with the run, with an error or a script, or once
 * LAP_WORK is done. Its commands share its time equally, unless the last did most of the work. So a
 * slow command is charged at most LAP_WORK that is not its own. */
#pragma once

#include "server/ops/execution.h"

enum { LAP_WORK = 256 };

struct stopwatch {
    const struct request *first; /* of the lap */
    uint64_t began_us;
    size_t began_weight, lap_work;
    uint32_t error_count;
    struct slice caller;
};

/* `first` may be under way already, in `*run->task`. */
void stopwatch_start(struct stopwatch *watch, const struct execution *run,
                     const struct request *first, struct slice caller);

/* `end` follows the last command that has finished. */
void stopwatch_stop(struct stopwatch *watch, const struct execution *run,
                    const struct request *end);

/* For stopwatch_note. */
void stopwatch_end_lap(struct stopwatch *watch, const struct execution *run,
                       const struct request *last, bool was_refused);

static inline size_t stopwatch_weight(const struct execution *run) {
    return run->turn.work + run->reply->columns.bytes.length / BYTES_PER_WORK;
}

/* After each command's handler. */
static inline void stopwatch_note(struct stopwatch *watch, const struct execution *run,
                                  const struct request *request, bool was_refused) {
    if (UNLIKELY(stopwatch_weight(run) - watch->began_weight >= watch->lap_work ||
                 run->reply->error_count != watch->error_count || run->multi.is_aborted ||
                 request->op->runs_scripts))
        stopwatch_end_lap(watch, run, request, was_refused);
}
