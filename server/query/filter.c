/* The parser bounds how deep the recursion here goes. */
#include "server/query/filter.h"

#include "server/query/like.h"
#include "server/query/number.h"
#include "server/query/untyped.h"

enum { LIKE_STEPS_PER_WORK = 16, RANGE_WORK = 6, TESTS_PER_WORK = 8 };

static bool compares(const struct condition *test, const struct value *left,
                     const struct value *right, const struct entry *entry,
                     struct progress *progress) {
    bool has_null = left->kind == VALUE_NULL || right->kind == VALUE_NULL;
    if (test->kind == TEST_COMPARE && has_null) return false;
    int order = has_null || kind_is_text(left->kind) == kind_is_text(right->kind)
                    ? value_compare(left, right)
                    : untyped_compare(test, left, right, entry, progress);
    return test->orders & ((unsigned)ORDER_LESS << (order + 1));
}

static bool is_listed(struct value_list list, const struct value *value) {
    for (size_t low = 0, high = list.count; low < high;) {
        size_t middle = (low + high) / 2;
        int order = value_compare(value, &list.values[middle]);
        if (order == 0) return true;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return false;
}

static bool is_listed_by_spelling(const struct condition *test, const struct value *value,
                                  const struct entry *entry, struct progress *progress) {
    struct value spelling;
    return is_listed(test->twins, value) &&
           untyped_spelling(&test->left, entry, &spelling, progress) &&
           (kind_is_text(value->kind) || is_listed(test->list, &spelling));
}

static bool passes_in(const struct condition *test, const struct value *value,
                      const struct entry *entry, struct progress *progress) {
    if (test->list.count == 0) return test->is_negated;
    if (value->kind == VALUE_NULL) return false;
    if (is_listed(test->list, value) || is_listed_by_spelling(test, value, entry, progress))
        return !test->is_negated;
    return test->is_negated && test->list.values[0].kind != VALUE_NULL;
}

static struct slice text_for_like(const struct operand *operand, const struct value *value,
                                  const struct entry *entry, char room[NUMBER_TEXT_BYTES],
                                  struct progress *progress) {
    struct value spelling;
    if (kind_is_number(value->kind) && untyped_spelling(operand, entry, &spelling, progress))
        return spelling.text;
    return text_of_value(value, room);
}

static bool passes_like(const struct condition *test, const struct value *text,
                        const struct value *pattern, const struct entry *entry,
                        struct progress *progress) {
    if (text->kind == VALUE_NULL || pattern->kind == VALUE_NULL || query_failed(&progress->error))
        return false;
    char text_room[NUMBER_TEXT_BYTES], pattern_room[NUMBER_TEXT_BYTES];
    struct like_result result =
        like_match(text_for_like(&test->right, pattern, entry, pattern_room, progress),
                   test->escape, text_for_like(&test->left, text, entry, text_room, progress));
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
                   const struct value *right, const struct entry *entry,
                   struct progress *progress) {
    if (test->kind == TEST_IN) return passes_in(test, left, entry, progress);
    if (test->kind == TEST_LIKE) return passes_like(test, left, right, entry, progress);
    return test->kind == TEST_TRUTH ? passes_truth(test, left)
                                    : compares(test, left, right, entry, progress);
}

bool condition_holds(const struct condition *condition, const struct value *row,
                     const struct entry *entry, struct progress *progress) {
    if (!condition->first_part)
        return passes(condition, operand_value(&condition->left, row),
                      operand_value(&condition->right, row), entry, progress);
    bool needs_all = condition->kind == CONDITION_ALL;
    for (const struct condition *part = condition->first_part; part; part = part->next)
        if (condition_holds(part, row, entry, progress) != needs_all) return !needs_all;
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
    int64_t bound = test->right.constant.integer;
    bool keeps_inside = test->orders & ORDER_EQUAL;
    unsigned inside = keeps_inside ? test->orders : test->orders ^ ORDER_ANY;
    mask_keep_range(rows, chunk, inside & ORDER_LESS ? INT64_MIN : bound,
                    inside & ORDER_GREATER ? INT64_MAX : bound, keeps_inside);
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
    if (!kind_is_text(kind) || !kind_is_text(constant->kind) || !tests_equality(test)) return false;
    int64_t code = indexes_code(view->indexes, constant->text);
    mask_keep_range(rows, chunk, code, code, test->orders == ORDER_EQUAL);
    return true;
}

/* For rows of one kind. */
static void narrow_row_by_row(const struct condition *test, const struct chunk_view *view,
                              enum value_kind kind, struct mask *rows, struct progress *progress) {
    const struct value *constant = &test->right.constant;
    bool may_need_entry = test->twins.count || kind_is_text(kind) != kind_is_text(constant->kind);
    progress->work += mask_count(rows) / (test->kind == TEST_COMPARE ? TESTS_PER_WORK : 2);
    MASK_EACH (row, rows) {
        struct value value = indexes_value(view->indexes, view->columns[test->left.slot], row);
        const struct entry *entry =
            may_need_entry ? indexes_entry(view->indexes, view->first_row + row) : NULL;
        if (!passes(test, &value, constant, entry, progress)) mask_remove(rows, row);
    }
}

static void narrow_by_test(const struct condition *test, const struct chunk_view *view,
                           struct mask *rows, struct progress *progress) {
    const struct column_chunk *chunk = view->columns[test->left.slot];
    struct mask kept = {0};
    for (enum value_kind kind = VALUE_NULL; kind <= VALUE_JSON; kind++) {
        if (chunk->counts[kind] == 0) continue;
        struct mask alike = mask_of_kind(rows, chunk, kind);
        progress->work += RANGE_WORK;
        if (!narrow_by_range(test, view, kind, &alike))
            narrow_row_by_row(test, view, kind, &alike, progress);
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
