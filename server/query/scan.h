/* Finds the rows that meet a statement's condition, in slices, as its plan says.
 *
 * Between slices it holds no pointer into the cache, so anything may happen there. It gives an
 * entry that stays once, and never one that is due. It changes and touches nothing. */
#pragma once

#include "server/query/filter.h"
#include "server/query/plan.h"

/* The cache, as it is for one slice. */
struct source {
    const struct cache *cache;
    const struct indexes *indexes; /* NULL for none */
    uint64_t now_wall_ms;
};

/* What it is given lasts for the call. It must not change the cache. */
struct sink {
    void (*take_row)(void *context, const struct value *row, const struct entry *entry);
    /* Asked before that, for a plan that ranks first. The row has only what it is ranked by. */
    bool (*wants_row)(void *context, const struct value *row);
    /* Instead, for a plan that aggregates chunks. */
    void (*take_chunk)(void *context, const struct chunk_view *view, const struct mask *rows);
    void *context;
};

/* Some fields that one pass over a document reads. */
struct reading {
    struct path_reader *reader;
    struct json_path paths[MAX_FIELDS];
    size_t slots[MAX_FIELDS];
    size_t count;
};

struct scan {
    struct plan plan;
    struct progress *progress;
    uint64_t skipped; /* values that are not JSON */

    uint64_t cursor; /* the cache's, or the number of an indexed row */
    struct reading first, last;
    struct value row[ROW_SLOTS];
    size_t row_work;
};

/* It borrows the statement and the progress. */
void scan_init(struct scan *scan, const struct statement *statement, const struct indexes *indexes,
               struct progress *progress);
void scan_free(struct scan *scan);

/* True once an index of the cache has been dropped under a scan of them, which cannot go on. */
bool scan_is_lost(const struct scan *scan, const struct indexes *indexes);
#define SCAN_LOST_TEXT "an index was dropped while the query ran; run it again"

/* One slice, of a fifth of a millisecond at most or else one large value. False at the end. */
bool scan_advance(struct scan *scan, const struct source *source, const struct sink *sink);

/* For a scan that was given no indexes: whether this one entry is JSON that meets the condition. */
bool scan_accepts(struct scan *scan, const struct entry *entry);
