#include "proto/base/address.h"

#include "tests/unit/test.h"

static void assert_reads(const char *text, const char *expected) {
    struct address address;
    ck_assert_pstr_eq(address_parse(slice_of(text), 7420, &address), NULL);
    struct address_text shown = address_format(&address);
    ck_assert_str_eq(shown.text, expected);
}

static void assert_refuses(struct slice text, const char *cause) {
    struct address address;
    const char *complaint = address_parse(text, 7420, &address);
    ck_assert_msg(complaint && strstr(complaint, cause), "\"%s\" gave: %s", text.bytes, complaint);
}

START_TEST(the_port_may_be_left_out) {
    assert_reads("cache_1.example", "cache_1.example:7420");
    assert_reads(" 10.0.0.5:65535\n", "10.0.0.5:65535");
    assert_reads("[::1]:1", "[::1]:1");
    assert_reads("[::1]", "[::1]:7420");
    assert_reads("::1", "[::1]:7420");
    assert_reads("[fe80::1%eth0]:9", "[fe80::1%eth0]:9");
}
END_TEST

START_TEST(a_bad_host_is_refused) {
    const char *bad[] = {"",      ":7420",  "a b",         "[::1", "[]:1",
                         "[a]:1", "[::1]7", "redis://a:1", "a,b"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) assert_refuses(slice_of(bad[i]), "HOST:PORT");
    assert_refuses(SLICE("a\0b:1"), "HOST:PORT");
    assert_refuses(SLICE("::1\0b"), "HOST:PORT");
}
END_TEST

START_TEST(a_bad_port_is_refused) {
    const char *bad[] = {"a:", "a:0", "a:65536", "a:4294967297", "a:-1", "a:http", "a:1:2"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) assert_refuses(slice_of(bad[i]), "1 to 65535");
}
END_TEST

START_TEST(the_longest_host_fits_and_a_longer_one_is_refused) {
    char host[257] = {0};
    memset(host, 'a', 255);
    struct address address;
    ck_assert_pstr_eq(address_parse(slice_of(host), 65535, &address), NULL);
    ck_assert_uint_eq(strlen(address_format(&address).text), 255 + strlen(":65535"));
    host[255] = 'a';
    assert_refuses(slice_of(host), "over 255 bytes");
}
END_TEST

START_TEST(a_list_may_have_stray_spaces_and_commas) {
    struct address list[3];
    size_t count;
    ck_assert_pstr_eq(address_parse_list(SLICE(" a:1 , [::1] ,,b, "), 9, list, 3, &count), NULL);
    ck_assert_uint_eq(count, 3);
    ck_assert_uint_eq(list[0].port, 1);
    ck_assert_str_eq(list[1].host, "::1");
    ck_assert_str_eq(list[2].host, "b");
    ck_assert_uint_eq(list[2].port, 9);
}
END_TEST

START_TEST(an_empty_overlong_or_broken_list_is_refused) {
    struct address list[2];
    size_t count;
    ck_assert_ptr_nonnull(address_parse_list(SLICE(" , "), 9, list, 2, &count));
    ck_assert_ptr_nonnull(address_parse_list(SLICE("a,b,c"), 9, list, 2, &count));
    ck_assert_ptr_nonnull(address_parse_list(SLICE("a,b:x"), 9, list, 2, &count));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_port_may_be_left_out);
    tcase_add_test(tests, a_bad_host_is_refused);
    tcase_add_test(tests, a_bad_port_is_refused);
    tcase_add_test(tests, the_longest_host_fits_and_a_longer_one_is_refused);
    tcase_add_test(tests, a_list_may_have_stray_spaces_and_commas);
    tcase_add_test(tests, an_empty_overlong_or_broken_list_is_refused);
}
