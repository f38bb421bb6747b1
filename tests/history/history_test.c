#include <stdlib.h>
#include <string.h>

#include "proto/base/common.h"
#include "tests/history/history.h"
#include "tests/unit/test.h"

/* Each line is "START END OPERATION -> ANSWER", on key 0. */
struct example {
    const char *name;
    const char *lines[7];
};

static const struct example good[] = {
    {"no operations", {0}},
    {"every kind in turn",
     {"1 2 set-if-absent 5 -> yes", "3 4 set-if-absent 6 -> no", "5 6 compare-and-set 5 7 -> yes",
      "7 8 increment 2 -> 9", "9 10 delete -> yes", "11 12 get -> nil"}},
    {"reads during a write see old, then new",
     {"1 2 set 1 -> yes", "3 20 set 2 -> yes", "4 5 get -> 1", "6 7 get -> 2"}},
    {"equal times overlap", {"1 2 set 1 -> yes", "2 3 get -> nil"}},
    {"the set that ends first may land last",
     {"1 9 set 1 -> yes", "2 8 set 2 -> yes", "3 4 get -> 1", "10 11 get -> 2"}},
    {"a write in doubt shows long after its end",
     {"1 2 set 1 -> maybe", "3 4 set 2 -> yes", "5 6 get -> 2", "7 8 get -> 1"}},
    {"a write in doubt never shows", {"1 2 increment 1 -> maybe", "3 4 increment 1 -> 1"}},
    {"a write in doubt shows only by being there",
     {"1 2 set 1000 -> maybe", "3 4 set-if-absent 2 -> no", "5 6 delete -> yes"}},
    {"writes in doubt build on each other",
     {"1 2 increment 1 -> maybe", "3 4 set 100 -> maybe", "5 6 get -> 101"}},
};

static const struct example bad[] = {
    {"a stale read", {"1 2 set 1 -> yes", "3 4 set 2 -> yes", "5 6 get -> 1"}},
    {"new, then old", {"1 2 set 1 -> yes", "3 20 set 2 -> yes", "4 5 get -> 2", "6 7 get -> 1"}},
    {"a lost write", {"1 2 set 1 -> yes", "3 4 get -> nil"}},
    {"a lost increment", {"1 4 increment 1 -> 1", "2 3 increment 1 -> 1"}},
    {"a double increment", {"1 2 increment 1 -> 1", "3 4 increment 1 -> 3"}},
    {"an increment in doubt counts twice", {"1 2 increment 1 -> maybe", "3 4 get -> 2"}},
    {"a set in doubt lands twice",
     {"1 2 set 1 -> maybe", "3 4 get -> 1", "5 6 set 2 -> yes", "7 8 get -> 1"}},
    {"a write that was not applied shows", {"1 2 set 1 -> not-applied", "3 4 get -> 1"}},
    {"a write shows before its start", {"1 2 get -> 1", "3 4 set 1 -> maybe"}},
    {"a deleted value returns", {"1 2 set 1 -> yes", "3 4 delete -> yes", "5 6 get -> 1"}},
    {"two take one lock", {"1 4 set-if-absent 1 -> yes", "2 3 set-if-absent 2 -> yes"}},
    {"two swap one value",
     {"1 2 set 1 -> yes", "3 6 compare-and-set 1 2 -> yes", "4 5 compare-and-set 1 3 -> yes"}},
    {"a retry meets its own write", {"1 2 set-if-absent 1 -> no", "3 4 get -> 1"}},
};

static enum history_verdict check_example(const struct example *example, FILE *report) {
    struct history_operation operations[COUNT_OF(example->lines)];
    size_t count = 0;
    for (; example->lines[count]; count++) {
        const char *line = example->lines[count], *rest = strchr(strchr(line, ' ') + 1, ' ');
        char full[100];
        snprintf(full, sizeof full, "%.*s client 0 key 0%s", (int)(rest - line), line, rest);
        ck_assert_msg(history_parse(full, &operations[count]), "cannot parse %s", full);
    }
    return history_check(operations, count, report);
}

