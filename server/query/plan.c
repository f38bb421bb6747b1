#include "server/query/plan.h"

#include "server/query/filter.h"

static void find_sources(struct plan *plan, const struct statement *statement,
                         const struct indexes *indexes) {
    for (size_t slot = 0; slot < statement->field_count; slot++) {
        const struct path *path = statement->fields[slot];
        int column = path ? indexes_find(indexes, path->text) : NO_INDEX;
        if (column != NO_INDEX && indexes_describe(indexes, (size_t)column).is_built) {
            plan->columns[slot] = (size_t)column;
            plan->indexed |= slot_bit(slot);
        } else if (path || (statement->condition && statement->condition->slots & slot_bit(slot))) {
            plan->parsed |= slot_bit(slot);
        } else {
            plan->parsed_last |= slot_bit(slot);
        }
    }
}

/* An object or an array can equal a text too, and be stored with more white space. */
static bool asks_for_string(const struct condition *test) {
    const struct value *constant = &test->right.constant;
    return test->kind == TEST_COMPARE && test->orders == ORDER_EQUAL && test->left.path &&
           test->right.is_constant && constant->kind == VALUE_TEXT &&
           !slice_starts_with(constant->text, SLICE("{")) &&
           !slice_starts_with(constant->text, SLICE("["));
}

/* The parser bounds the depth. */
static void require(struct plan *plan, const struct condition *condition) {
    if (condition->kind == CONDITION_ALL) {
        for (const struct condition *part = condition->first_part; part; part = part->next)
            require(plan, part);
        return;
    }
    enum stage stage = AFTER_PARSING;
    if (plan->scans_indexes && !(condition->slots & plan->parsed))
        stage = condition_suits_chunks(condition) ? ON_CHUNKS : BEFORE_PARSING;
    plan->stages[stage].conditions[plan->stages[stage].count++] = condition;
    plan->tested[stage] |= condition->slots;
    if (stage == AFTER_PARSING && asks_for_string(condition) &&
        condition->right.constant.text.length > plan->needed_text.length)
        plan->needed_text = condition->right.constant.text;
}

static bool has_built_index(const struct indexes *indexes) {
    for (size_t column = 0; column < indexes_count(indexes); column++)
        if (indexes_describe(indexes, column).is_built) return true;
    return false;
}

static bool can_aggregate_chunks(const struct plan *plan, const struct statement *statement) {
    if (!plan->scans_indexes || !statement->has_groups || statement->group_key_count ||
        plan->stages[BEFORE_PARSING].count || plan->stages[AFTER_PARSING].count)
        return false;
    for (size_t i = 0; i < statement->term_count; i++) {
        const struct term *term = &statement->terms[i];
        if (term->is_distinct || operand_slots(&term->operand) & ~plan->indexed) return false;
    }
    return true;
}

/* Under a LIMIT, most rows are turned away by the slots that they are tested and sorted by. */
static void choose_first_reads(struct plan *plan, const struct statement *statement) {
    uint64_t needed = statement->condition ? statement->condition->slots : 0;
    for (size_t i = 0; i < statement->sort_key_count; i++)
        needed |= operand_slots(&statement->terms[statement->sort_keys[i].term].operand);
    plan->reads_key_first = needed & slot_bit(KEY_SLOT);
    plan->ranks_first = statement->sort_key_count && statement->limit != NO_LIMIT &&
                        !statement->has_groups && !statement->is_distinct &&
                        !(needed & plan->parsed_last);
    if (plan->ranks_first && plan->scans_indexes && !(needed & plan->parsed)) {
        plan->parsed_last |= plan->parsed;
        plan->parsed = 0;
    }
}

static void fill(struct plan *plan, const struct statement *statement,
                 const struct indexes *indexes) {
    *plan = (struct plan){.scans_indexes = has_built_index(indexes),
                          .indexes_version = indexes_version(indexes)};
    find_sources(plan, statement, indexes);
    choose_first_reads(plan, statement);
    if (statement->condition) require(plan, statement->condition);
    plan->per_row = plan->tested[BEFORE_PARSING] | plan->tested[AFTER_PARSING];
    for (size_t i = 0; i < statement->term_count; i++)
        plan->per_row |= operand_slots(&statement->terms[i].operand);
    plan->aggregates_chunks = can_aggregate_chunks(plan, statement);
}

void plan_make(struct plan *plan, const struct statement *statement,
               const struct indexes *indexes) {
    fill(plan, statement, indexes);
    /* Indexes that spare no parsing are better left alone: then dropping one disturbs nothing. */
    bool parses_all = (plan->parsed || (plan->parsed_last && !plan->ranks_first)) &&
                      !plan->stages[ON_CHUNKS].count && !plan->stages[BEFORE_PARSING].count;
    if (plan->scans_indexes && parses_all) fill(plan, statement, NULL);
}
