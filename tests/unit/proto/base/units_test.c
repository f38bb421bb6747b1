#include "proto/base/units.h"

#include <string.h>

#include "proto/base/common.h"
#include "tests/unit/test.h"

typedef const char *parser(const char *text, uint64_t *number);

static void assert_reads(parser *parse, const char *text, uint64_t expected) {
    uint64_t number = 12345;
    ck_assert_pstr_eq(parse(text, &number), NULL);
    ck_assert_uint_eq(number, expected);
}

static void assert_refuses(parser *parse, const char *text, const char *cause) {
    uint64_t number = 12345;
    const char *complaint = parse(text, &number);
    ck_assert_msg(complaint && strstr(complaint, cause), "\"%s\" gave: %s", text, complaint);
    ck_assert_uint_eq(number, 12345);
}

START_TEST(every_spelling_of_a_size_means_the_same) {
    const char *spellings[] = {"64m",  "64M",   "64mb",   "64MiB",
                               "64 M", " 64m ", "65536k", "67108864"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        assert_reads(units_parse_size, spellings[i], 64 * MIB);
    assert_reads(units_parse_size, "1.5g", 1536 * MIB);
    assert_reads(units_parse_size, "0", 0);
}
END_TEST

START_TEST(times_are_read_to_the_millisecond) {
    assert_reads(units_parse_time, "250ms", 250);
    assert_reads(units_parse_time, "1.001s", 1001);
    assert_reads(units_parse_time, "10m", 600000);
    assert_reads(units_parse_time, "0.5h", 1800000);
    assert_reads(units_parse_time, "7d", 604800000);
    assert_reads(units_parse_time, "0", 0);
}
END_TEST

START_TEST(malformed_text_is_refused_with_an_example) {
    const char *bad[] = {"", " ", "m", "-1m", "+1m", "1.m", ".5m", "1e3", "0x10", "12 gigs", "1m1"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_refuses(units_parse_size, bad[i], "512m");
        assert_refuses(units_parse_time, bad[i], "30s");
        assert_refuses(units_parse_count, bad[i], "100");
    }
    assert_refuses(units_parse_time, "30", "with ms, s");
    assert_refuses(units_parse_count, "1.5", "digits only");
}
END_TEST

START_TEST(nothing_wraps_around) {
    assert_reads(units_parse_count, "9223372036854775807", INT64_MAX);
    assert_refuses(units_parse_count, "9223372036854775808", "too large");
    assert_refuses(units_parse_count, "340282366920938463463374607431768211457", "too large");
    assert_reads(units_parse_size, "8388607t", 8388607ULL << 40);
    assert_refuses(units_parse_size, "8388608t", "too large");
    assert_refuses(units_parse_size, "17179869184g", "too large");
    assert_refuses(units_parse_time, "213503982335d", "too large");
}
END_TEST

START_TEST(only_zero_reads_as_zero) {
    assert_refuses(units_parse_time, "0.5ms", "less than a millisecond");
    assert_refuses(units_parse_size, "0.0001k", "less than a byte");
    assert_reads(units_parse_time, "0.0s", 0);
}
END_TEST

START_TEST(formatting_picks_the_largest_unit_that_fits) {
    ck_assert_int_eq(strcmp(units_format_size(0).text, "0 B"), 0);
    ck_assert_int_eq(strcmp(units_format_size(1023).text, "1023 B"), 0);
    ck_assert_int_eq(strcmp(units_format_size(1536 * KIB).text, "1.5 MiB"), 0);
    ck_assert_int_eq(strcmp(units_format_size(UINT64_MAX).text, "16777216 TiB"), 0);
    ck_assert_int_eq(strcmp(units_format_time(999).text, "999ms"), 0);
    ck_assert_int_eq(strcmp(units_format_time(9000000).text, "2.5h"), 0);
}
END_TEST

START_TEST(what_is_formatted_reads_back_within_its_rounding) {
    uint64_t seed = 1;
    for (int i = 0; i < 2000; i++) {
        uint64_t value = random_next(&seed) >> 2, bytes, ms;
        value >>= random_below(&seed, 62);
        ck_assert_pstr_eq(units_parse_size(units_format_size(value).text, &bytes), NULL);
        ck_assert_pstr_eq(units_parse_time(units_format_time(value).text, &ms), NULL);
        ck_assert_uint_le(MAX(value, bytes) - MIN(value, bytes), value / 20 + 1);
        ck_assert_uint_le(MAX(value, ms) - MIN(value, ms), value / 20 + 1);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, every_spelling_of_a_size_means_the_same);
    tcase_add_test(tests, times_are_read_to_the_millisecond);
    tcase_add_test(tests, malformed_text_is_refused_with_an_example);
    tcase_add_test(tests, nothing_wraps_around);
    tcase_add_test(tests, only_zero_reads_as_zero);
    tcase_add_test(tests, formatting_picks_the_largest_unit_that_fits);
    tcase_add_test(tests, what_is_formatted_reads_back_within_its_rounding);
}
