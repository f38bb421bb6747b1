/* One call of the library: operations that run in order and end by one deadline. */
#pragma once

#include "client/include/zcache.h"
#include "proto/base/list.h"

struct client_job {
    /* The caller sets these and zeroes the rest. All stays in place until the job finishes. */
    const zc_op *ops;   /* each has passed translate_check */
    zc_result *results; /* one for each operation; the caller frees them */
    size_t count;       /* at least 1 */
    const char *cache;  /* "" means the default */
    uint64_t deadline_us;

    /* The near cache's. */
    size_t served; /* reads that have their result, of type ZC_BYTES, before the job is submitted */
    bool holds, is_report;

    /* The rest belongs to dispatch.c. */
    struct list in_dispatch;
    struct list followers; /* wholly served jobs that finish right after this one */
    uint64_t send_by_us;   /* later than this, a node's verdict could not return in time */
    size_t settled;        /* the first operation that lacks its result */
    size_t flying;         /* how many of those that lack it are in the flight */
    uint64_t seq;          /* of the first of these */
};
