#include "server/query/untyped.h"

#include "server/query/hash_fields.h"
#include "server/store/hash.h"

struct value untyped_twin(const struct value *constant, struct slice spelling) {
    if (constant->kind == VALUE_NULL || constant->kind == VALUE_BOOLEAN) return (struct value){0};
    struct value twin = field_value(kind_is_text(constant->kind) ? constant->text : spelling);
    return kind_is_text(twin.kind) == kind_is_text(constant->kind) ? (struct value){0} : twin;
}

bool untyped_spelling(const struct operand *operand, const struct entry *entry,
                      struct value *spelling, struct progress *progress) {
    if (!operand->path) return false;
    progress->work++;
    *spelling = (struct value){.kind = VALUE_TEXT};
    return entry_is_hash(entry) &&
           hash_find(entry_value(entry), operand->path->json.steps->name, &spelling->text);
}

struct side {
    const struct operand *operand;
    const struct value *value;
};

static int compare_number_with_text(const struct condition *test, struct side number,
                                    struct side text, const struct entry *entry,
                                    struct progress *progress) {
    enum { NUMBER_IS_LESS = -1 };
    struct value spelling;
    if (number.operand->is_constant) {
        const struct value *code = &number.operand->twin;
        return code->kind != VALUE_NULL &&
                       untyped_spelling(text.operand, entry, &spelling, progress)
                   ? value_compare(code, &spelling)
                   : NUMBER_IS_LESS;
    }

    struct value twin =
        text.operand->is_constant ? text.operand->twin : untyped_twin(text.value, text.value->text);
    bool asks_equality = tests_equality(test);
    if (asks_equality && value_compare(number.value, &twin) != 0) return NUMBER_IS_LESS;
    if (!untyped_spelling(number.operand, entry, &spelling, progress)) return NUMBER_IS_LESS;
    return asks_equality || twin.kind == VALUE_NULL ? value_compare(&spelling, text.value)
                                                    : value_compare(number.value, &twin);
}

int untyped_compare(const struct condition *test, const struct value *left,
                    const struct value *right, const struct entry *entry,
                    struct progress *progress) {
    struct side first = {&test->left, left}, second = {&test->right, right};
    return kind_is_text(right->kind)
               ? compare_number_with_text(test, first, second, entry, progress)
               : -compare_number_with_text(test, second, first, entry, progress);
}
