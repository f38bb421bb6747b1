#include "server/query/explain.h"

#include <inttypes.h>

struct explanation {
    struct result_page *page;
    const struct statement *statement;
    const struct progress *progress;
    struct buffer detail; /* of the next step */
};

static void list_slots(struct explanation *explanation, const char *opening, uint64_t slots) {
    for (const char *before = opening; slots; before = ", ")
        buffer_printf(&explanation->detail, "%s%s", before,
                      statement_slot_name(explanation->statement, take_slot(&slots)));
}

static void add_step(struct explanation *explanation, enum step step, const char *name) {
    const struct progress *progress = explanation->progress;
    struct value cells[] = {
        text_cell(name),
        {.kind = VALUE_TEXT, .text = buffer_slice(&explanation->detail)},
        count_cell(progress->rows[step]),
        {.kind = VALUE_REAL, .real = (double)progress->spent_us[step] / 1000},
    };
    page_add_row(explanation->page, cells);
    explanation->detail.length = 0;
}

static void explain_scan(struct explanation *explanation, const struct plan *plan) {
    struct buffer *detail = &explanation->detail;
    buffer_append(detail, explanation->statement->cache);
    list_slots(explanation, ", by its indexes on ", plan->indexed);
    add_step(explanation, STEP_SCAN, plan->scans_indexes ? "index scan" : "full scan");
    if (plan->stages[ON_CHUNKS].count || plan->stages[BEFORE_PARSING].count) {
        list_slots(explanation, "on ", plan->tested[ON_CHUNKS] | plan->tested[BEFORE_PARSING]);
        add_step(explanation, STEP_INDEX_FILTER, "index filter");
    }
    if (plan->parsed || plan->parsed_last || !plan->scans_indexes) {
        buffer_printf(detail, "values");
        list_slots(explanation, ", for ", plan->parsed | plan->parsed_last);
        add_step(explanation, STEP_PARSE, "parse");
    }
    if (plan->stages[AFTER_PARSING].count) {
        list_slots(explanation, "on ", plan->tested[AFTER_PARSING]);
        add_step(explanation, STEP_FILTER, "filter");
    }
}

static void explain_groups(struct explanation *explanation) {
    const struct statement *statement = explanation->statement;
    for (size_t i = 0; i < statement->term_count; i++) {
        if (!statement->terms[i].aggregate) continue;
        if (explanation->detail.length) buffer_printf(&explanation->detail, ", ");
        buffer_append(&explanation->detail, statement->terms[i].text);
    }
    uint64_t keys = 0;
    for (size_t i = 0; i < statement->group_key_count; i++)
        keys |= operand_slots(&statement->group_keys[i]);
    list_slots(explanation, explanation->detail.length ? " by " : "by ", keys);
    add_step(explanation, STEP_GROUP, statement->group_key_count ? "group" : "aggregate");
}

static void explain_sort(struct explanation *explanation) {
    const struct statement *statement = explanation->statement;
    struct buffer *detail = &explanation->detail;
    for (size_t i = 0; i < statement->sort_key_count; i++) {
        buffer_printf(detail, i ? ", " : "by ");
        buffer_append(detail, statement->terms[statement->sort_keys[i].term].text);
        if (statement->sort_keys[i].is_descending) buffer_printf(detail, " DESC");
    }
    if (statement->limit != NO_LIMIT)
        buffer_printf(detail, ", keeping the first %" PRIu64, statement->offset + statement->limit);
    add_step(explanation, STEP_SORT, "sort");
}

static void explain_output(struct explanation *explanation) {
    const struct statement *statement = explanation->statement;
    struct buffer *detail = &explanation->detail;
    if (statement->kind == STATEMENT_DELETE) {
        buffer_printf(detail, "not done by EXPLAIN");
        add_step(explanation, STEP_OUTPUT, "delete");
        return;
    }
    if (statement->limit == NO_LIMIT)
        buffer_printf(detail, "all rows");
    else
        buffer_printf(detail, "limit %" PRIu64, statement->limit);
    if (statement->offset) buffer_printf(detail, ", offset %" PRIu64, statement->offset);
    add_step(explanation, STEP_OUTPUT, "output");
}

void explain(struct result_page *page, const struct statement *statement, const struct plan *plan,
             const struct progress *progress) {
    struct slice names[] = {SLICE("step"), SLICE("detail"), SLICE("rows"), SLICE("ms")};
    page_begin(page, names, statement->explain == EXPLAIN_ANALYZE ? COUNT_OF(names) : 2);
    struct explanation explanation = {.page = page, .statement = statement, .progress = progress};
    explain_scan(&explanation, plan);
    if (statement->has_groups) explain_groups(&explanation);
    if (statement->is_distinct) add_step(&explanation, STEP_DISTINCT, "distinct");
    if (statement->sort_key_count) explain_sort(&explanation);
    explain_output(&explanation);
    buffer_free(&explanation.detail);
}
