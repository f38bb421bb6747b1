/* The parser bounds how deep the recursion here goes. */
#include "server/query/filter.h"

#include "server/query/like.h"
#include "server/query/number.h"

enum { LIKE_STEPS_PER_WORK = 16, RANGE_WORK = 6, TESTS_PER_WORK = 8 };

static bool compares(const struct condition *test, const struct value *left,
                     const struct value *right) {
    if (test->kind == TEST_COMPARE && (left->kind == VALUE_NULL || right->kind == VALUE_NULL))
        return false;
    return test->orders & (ORDER_LESS << (value_compare(left, right) + 1));
}

static bool is_listed(const struct condition *test, const struct value *value) {
    for (size_t low = 0, high = test->list_count; low < high;) {
        size_t middle = (low + high) / 2;
        int order = value_compare(value, &test->list[middle]);
        if (order == 0) return true;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return false;
}

static bool passes_in(const struct condition *test, const struct value *value) {
    if (test->list_count == 0) return test->is_negated;
    if (value->kind == VALUE_NULL) return false;
    if (is_listed(test, value)) return !test->is_negated;
    return test->is_negated && test->list[0].kind != VALUE_NULL;
}

static bool passes_like(const struct condition *test, const struct value *text,
                        const struct value *pattern, struct progress *progress) {
    if (text->kind == VALUE_NULL || pattern->kind == VALUE_NULL || query_failed(&progress->error))
        return false;
    char text_room[NUMBER_TEXT_BYTES], pattern_room[NUMBER_TEXT_BYTES];
    struct like_result result = like_match(text_of_value(pattern, pattern_room), test->escape,
                                           text_of_value(text, text_room));
    progress->work += 1 + result.steps / LIKE_STEPS_PER_WORK;
    if (result.verdict == LIKE_TOO_COSTLY)
        return query_fail(&progress->error, "LIKE takes too long to match; use a shorter pattern");
    return (result.verdict == LIKE_MATCHES) != test->is_negated;
}

static bool passes_truth(const struct condition *test, const struct value *value) {
    if (value->kind == VALUE_NULL) return false;
    struct value number = kind_is_text(value->kind) ? number_of_text(value->text) : *value;
    return (number.kind == VALUE_REAL ? number.real != 0 : number.integer != 0) != test->is_negated;
}

static bool passes(const struct condition *test, const struct value *left,
                   const struct value *right, struct progress *progress) {
    if (test->kind == TEST_IN) return passes_in(test, left);
    if (test->kind == TEST_LIKE) return passes_like(test, left, right, progress);
    return test->kind == TEST_TRUTH ? passes_truth(test, left) : compares(test, left, right);
}

bool condition_holds(const struct condition *condition, const struct value *row,
                     struct progress *progress) {
    if (!condition->first_part)
        return passes(condition, operand_value(&condition->left, row),
                      operand_value(&condition->right, row), progress);
    bool needs_all = condition->kind == CONDITION_ALL;
    for (const struct condition *part = condition->first_part; part; part = part->next)
        if (condition_holds(part, row, progress) != needs_all) return !needs_all;
    return needs_all;
}

bool condition_suits_chunks(const struct condition *condition) {
    for (const struct condition *part = condition->first_part; part; part = part->next)
        if (!condition_suits_chunks(part)) return false;
    return condition->first_part ||
           (condition->kind != TEST_LIKE && !condition->left.is_constant &&
            condition->left.slot != KEY_SLOT && condition->right.is_constant);
}

/* Every comparison with an integer is one range of cells, or all but that range. */
static void narrow_integers(const struct condition *test, const struct column_chunk *chunk,
                            struct mask *rows) {
    uint64_t least = (uint64_t)INT64_MIN, bound = (uint64_t)test->right.constant.integer;
    bool keeps_inside = (test->orders & (test->orders - 1)) == 0;
    unsigned order = keeps_inside ? test->orders : test->orders ^ ORDER_ANY;
    if (order == ORDER_LESS)
        mask_keep_range(rows, chunk, least, bound - least, keeps_inside);
    else if (order == ORDER_EQUAL)
        mask_keep_range(rows, chunk, bound, 1, keeps_inside);
    else
        mask_keep_range(rows, chunk, bound + 1, least - bound - 1, keeps_inside);
}

/* For rows of one kind. False if no tight loop does the job. */
static bool narrow_by_range(const struct condition *test, const struct chunk_view *view,
                            enum value_kind kind, struct mask *rows) {
    const struct column_chunk *chunk = view->columns[test->left.slot];
    const struct value *constant = &test->right.constant;
    if (test->kind != TEST_COMPARE && test->kind != TEST_IS) return false;
    if (kind_is_integer(kind) && kind_is_integer(constant->kind)) {
        narrow_integers(test, chunk, rows);
        return true;
    }
    bool wants_equal = test->orders == ORDER_EQUAL;
    if (!kind_is_text(kind) || !kind_is_text(constant->kind) ||
        (!wants_equal && test->orders != (ORDER_LESS | ORDER_GREATER)))
        return false;
    uint64_t code = 0;
    bool is_known = indexes_find_code(view->indexes, constant->text, &code);
    mask_keep_range(rows, chunk, code, is_known, wants_equal);
    return true;
}

static void narrow_by_test(const struct condition *test, const struct chunk_view *view,
                           struct mask *rows, struct progress *progress) {
    const struct column_chunk *chunk = view->columns[test->left.slot];
    struct mask kept = {0};
    for (enum value_kind kind = VALUE_NULL; kind <= VALUE_JSON; kind++) {
        if (chunk->counts[kind] == 0) continue;
        struct mask alike = mask_of_kind(rows, chunk, kind);
        progress->work += RANGE_WORK;
        if (!narrow_by_range(test, view, kind, &alike)) {
            progress->work +=
                mask_count(&alike) / (test->kind == TEST_COMPARE ? TESTS_PER_WORK : 2);
            MASK_EACH (row, &alike) {
                struct value value = indexes_value(view->indexes, chunk, row);
                if (!passes(test, &value, &test->right.constant, progress))
                    mask_remove(&alike, row);
            }
        }
        mask_add(&kept, &alike);
    }
    *rows = kept;
}

void condition_narrow(const struct condition *condition, const struct chunk_view *view,
                      struct mask *rows, struct progress *progress) {
    if (condition->kind == CONDITION_ALL) {
        for (const struct condition *part = condition->first_part; part; part = part->next)
            condition_narrow(part, view, rows, progress);
    } else if (condition->kind == CONDITION_ANY) {
        struct mask kept = {0};
        for (const struct condition *part = condition->first_part; part; part = part->next) {
            struct mask meeting = *rows;
            condition_narrow(part, view, &meeting, progress);
            mask_add(&kept, &meeting);
        }
        *rows = kept;
    } else {
        narrow_by_test(condition, view, rows, progress);
    }
}
