#include "server/query/query.h"

#include <stdlib.h>

#include "proto/base/buffer.h"
#include "server/query/explain.h"
#include "server/query/groups.h"
#include "server/query/sorter.h"

enum { CELL_WORK = 3, REAL_CELL_WORK = 12, WRITTEN_BYTES_PER_WORK = 16, DELETE_WORK = 4 };

/* All that is made anew when a query starts again. */
struct attempt {
    enum { SCANNING, TAKING_GROUPS, SORTING, TAKING_SORTED, ENDED } phase;
    struct progress progress;
    struct scan scan;
    struct groups groups;
    struct tuple_set distinct;
    struct sorter sorter;
    size_t sorted_taken;
    uint64_t offered_count; /* to OFFSET and LIMIT */
    struct result_page page;
};

struct query {
    struct statement *statement;
    struct attempt attempt;
    bool has_given_page;
    struct buffer doomed; /* the entries that this slice of the scan has found for DELETE */
    uint64_t deleted_count;
    size_t *kept_by_all_bytes, max_for_all_bytes;

    uint64_t (*clock_us)(void);
    uint64_t page_began_us, elapsed_us;
};

static uint64_t now_us(const struct query *query) {
    return query->clock_us ? query->clock_us() : 0;
}

static void begin_attempt(struct query *query, const struct indexes *indexes) {
    const struct statement *statement = query->statement;
    struct attempt *attempt = &query->attempt;
    struct progress *progress = &attempt->progress;
    bool runs = statement->explain != EXPLAIN_PLAN && statement->limit > 0;
    *attempt = (struct attempt){.phase = runs ? SCANNING : ENDED};
    progress->kept_by_all_bytes = query->kept_by_all_bytes;
    progress->max_for_all_bytes = query->max_for_all_bytes;
    if (statement->explain == EXPLAIN_ANALYZE) progress->clock_us = query->clock_us;
    scan_init(&attempt->scan, statement, indexes, progress);
    if (statement->has_groups) groups_init(&attempt->groups, statement, progress);
    if (statement->sort_key_count) sorter_init(&attempt->sorter, statement, progress);
    page_begin(&attempt->page, statement->column_names, statement->column_count);
}

static void end_attempt(struct attempt *attempt) {
    scan_free(&attempt->scan);
    page_free(&attempt->page);
    progress_free(&attempt->progress);
}

struct query *query_open(struct statement *statement, const struct indexes *indexes,
                         size_t *kept_by_all_bytes, struct headroom headroom,
                         uint64_t (*clock_us)(void)) {
    struct query *query = must_allocate_zeroed(1, sizeof *query);
    query->statement = statement;
    query->kept_by_all_bytes = kept_by_all_bytes;
    query->max_for_all_bytes = headroom_fit(headroom, MAX_ALL_QUERIES_BYTES);
    query->clock_us = clock_us;
    query->page_began_us = now_us(query);
    begin_attempt(query, indexes);
    return query;
}

void query_close(struct query *query) {
    if (!query) return;
    end_attempt(&query->attempt);
    statement_free(query->statement);
    buffer_free(&query->doomed);
    free(query);
}

static void write_row(struct attempt *attempt, const struct value *terms) {
    struct result_page *page = &attempt->page;
    size_t length_before = page->text.length;
    if (length_before > progress_max_bytes(&attempt->progress)) {
        query_fail(&attempt->progress.error, "the rows are too large for a page; select less");
        return;
    }
    page_add_row(page, terms);
    attempt->progress.work += (page->text.length - length_before) / WRITTEN_BYTES_PER_WORK;
    for (size_t i = 0; i < page->column_count; i++)
        attempt->progress.work += terms[i].kind == VALUE_REAL ? REAL_CELL_WORK : CELL_WORK;
}

static void output(struct query *query, const struct value *terms) {
    const struct statement *statement = query->statement;
    struct attempt *attempt = &query->attempt;
    progress_enter(&attempt->progress, STEP_OUTPUT);
    if (attempt->phase == ENDED || attempt->offered_count++ < statement->offset) return;
    if (!statement->explain) write_row(attempt, terms);
    if (++attempt->progress.rows[STEP_OUTPUT] == statement->limit) attempt->phase = ENDED;
}

static void take_terms(struct query *query, const struct value *terms) {
    const struct statement *statement = query->statement;
    struct attempt *attempt = &query->attempt;
    struct progress *progress = &attempt->progress;
    if (statement->is_distinct) {
        progress_enter(progress, STEP_DISTINCT);
        if (!tuple_set_add(&attempt->distinct, terms, statement->column_count, progress)) return;
        progress->rows[STEP_DISTINCT]++;
    }
    if (statement->sort_key_count) {
        progress_enter(progress, STEP_SORT);
        sorter_add(&attempt->sorter, terms);
    } else {
        output(query, terms);
    }
}

static void read_terms(const struct statement *statement, const struct value *row,
                       struct value *terms) {
    for (size_t i = 0; i < statement->term_count; i++)
        terms[i] = *operand_value(&statement->terms[i].operand, row);
}

static bool wants_row(void *context, const struct value *row) {
    struct query *query = context;
    struct value terms[MAX_TERMS];
    read_terms(query->statement, row, terms);
    progress_enter(&query->attempt.progress, STEP_SORT);
    return sorter_wants(&query->attempt.sorter, terms);
}

static void take_row(void *context, const struct value *row, const struct entry *entry) {
    struct query *query = context;
    const struct statement *statement = query->statement;
    struct progress *progress = &query->attempt.progress;
    if (statement->kind == STATEMENT_DELETE) {
        progress->rows[STEP_OUTPUT]++;
        progress->work += DELETE_WORK;
        if (!statement->explain)
            *(const struct entry **)buffer_extend(&query->doomed, sizeof entry) = entry;
    } else if (statement->has_groups) {
        progress_enter(progress, STEP_GROUP);
        groups_add_row(&query->attempt.groups, row);
    } else {
        struct value terms[MAX_TERMS];
        read_terms(statement, row, terms);
        take_terms(query, terms);
    }
}

