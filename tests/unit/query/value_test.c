#include <math.h>
#include <stdlib.h>

#include "proto/json/json.h"
#include "server/query/path.h"
#include "tests/unit/test.h"

#define INTEGER(number) ((struct value){VALUE_INTEGER, .integer = (number)})
#define REAL(number) ((struct value){VALUE_REAL, .real = (number)})
#define TEXT(literal) ((struct value){VALUE_TEXT, .text = SLICE(literal)})

START_TEST(values_are_ordered_exactly_across_kinds) {
    const struct value ascending[] = {{0},
                                      REAL(-INFINITY),
                                      REAL(-0x1.0000000000001p63),
                                      INTEGER(INT64_MIN),
                                      REAL(-1.5),
                                      INTEGER(-1),
                                      REAL(-0.5),
                                      INTEGER(0),
                                      REAL(0.5),
                                      {VALUE_BOOLEAN, .integer = 1},
                                      REAL(0x1p53),
                                      INTEGER((1LL << 53) + 1),
                                      REAL(0x1p53 + 2),
                                      INTEGER(INT64_MAX),
                                      REAL(0x1p63),
                                      TEXT(""),
                                      TEXT("1"),
                                      {VALUE_JSON, .text = SLICE("[]")},
                                      TEXT("a"),
                                      TEXT("a\0"),
                                      TEXT("é")};
    for (size_t a = 0; a < COUNT_OF(ascending); a++)
        for (size_t b = 0; b < COUNT_OF(ascending); b++)
            ck_assert_int_eq(value_compare(&ascending[a], &ascending[b]), (a > b) - (a < b));
}
END_TEST

START_TEST(equal_values_of_different_kinds_hash_alike) {
    const struct value pairs[][2] = {{INTEGER(1), {VALUE_BOOLEAN, .integer = 1}},
                                     {INTEGER(0), REAL(-0.0)},
                                     {INTEGER(INT64_MIN), REAL(-0x1p63)},
                                     {TEXT("[]"), {VALUE_JSON, .text = SLICE("[]")}}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        ck_assert_int_eq(value_compare(&pairs[i][0], &pairs[i][1]), 0);
        ck_assert_uint_eq(value_hash(&pairs[i][0], 7), value_hash(&pairs[i][1], 7));
        ck_assert_uint_ne(value_hash(&pairs[i][0], 7), value_hash(&REAL(1.5), 7));
    }
}
END_TEST

START_TEST(a_path_has_one_spelling) {
    const char *spellings[][2] = {{"a.b[0]", "a.b[0]"},         {"\"a\".\"b c\"", "a.\"b c\""},
                                  {"[007][1].é", "[7][1].é"},   {"\"x\"\"y\"", "\"x\"\"y\""},
                                  {"\"\".\"1\"", "\"\".\"1\""}, {"\"a.b\"", "\"a.b\""}};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        struct path *path = path_parse(slice_of(spellings[i][0]));
        ck_assert_str_eq(path->text, spellings[i][1]);
        free(path);
    }
}
END_TEST

START_TEST(a_malformed_path_is_refused) {
    const char *texts[] = {"",
                           ".a",
                           "a.",
                           "a..b",
                           "a b",
                           "1a",
                           "a[",
                           "a[]",
                           "a[-1]",
                           "a[1",
                           "a[0]b",
                           "\"a",
                           "a[99999999999999999999999]",
                           "a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        ck_assert_msg(!path_parse(slice_of(texts[i])), "%s", texts[i]);
    ck_assert_ptr_null(path_parse(SLICE("\"a\0\"")));
}
END_TEST

/* The values at `a`, `a.b[1]` and `c`, as a JSON array. */
static const char *const readings[][2] = {
    {"{\"c\":true,\"a\":9223372036854775807}", "[9223372036854775807,null,true]"},
    {" { \"a\" : { \"b\" : [ 1.0, [ \"\\\" ]\\\\\" ] ] }, \"c\":\"\\u00e9\" } ",
     "[{\"b\":[1.0,[\"\\\" ]\\\\\"]]},[\"\\\" ]\\\\\"],\"é\"]"},
    {"{\"a\":\"\",\"a\":2,\"c\":2.5}", "[\"\",null,2.5]"},
    {"7", "[null,null,null]"},
    {"{\"a\":1,\"c\":\"x\"", NULL},
    {"{\"a\":[1}", NULL},
    {"", NULL},
};

START_TEST(fields_are_read_together_and_what_is_not_json_is_told_apart) {
    struct path *owners[] = {path_parse(SLICE("a")), path_parse(SLICE("a.b[1]")),
                             path_parse(SLICE("c"))};
    struct json_path paths[] = {owners[0]->json, owners[1]->json, owners[2]->json};
    struct path_reader *reader = path_reader_new();
    for (size_t i = 0; i < COUNT_OF(readings); i++) {
        struct value values[COUNT_OF(paths)];
        ck_assert_int_eq(
            path_read(reader, slice_of(readings[i][0]), paths, COUNT_OF(paths), values),
            readings[i][1] != NULL);
        struct buffer out = {0};
        struct json_writer *json = json_writer_new(&out);
        json_begin_array(json);
        for (size_t at = 0; at < COUNT_OF(values); at++) value_write_json(&values[at], json);
        json_end_array(json);
        json_writer_free(json);
        *buffer_reserve(&out, 1) = '\0';
        ck_assert_str_eq(out.bytes, readings[i][1] ? readings[i][1] : "[null,null,null]");
        buffer_free(&out);
    }
    path_reader_free(reader);
    for (size_t i = 0; i < COUNT_OF(owners); i++) free(owners[i]);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, values_are_ordered_exactly_across_kinds);
    tcase_add_test(tests, equal_values_of_different_kinds_hash_alike);
    tcase_add_test(tests, a_path_has_one_spelling);
    tcase_add_test(tests, a_malformed_path_is_refused);
    tcase_add_test(tests, fields_are_read_together_and_what_is_not_json_is_told_apart);
}
