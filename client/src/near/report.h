/* The near cache's own jobs: each is a ZC.TOUCHED that tells one cache of its near hits. */
#pragma once

#include "client/src/near/copies.h"
#include "client/src/operations/job.h"

struct hit_reports {
    struct list unfinished;
    unsigned next_seat;
};

struct hit_report {
    struct list in_reports;
    struct client_job job;
    zc_op op;
    zc_result result;
    zc_bytes words[]; /* their bytes and the cache's name follow */
};

/* Adds reports of the hits since the last time, to a limit; the rest wait. */
void reports_add_hits(struct hit_reports *reports, struct copy_table *table, uint64_t now_us);

/* Adds one of no hits. */
void reports_add_ping(struct hit_reports *reports, uint64_t now_us);

void report_free(struct hit_report *report);