static void take_chunk(void *context, const struct chunk_view *view, const struct mask *rows) {
    struct query *query = context;
    progress_enter(&query->attempt.progress, STEP_GROUP);
    groups_add_chunk(&query->attempt.groups, view, rows);
}

/* Each of these does a short step of its phase, and returns false if that has ended. */

static bool advance_scan(struct query *query, const struct query_slice *slice) {
    struct sink sink = {take_row, wants_row, take_chunk, query};
    bool has_more = scan_advance(&query->attempt.scan, &slice->source, &sink);
    for (size_t at = 0; at < query->doomed.length; at += sizeof(struct entry *)) {
        slice->remove(slice->context, *(struct entry **)(query->doomed.bytes + at));
        query->deleted_count++;
    }
    query->doomed.length = 0;
    return has_more;
}

static bool take_group(struct query *query) {
    struct attempt *attempt = &query->attempt;
    struct value terms[MAX_TERMS];
    progress_enter(&attempt->progress, STEP_GROUP);
    if (!groups_take(&attempt->groups, terms)) return false;
    attempt->progress.rows[STEP_GROUP]++;
    take_terms(query, terms);
    return true;
}

static bool advance_sort(struct attempt *attempt) {
    progress_enter(&attempt->progress, STEP_SORT);
    attempt->progress.rows[STEP_SORT] = attempt->sorter.count;
    return sorter_advance(&attempt->sorter);
}

static bool take_sorted(struct query *query) {
    struct attempt *attempt = &query->attempt;
    if (attempt->sorted_taken == attempt->sorter.count) return false;
    attempt->progress.work++;
    output(query, sorter_at(&attempt->sorter, attempt->sorted_taken++));
    return true;
}

static bool advance_phase(struct query *query, const struct query_slice *slice) {
    if (query->attempt.phase == SCANNING) return advance_scan(query, slice);
    if (query->attempt.phase == TAKING_GROUPS)
        return query->statement->has_groups && take_group(query);
    return query->attempt.phase == SORTING ? advance_sort(&query->attempt) : take_sorted(query);
}

static enum query_state state_of(const struct attempt *attempt) {
    if (query_failed(&attempt->progress.error)) return QUERY_FAILED;
    if (attempt->phase == ENDED) return QUERY_DONE;
    return attempt->page.text.length >= FULL_PAGE_BYTES ? QUERY_PAGE_FULL : QUERY_BUSY;
}

static void resume(struct query *query, const struct indexes *indexes) {
    struct attempt *attempt = &query->attempt;
    if (attempt->phase == SCANNING && scan_is_lost(&attempt->scan, indexes)) {
        if (query->has_given_page) {
            query_fail(&attempt->progress.error, SCAN_LOST_TEXT);
            return;
        }
        end_attempt(attempt);
        begin_attempt(query, indexes);
    }
    attempt->progress.step_began_us = now_us(query);
    if (attempt->page.json) return;
    query->page_began_us = attempt->progress.step_began_us;
    page_begin(&attempt->page, query->statement->column_names, query->statement->column_count);
}

enum query_state query_advance(struct query *query, const struct query_slice *slice) {
    struct attempt *attempt = &query->attempt;
    resume(query, slice->source.indexes);
    do {
        if (state_of(attempt) != QUERY_BUSY) break;
        if (!advance_phase(query, slice) && attempt->phase != ENDED) attempt->phase++;
        *slice->work += attempt->progress.work;
        attempt->progress.work = 0;
    } while (*slice->work < slice->max_work);
    progress_enter(&attempt->progress, STEP_SCAN);
    return state_of(attempt);
}

struct slice query_end_page(struct query *query, const char *cursor) {
    struct attempt *attempt = &query->attempt;
    if (query->statement->explain) {
        explain(&attempt->page, query->statement, &attempt->scan.plan, &attempt->progress);
    } else if (query->statement->kind == STATEMENT_DELETE) {
        struct value count = count_cell(query->deleted_count);
        page_begin(&attempt->page, &SLICE("deleted"), 1);
        page_add_row(&attempt->page, &count);
    }
    query->has_given_page = true;
    query->elapsed_us += now_us(query) - query->page_began_us;
    return page_end(&attempt->page, attempt->scan.skipped, cursor);
}

const char *query_failure(const struct query *query) {
    return query->attempt.progress.error.text;
}

void query_report(const struct query *query, const struct indexes *indexes,
                  struct query_stats **stats) {
    const struct statement *statement = query->statement;
    if (statement->explain) return;
    struct slice unindexed[MAX_FIELDS];
    struct finished_query finished = {.text = statement->text,
                                      .elapsed_us = query->elapsed_us,
                                      .used_index = query->attempt.scan.plan.scans_indexes,
                                      .unindexed_fields = unindexed};
    for (size_t slot = 0; slot < statement->field_count; slot++) {
        const struct path *path = statement->fields[slot];
        if (path && indexes_find(indexes, path->text) == NO_INDEX)
            unindexed[finished.unindexed_count++] = slice_of(path->text);
    }
    query_stats_note(stats, &finished);
}

void query_count_earlier_deletes(struct query *query, uint64_t count) {
    query->deleted_count += count;
}

uint64_t query_deleted_count(const struct query *query) {
    return query->deleted_count;
}

size_t query_held_bytes(const struct query *query) {
    return query->statement->arena.held_bytes + query->attempt.progress.kept.held_bytes +
           query->attempt.page.text.capacity;
}
