#include "proto/json/outline.h"

#include "tests/unit/test.h"

static struct buffer room;

static void free_room(void) {
    buffer_free(&room);
}

static void expect_items(const struct json_part *whole, const char *expected) {
    struct buffer joined = {0};
    JSON_PARTS_EACH (item, whole)
        buffer_printf(&joined, "%.*s|", (int)item->text.length, item->text.bytes);
    *buffer_reserve(&joined, 1) = '\0';
    ck_assert_str_eq(joined.bytes, expected);
    buffer_free(&joined);
}

START_TEST(values_stay_as_they_were_written) {
    const struct json_part *whole = json_outline(
        SLICE(" {\"a,\\\"]\" : 1.50e999 ,\"\":\n[ ],\"b\":true,\"\xff\":null} "), &room);
    expect_items(whole, "\"a,\\\"]\"|1.50e999|\"\"|[ ]|\"b\"|true|\"\xff\"|null|");
}
END_TEST

START_TEST(what_lies_deeper_stays_whole) {
    const struct json_part *whole = json_outline(SLICE("[[[{\"k\":[[1],2]},-3],[]],4]"), &room);
    expect_items(whole, "[[{\"k\":[[1],2]},-3],[]]|4|");
    const struct json_part *row = json_part_next(json_part_next(whole, NULL), NULL);
    expect_items(row, "{\"k\":[[1],2]}|-3|");
    expect_items(json_part_next(row, NULL), "");
}
END_TEST

START_TEST(only_one_whole_object_or_array_has_an_outline) {
    const char *bad[] = {"", " ", "7", "\"text\"", "[1", "[1,]", "{\"a\"}", "[] []", "]"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        ck_assert_msg(!json_outline(slice_of(bad[i]), &room), "%s", bad[i]);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, free_room);
    tcase_add_test(tests, values_stay_as_they_were_written);
    tcase_add_test(tests, what_lies_deeper_stays_whole);
    tcase_add_test(tests, only_one_whole_object_or_array_has_an_outline);
}
