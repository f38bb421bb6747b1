/* What a running query has spent, and whether it has failed. All of its steps share one. */
#pragma once

#include <stdint.h>

#include "proto/base/common.h"
#include "server/query/arena.h"
#include "server/query/error.h"

/* For groups, DISTINCT and sorting together. */
#define MAX_QUERY_MEMORY_BYTES (64 * MIB)
/* For all of a node's queries, running or waiting with a cursor. Small ones go on beyond it. */
#define MAX_ALL_QUERIES_BYTES (512 * MIB)
#define SMALL_QUERY_BYTES MIB

/* In the order that rows pass them. */
enum step {
    STEP_SCAN,
    STEP_INDEX_FILTER,
    STEP_PARSE,
    STEP_FILTER,
    STEP_GROUP,
    STEP_DISTINCT,
    STEP_SORT,
    STEP_OUTPUT,
    STEPS,
};

enum { COMPARED_BYTES_PER_WORK = 256 };

struct progress {
    size_t work; /* a unit is about 100 ns */
    struct query_error error;
    struct arena kept;
    size_t *kept_by_all_bytes, max_for_all_bytes;

    uint64_t rows[STEPS]; /* that each has passed on */
    uint64_t spent_us[STEPS];
    uint64_t (*clock_us)(void); /* NULL unless steps are timed */
    enum step step;
    uint64_t step_began_us;
};

/* Half at most, so that an open cursor leaves room for the next query. */
static inline size_t progress_max_bytes(const struct progress *progress) {
    return MIN(MAX_QUERY_MEMORY_BYTES, progress->max_for_all_bytes / 2);
}

/* Time counts for this step from now on. */
static inline void progress_enter(struct progress *progress, enum step step) {
    if (LIKELY(!progress->clock_us)) return;
    uint64_t now_us = progress->clock_us();
    progress->spent_us[progress->step] += now_us - progress->step_began_us;
    progress->step = step;
    progress->step_began_us = now_us;
}

/* Zeroed memory that lasts as long as the query. Over the budget it gives NULL, and fails. */
void *progress_allocate(struct progress *progress, size_t bytes);
void progress_free(struct progress *progress);