START_TEST(good_histories_pass) {
    ck_assert_msg(check_example(&good[_i], stderr) == HISTORY_LINEARIZABLE, "%s", good[_i].name);
}
END_TEST

START_TEST(bad_histories_fail) {
    ck_assert_msg(check_example(&bad[_i], NULL) == HISTORY_VIOLATED, "%s", bad[_i].name);
}
END_TEST

START_TEST(the_report_marks_the_answer_that_cannot_be) {
    char text[1000] = "";
    FILE *report = fmemopen(text, sizeof text, "w");
    check_example(&bad[0], report);
    fclose(report);
    ck_assert_str_eq(text, "Key 0 is not linearizable: no order explains the marked answer.\n"
                           "The key could hold: 2\n"
                           "   1 2 client 0 key 0 set 1 -> yes\n"
                           "   3 4 client 0 key 0 set 2 -> yes\n"
                           "=> 5 6 client 0 key 0 get -> 1\n");
}
END_TEST

START_TEST(a_line_that_is_not_an_operation_is_refused) {
    const char *lines[] = {"", "1 2 client 0 key 0 get", "1 2 client 0 key 0 put 1 -> yes",
                           "2 1 client 0 key 0 get -> 1", "1 2 client 0 key 0 get -> 1 2"};
    struct history_operation operation;
    for (size_t index = 0; index < COUNT_OF(lines); index++)
        ck_assert(!history_parse(lines[index], &operation));
}
END_TEST

/* ---- Random histories, from a plain map ---- */

struct entry {
    bool present;
    int64_t number;
};

/* Fills in the answer. */
static void run(struct history_operation *operation, struct entry *entry) {
    struct entry next = {true, operation->value};
    bool writes = true;
    operation->result = 0;
    operation->succeeded = true;
    switch (operation->kind) {
    case HISTORY_GET:
        operation->succeeded = entry->present;
        operation->result = entry->number;
        return;
    case HISTORY_SET:
        break;
    case HISTORY_SET_IF_ABSENT:
        writes = operation->succeeded = !entry->present;
        break;
    case HISTORY_COMPARE_AND_SET:
        writes = operation->succeeded = entry->present && entry->number == operation->expected;
        break;
    case HISTORY_DELETE:
        operation->succeeded = entry->present;
        next = (struct entry){0};
        break;
    case HISTORY_INCREMENT:
        operation->result = next.number += entry->number;
        break;
    }
    if (writes) *entry = next;
}

struct recipe {
    size_t count;
    uint64_t overlap, one_in_doubt_per;
    uint64_t values; /* 0 for unique ones */
};

static void generate(struct history_operation *operations, struct recipe recipe, uint64_t *seed) {
    struct entry entry = {0};
    for (size_t index = 0; index < recipe.count; index++) {
        struct history_operation *operation = &operations[index];
        *operation = (struct history_operation){
            .start_us = 1000 + index - random_below(seed, recipe.overlap),
            .end_us = 1000 + index + random_below(seed, recipe.overlap),
            .kind = random_below(seed, HISTORY_INCREMENT + 1),
            .value = recipe.values ? random_below(seed, recipe.values) : (index + 1) * 1000,
            .expected = entry.number - random_below(seed, 2)};
        if (operation->kind == HISTORY_INCREMENT)
            operation->value = recipe.values ? operation->value - 1 : 1;
        bool lost = random_below(seed, recipe.one_in_doubt_per) == 0;
        if (lost) operation->outcome = HISTORY_NOT_APPLIED + (random_below(seed, 4) > 0);
        if (!lost || (operation->outcome == HISTORY_MAYBE_APPLIED && random_below(seed, 2)))
            run(operation, &entry);
    }
}

