#include "proto/json/json.h"

#include <math.h>

#include "tests/unit/test.h"

static void assert_wrote(struct json_writer *json, struct buffer *out, const char *expected) {
    json_writer_free(json);
    *buffer_reserve(out, 1) = '\0';
    ck_assert_str_eq(out->bytes, expected);
    buffer_free(out);
}

START_TEST(numbers_are_written_exactly_or_as_null) {
    struct buffer out = {0};
    struct json_writer *json = json_writer_new(&out);
    json_begin_array(json);
    json_integer(json, INT64_MIN);
    json_unsigned(json, UINT64_MAX);
    json_double(json, 0.1);
    json_double(json, 0.1 + 0.2);
    json_double(json, NAN);
    json_double(json, -INFINITY);
    json_end_array(json);
    assert_wrote(json, &out,
                 "[-9223372036854775808,18446744073709551615,0.1,0.30000000000000004,null,null]");
}
END_TEST

START_TEST(any_bytes_give_a_valid_string_with_no_controls) {
    struct buffer out = {0};
    struct json_writer *json = json_writer_new(&out);
    json_begin_object(json);
    json_string(json_key(json, "a\"b"), SLICE("é\0\n\x7f\xc2\x9b\xff!"));
    json_string(json_key(json, "empty"), (struct slice){0});
    json_text(json_key(json, "none"), NULL);
    json_end_object(json);
    assert_wrote(json, &out,
                 "{\"a\\\"b\":\"é\\u0000\\n\\u007F\\u009B\ufffd!\",\"empty\":\"\",\"none\":null}");
}
END_TEST

START_TEST(random_bytes_always_parse_back) {
    uint64_t seed = 1;
    for (int i = 0; i < 2000; i++) {
        uint64_t bytes = random_next(&seed);
        struct buffer out = {0};
        struct json_writer *json = json_writer_new(&out);
        json_string(json, (struct slice){(const char *)&bytes, sizeof bytes});
        json_writer_free(json);
        struct json_value *parsed = json_parse(buffer_slice(&out));
        ck_assert_ptr_nonnull(json_as_text(parsed));
        json_free(parsed);
        buffer_free(&out);
    }
}
END_TEST

static const char document[] =
    "{\"id\":\"a\",\"list\":[9007199254740993,-1,1.50,true,false,null,{}]}";

START_TEST(a_copy_equals_its_source) {
    struct json_value *parsed = json_parse(slice_of(document));
    struct buffer out = {0};
    struct json_writer *json = json_writer_new(&out);
    json_copy(json, parsed);
    assert_wrote(json, &out, document);
    json_free(parsed);
}
END_TEST

START_TEST(readers_accept_missing_values_and_wrong_types) {
    struct json_value *parsed = json_parse(slice_of(document));
    const struct json_value *list = json_member(parsed, "list");
    uint64_t number;
    ck_assert_str_eq(json_as_text(json_member(parsed, "id")), "a");
    ck_assert(json_as_unsigned(json_item(list, 0), &number));
    ck_assert_uint_eq(number, 9007199254740993);
    for (size_t i = 1; i < 9; i++) {
        ck_assert(!json_as_unsigned(json_item(list, i), &number));
        ck_assert_ptr_null(json_as_text(json_member(json_item(list, i), "id")));
        ck_assert_int_eq(json_is_true(json_item(list, i)), i == 3);
    }
    ck_assert_ptr_null(json_item(parsed, 0));
    json_free(parsed);
}
END_TEST

START_TEST(broken_documents_are_refused) {
    const char *bad[] = {"",         "{",    "{\"a\":[1,", "[1,]",   "{} x", "01", "[/* */]",
                         "\"\xff\"", "1 \"", "{} \"a",     "[] tru", "{} -", "1 2"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) ck_assert_ptr_null(json_parse(slice_of(bad[i])));
}
END_TEST

START_TEST(depth_is_bounded) {
    enum { TOO_DEEP = JSON_MAX_DEPTH + 1 };
    char nested[2 * TOO_DEEP];
    memset(nested, '[', TOO_DEEP);
    memset(nested + TOO_DEEP, ']', TOO_DEEP);
    ck_assert_ptr_null(json_parse((struct slice){nested, sizeof nested}));
    struct json_value *deepest = json_parse((struct slice){nested + 1, sizeof nested - 2});
    ck_assert_ptr_nonnull(deepest);
    json_free(deepest);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, numbers_are_written_exactly_or_as_null);
    tcase_add_test(tests, any_bytes_give_a_valid_string_with_no_controls);
    tcase_add_test(tests, random_bytes_always_parse_back);
    tcase_add_test(tests, a_copy_equals_its_source);
    tcase_add_test(tests, readers_accept_missing_values_and_wrong_types);
    tcase_add_test(tests, broken_documents_are_refused);
    tcase_add_test(tests, depth_is_bounded);
}
