#include "proto/base/text.h"

#include <stdlib.h>

#include "tests/unit/test.h"

static void assert_shows(struct slice bytes, size_t capacity, const char *expected) {
    char *shown = malloc(capacity);
    text_escape(bytes, shown, capacity);
    ck_assert_str_eq(shown, expected);
    free(shown);
}

START_TEST(printable_text_stays_as_it_is) {
    assert_shows(SLICE("naïve \"日本\" 🙂"), 99, "naïve \"日本\" 🙂");
    assert_shows((struct slice){0}, 4, "");
}
END_TEST

START_TEST(nothing_can_act_on_a_terminal_or_forge_a_line) {
    assert_shows(SLICE("a\r\n\t\\\0\x1b[2J\x7f"), 99, "a\\r\\n\\t\\\\\\x00\\x1b[2J\\x7f");
    assert_shows(SLICE("\xc2\x9b"), 99, "\\xc2\\x9b");
    assert_shows(SLICE("\xe2\x80\xa8"), 99, "\\xe2\\x80\\xa8");
}
END_TEST

START_TEST(only_well_formed_utf8_counts) {
    const char *bad[] = {"\x80",     "\xc0\xaf",         "\xe0\x80\xaf", "\xed\xa0\x80",
                         "\xe6\x97", "\xf4\x90\x80\x80", "\xff",         "\xc3("};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        ck_assert_uint_eq(text_utf8_length(slice_of(bad[i])), 0);
    ck_assert_uint_eq(text_utf8_length(SLICE("\0é\xf4\x8f\xbf\xbf\xff")), 7);
}
END_TEST

START_TEST(plain_text_ends_at_the_first_byte_from_del_up_wherever_that_is) {
    char text[20];
    for (size_t at = 0; at < sizeof text; at++) {
        for (int byte = 0; byte <= 0xff; byte++) {
            memset(text, '~', sizeof text);
            text[at] = (char)byte;
            struct slice bytes = {text, sizeof text};
            ck_assert_uint_eq(text_plain_length(bytes), byte < 0x7f ? sizeof text : at);
            ck_assert_uint_eq(text_utf8_length(bytes), byte < 0x80 ? sizeof text : at);
        }
    }
}
END_TEST

START_TEST(text_is_cut_between_characters) {
    assert_shows(SLICE("abcdefg"), 8, "abcdefg");
    assert_shows(SLICE("abcdefgh"), 8, "abcd...");
    assert_shows(SLICE("日本語"), 8, "日...");
    assert_shows(SLICE("a\1\1"), 8, "a...");
    assert_shows(SLICE("abcd"), 4, "...");
}
END_TEST

START_TEST(a_masked_message_keeps_its_letters_and_escapes) {
    char message[] = "'日本' \\n \x1b[2J\n\xe2\x80\xa8 \xff\xe6\x97";
    text_mask(message);
    ck_assert_str_eq(message, "'日本' \\n ?[2J???? ???");
}
END_TEST

static char take_unescaped(struct slice *text) {
    const char *at = text->bytes;
    *text = slice_after(*text, at[0] != '\\' ? 1 : at[1] == 'x' ? 4 : 2);
    if (at[0] != '\\') return at[0];
    if (at[1] == 'x') return (char)strtol((char[]){at[2], at[3], 0}, NULL, 16);
    return at[1] == 'n' ? '\n' : at[1] == 'r' ? '\r' : at[1] == 't' ? '\t' : at[1];
}

START_TEST(any_bytes_become_valid_text_that_tells_them_exactly) {
    uint64_t seed = 1;
    char bytes[20000];
    for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = (char)random_next(&seed);
    struct buffer out = {0};
    text_append_escaped(&out, (struct slice){bytes, sizeof bytes});

    struct slice shown = buffer_slice(&out);
    ck_assert_uint_eq(text_utf8_length(shown), shown.length);
    for (size_t i = 0; i < shown.length; i++) ck_assert_uint_ge((unsigned char)shown.bytes[i], ' ');
    for (size_t i = 0; i < sizeof bytes; i++) ck_assert_int_eq(take_unescaped(&shown), bytes[i]);
    ck_assert_uint_eq(shown.length, 0);
    buffer_free(&out);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, printable_text_stays_as_it_is);
    tcase_add_test(tests, nothing_can_act_on_a_terminal_or_forge_a_line);
    tcase_add_test(tests, only_well_formed_utf8_counts);
    tcase_add_test(tests, plain_text_ends_at_the_first_byte_from_del_up_wherever_that_is);
    tcase_add_test(tests, text_is_cut_between_characters);
    tcase_add_test(tests, a_masked_message_keeps_its_letters_and_escapes);
    tcase_add_test(tests, any_bytes_become_valid_text_that_tells_them_exactly);
}