/* The definition, by trying every order of the operations in the mask `left`. */
static bool some_order_fits(const struct history_operation *operations, unsigned left,
                            struct entry entry) {
    uint64_t first_end_us = UINT64_MAX;
    for (unsigned index = 0; left >> index; index++)
        if (left >> index & 1 && operations[index].outcome == HISTORY_ANSWERED)
            first_end_us = MIN(first_end_us, operations[index].end_us);
    if (first_end_us == UINT64_MAX) return true;

    for (unsigned index = 0; left >> index; index++) {
        const struct history_operation *recorded = &operations[index];
        if (!(left >> index & 1) || recorded->outcome == HISTORY_NOT_APPLIED) continue;
        if (recorded->start_us > first_end_us) continue;
        struct history_operation rerun = *recorded;
        struct entry next = entry;
        run(&rerun, &next);
        bool fits = recorded->outcome == HISTORY_MAYBE_APPLIED ||
                    (rerun.succeeded == recorded->succeeded && rerun.result == recorded->result);
        if (fits && some_order_fits(operations, left & ~(1u << index), next)) return true;
    }
    return false;
}

START_TEST(the_verdict_is_that_of_trying_every_order) {
    enum { COUNT = 9, ROUNDS = 30000 };
    uint64_t seed = 1;
    size_t violations = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        struct history_operation operations[COUNT];
        struct recipe recipe = {COUNT, 1 + round % 5, 2 + round % 7, round % 2 ? 4 : 0};
        generate(operations, recipe, &seed);
        for (int moves = 0; moves < 2; moves++) {
            struct history_operation *moved = &operations[random_below(&seed, COUNT)];
            moved->start_us = 1000 + random_below(&seed, COUNT);
            moved->end_us = moved->start_us + random_below(&seed, 3);
        }
        bool fits = some_order_fits(operations, (1u << COUNT) - 1, (struct entry){0});
        violations += !fits;
        if (history_check(operations, COUNT, NULL) !=
            (fits ? HISTORY_LINEARIZABLE : HISTORY_VIOLATED))
            ck_abort_msg("round %zu", round);
    }
    ck_assert(violations > ROUNDS / 10 && violations < ROUNDS * 9 / 10);
}
END_TEST

START_TEST(one_stale_read_is_found_in_a_long_history_with_writes_in_doubt) {
    enum { COUNT = 10000 };
    uint64_t seed = 2;
    struct history_operation *operations = calloc(COUNT, sizeof *operations);
    generate(operations, (struct recipe){COUNT, 6, 200, 0}, &seed);
    ck_assert_int_eq(history_check(operations, COUNT, stderr), HISTORY_LINEARIZABLE);

    struct history_operation *old = &operations[COUNT - 200], *last = &operations[COUNT - 1];
    while (old->kind != HISTORY_SET || old->outcome != HISTORY_ANSWERED) old--;
    *last = (struct history_operation){last->start_us, last->end_us, .kind = HISTORY_GET,
                                       .succeeded = true, .result = old->value};
    ck_assert_int_eq(history_check(operations, COUNT, NULL), HISTORY_VIOLATED);
    free(operations);
}
END_TEST

START_TEST(keys_are_judged_apart_and_each_one_counts) {
    struct history_operation operations[] = {
        {1, 2, .key = 7, .kind = HISTORY_SET, .value = 1},
        {3, 4, .key = 3, .kind = HISTORY_GET},
        {5, 6, .key = 7, .kind = HISTORY_GET},
    };
    ck_assert_int_eq(history_check(operations, 2, stderr), HISTORY_LINEARIZABLE);
    ck_assert_int_eq(history_check(operations, 3, NULL), HISTORY_VIOLATED);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, good_histories_pass, 0, COUNT_OF(good));
    tcase_add_loop_test(tests, bad_histories_fail, 0, COUNT_OF(bad));
    tcase_add_test(tests, the_report_marks_the_answer_that_cannot_be);
    tcase_add_test(tests, a_line_that_is_not_an_operation_is_refused);
    tcase_add_test(tests, the_verdict_is_that_of_trying_every_order);
    tcase_add_test(tests, one_stale_read_is_found_in_a_long_history_with_writes_in_doubt);
    tcase_add_test(tests, keys_are_judged_apart_and_each_one_counts);
}
