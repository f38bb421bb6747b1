/* One SELECT or DELETE, or its EXPLAIN, run in slices. Rows flow from the scan through groups,
 * DISTINCT and sorting, as far as the statement has those, into pages. */
#pragma once

#include "server/query/scan.h"
#include "server/query/stats.h"
#include "server/store/headroom.h"

struct query;

/* Takes the statement. The node's queries share `kept_by_all_bytes`. `clock_us` may be NULL. */
struct query *query_open(struct statement *statement, const struct indexes *indexes,
                         size_t *kept_by_all_bytes, struct headroom headroom,
                         uint64_t (*clock_us)(void));
/* Accepts NULL. */
void query_close(struct query *query);

/* What a query is given for one slice. */
struct query_slice {
    struct source source;
    size_t *work, max_work;
    /* For DELETE. The entry has met the condition in this very slice. */
    void (*remove)(void *context, struct entry *entry);
    void *context;
};

enum query_state { QUERY_BUSY, QUERY_PAGE_FULL, QUERY_DONE, QUERY_FAILED };

/* If an index is dropped under it, it starts again, unless it has given out a page. */
enum query_state query_advance(struct query *query, const struct query_slice *slice);

/* After QUERY_PAGE_FULL, with the cursor for the next page, or after QUERY_DONE, with NULL. The
 * text lasts until the query's next call. */
struct slice query_end_page(struct query *query, const char *cursor);

/* After QUERY_FAILED. */
const char *query_failure(const struct query *query);

/* After the last page. Its time does not include the waits for ZC.QUERY.MORE. */
void query_report(const struct query *query, const struct indexes *indexes,
                  struct query_stats **stats);

uint64_t query_deleted_count(const struct query *query);
void query_count_earlier_deletes(struct query *query, uint64_t count);
size_t query_held_bytes(const struct query *query);
