#include "server/query/groups.h"

enum { TERMS_PER_WORK = 4 };

static struct member *group_of(struct groups *groups, const struct value *row) {
    const struct statement *statement = groups->statement;
    if (statement->group_key_count == 0) return groups->by_key.root;
    struct value key[MAX_SORT_TERMS];
    for (size_t i = 0; i < statement->group_key_count; i++)
        key[i] = *operand_value(&statement->group_keys[i], row);
    return tuple_set_enter(&groups->by_key, key, statement->group_key_count,
                           groups->accumulators_bytes, groups->progress);
}

/* One for each term that is an aggregate. */
static struct accumulator *accumulators_of(const struct groups *groups, struct member *group) {
    return (struct accumulator *)(group->values + groups->statement->group_key_count);
}

void groups_init(struct groups *groups, const struct statement *statement,
                 struct progress *progress) {
    *groups = (struct groups){.statement = statement, .progress = progress};
    for (size_t i = 0; i < statement->term_count; i++)
        if (statement->terms[i].aggregate) groups->accumulators_bytes += sizeof(struct accumulator);
    if (statement->group_key_count == 0)
        tuple_set_enter(&groups->by_key, NULL, 0, groups->accumulators_bytes, progress);
}

static bool is_new_to(struct groups *groups, const struct accumulator *accumulator,
                      const struct value *value) {
    struct value pair[] = {{.kind = VALUE_INTEGER, .integer = (intptr_t)accumulator}, *value};
    return tuple_set_add(&groups->counted, pair, COUNT_OF(pair), groups->progress);
}

void groups_add_row(struct groups *groups, const struct value *row) {
    const struct statement *statement = groups->statement;
    struct member *group = group_of(groups, row);
    if (!group) return;
    groups->progress->work += statement->term_count / TERMS_PER_WORK;
    struct accumulator *accumulator = accumulators_of(groups, group);
    for (size_t i = 0; i < statement->term_count; i++) {
        const struct term *term = &statement->terms[i];
        if (!term->aggregate) continue;
        const struct value *value = operand_value(&term->operand, row);
        if (!term->is_distinct || is_new_to(groups, accumulator, value))
            accumulate(accumulator, term->aggregate, value, groups->progress);
        accumulator++;
    }
}

void groups_add_chunk(struct groups *groups, const struct chunk_view *view,
                      const struct mask *rows) {
    const struct statement *statement = groups->statement;
    struct accumulator *accumulator = accumulators_of(groups, groups->by_key.root);
    for (size_t i = 0; i < statement->term_count; i++)
        if (statement->terms[i].aggregate)
            accumulate_chunk(accumulator++, &statement->terms[i], view, rows, groups->progress);
}

bool groups_take(struct groups *groups, struct value *terms) {
    const struct statement *statement = groups->statement;
    struct member *group = groups->by_key.newest;
    if (!group) return false;
    groups->by_key.newest = group->older;
    groups->progress->work += 1 + statement->term_count / TERMS_PER_WORK;
    const struct accumulator *accumulator = accumulators_of(groups, group);
    for (size_t i = 0; i < statement->term_count; i++) {
        const struct term *term = &statement->terms[i];
        if (term->aggregate)
            terms[i] = accumulator_result(accumulator++, term->aggregate, groups->progress);
        else if (term->operand.is_constant)
            terms[i] = term->operand.constant;
        else
            terms[i] = group->values[term->group_key];
    }
    return true;
}
