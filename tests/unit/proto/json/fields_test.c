#include "proto/json/fields.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdio.h>

#include "proto/json/json.h"
#include "tests/unit/test.h"

#define NAME(literal)                            \
    {                                            \
        .name = { literal, sizeof(literal) - 1 } \
    }

static const struct json_path whole = {0};

static void describe(void *out, const struct json_field *field) {
    if (field->kind != JSON_END && field->place.name.bytes)
        buffer_printf(out, "%.*s=", (int)field->place.name.length, field->place.name.bytes);
    else if (field->kind != JSON_END && field->depth)
        buffer_printf(out, "%zu=", field->place.index);
    if (field->kind == JSON_NULL) buffer_printf(out, "null");
    if (field->kind == JSON_BOOLEAN) buffer_printf(out, field->boolean ? "true" : "false");
    if (field->kind == JSON_INTEGER) buffer_printf(out, "%" PRId64, field->integer);
    if (field->kind == JSON_REAL) buffer_printf(out, "~%g", field->real);
    if (field->kind == JSON_STRING) buffer_append(out, field->string);
    if (field->kind >= JSON_OBJECT) buffer_printf(out, "%c", "{[)"[field->kind - JSON_OBJECT]);
    if (field->paths) buffer_printf(out, "#%" PRIu32, field->paths);
    buffer_printf(out, " ");
}

static void ignore(void *context, const struct json_field *field) {
    (void)context, (void)field;
}

static void assert_visits(const char *text, const struct json_path *paths, size_t count,
                          const char *expected) {
    struct buffer seen = {0};
    struct json_scanner *scanner = json_scanner_new();
    struct json_selection selection = {paths, count, 1000, describe, &seen};
    ck_assert_int_eq(json_scan(scanner, slice_of(text), &selection).verdict, JSON_VALID);
    ck_assert_str_eq(seen.bytes, expected);
    json_scanner_free(scanner);
    buffer_free(&seen);
}

static int verdict_on(struct json_scanner *scanner, struct slice text, size_t max_values) {
    return json_scan(scanner, text, &(struct json_selection){&whole, 1, max_values, ignore, NULL})
        .verdict;
}

START_TEST(only_the_paths_and_what_is_on_their_way_are_visited) {
    const struct json_path paths[] = {
        {(struct json_step[]){NAME("a"), {.index = 1}, NAME("b")}, 3},
        {(struct json_step[]){NAME("c")}, 1},
        {(struct json_step[]){NAME("c"), NAME("")}, 2},
        {(struct json_step[]){NAME("absent")}, 1},
    };
    assert_visits("{\"x\":{\"c\":1},\"a\":[{\"b\":1},{\"z\":[2],\"b\":\"t\\u0077o\"},3],"
                  "\"\\u0063\":{\"d\":[null,true],\"\":1.5}}",
                  paths, COUNT_OF(paths),
                  "{ a=[ 1={ b=two#1 ) ) c={#2 d=[ 0=null 1=true ) =~1.5#4 ) ) ");
}
END_TEST

START_TEST(integers_are_exact_to_64_bits) {
    assert_visits("[9007199254740993,-9223372036854775808,9223372036854775808,1e2,-0]", &whole, 1,
                  "[#1 0=9007199254740993 1=-9223372036854775808 2=~9.22337e+18 3=~100 4=0 ) ");
    assert_visits("42", &whole, 1, "42#1 ");
}
END_TEST

START_TEST(depth_and_the_number_of_values_are_capped) {
    struct json_scanner *scanner = json_scanner_new();
    char nested[2 * JSON_MAX_DEPTH + 2];
    memset(nested, '[', sizeof nested / 2);
    memset(nested + sizeof nested / 2, ']', sizeof nested / 2);
    ck_assert_int_eq(verdict_on(scanner, (struct slice){nested, sizeof nested}, 99), JSON_TOO_DEEP);
    ck_assert_int_eq(verdict_on(scanner, (struct slice){nested + 1, sizeof nested - 2}, 99),
                     JSON_VALID);
    ck_assert_int_eq(verdict_on(scanner, SLICE("[1,2,3]"), 3), JSON_TOO_MANY_VALUES);
    ck_assert_int_eq(verdict_on(scanner, SLICE("[1,2,3]"), 4), JSON_VALID);
    json_scanner_free(scanner);
}
END_TEST

START_TEST(no_document_changes_the_verdict_on_the_next) {
    static const char *const pieces[] = {"{",  "}",  "[",  "]",    ",",         ":",  " ",
                                         "\n", "1",  "-",  ".5",   "e",         "\"", "\"a\"",
                                         "\\", "tr", "ue", "null", "{\"a\":1}", "[]", "\xc3"};
    struct json_scanner *scanner = json_scanner_new();
    uint64_t seed = 1;
    int valid = 0;
    for (int round = 0; round < 50000; round++) {
        struct buffer text = {0};
        buffer_append(&text, SLICE("["));
        for (uint64_t count = random_below(&seed, 5); count; count--)
            buffer_append(&text, slice_of(pieces[random_below(&seed, COUNT_OF(pieces))]));
        int verdict = verdict_on(scanner, slice_after(buffer_slice(&text), 1), 99);

        /* Alone, `1 "` passes the library's check of a whole text. In brackets nothing dangles. */
        struct json_value *alone = json_parse(slice_after(buffer_slice(&text), 1));
        buffer_printf(&text, "]");
        struct json_value *in_brackets = json_parse(buffer_slice(&text));
        if ((verdict == JSON_VALID) != (alone && in_brackets)) ck_abort_msg("%s", text.bytes);
        valid += verdict == JSON_VALID;
        json_free(alone);
        json_free(in_brackets);
        buffer_free(&text);
    }
    ck_assert_int_gt(valid, 1000);
    json_scanner_free(scanner);
}
END_TEST

static void jump_out(void *landing, const struct json_field *field) {
    if (field->depth == 2) longjmp(*(jmp_buf *)landing, 1);
}

START_TEST(a_visitor_may_jump_out) {
    struct json_scanner *scanner = json_scanner_new();
    jmp_buf landing;
    if (!setjmp(landing)) {
        struct json_selection selection = {&whole, 1, 99, jump_out, &landing};
        json_scan(scanner, SLICE("{\"a\":[1,2]}"), &selection);
        ck_abort();
    }
    ck_assert_int_eq(verdict_on(scanner, SLICE("{}"), 99), JSON_VALID);
    json_scanner_free(scanner);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, only_the_paths_and_what_is_on_their_way_are_visited);
    tcase_add_test(tests, integers_are_exact_to_64_bits);
    tcase_add_test(tests, depth_and_the_number_of_values_are_capped);
    tcase_add_test(tests, no_document_changes_the_verdict_on_the_next);
    tcase_add_test(tests, a_visitor_may_jump_out);
}
