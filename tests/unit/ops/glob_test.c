#include "server/ops/glob.h"

#include <fnmatch.h>

#include "proto/base/bounds.h"
#include "tests/unit/test.h"

static bool matches(struct slice pattern, struct slice text) {
    return glob_match(pattern, text).verdict == GLOB_MATCHES;
}

START_TEST(well_formed_patterns_agree_with_the_c_library) {
    const char *elements[] = {"*", "*", "?", "a", "b", "[ab]", "[^a]", "[a-c]", "\\*", "[\\]a]"};
    uint64_t random = 1;
    for (int round = 0; round < 100000; round++) {
        char pattern[64] = "", text[8] = "";
        for (uint64_t i = random_below(&random, 6); i > 0; i--)
            strncat(pattern, elements[random_below(&random, COUNT_OF(elements))],
                    sizeof pattern - strlen(pattern) - 1);
        for (uint64_t i = random_below(&random, sizeof text); i > 0; i--)
            text[i - 1] = "aabc*]"[random_below(&random, 6)];
        if (matches(slice_of(pattern), slice_of(text)) != (fnmatch(pattern, text, 0) == 0))
            ck_abort_msg("%s on %s", pattern, text);
    }
}
END_TEST

START_TEST(any_byte_and_any_pattern_is_safe) {
    ck_assert(matches(SLICE("a\0?[\x80-\xff]"), SLICE("a\0\0\xf0")));
    ck_assert(!matches(SLICE("a\0b"), SLICE("a\0c")));
    ck_assert(matches(SLICE("[z-a]"), SLICE("m")));
    ck_assert(matches(SLICE("[ab"), SLICE("b")));
    ck_assert(matches(SLICE("a\\"), SLICE("a\\")));
    ck_assert(!matches(SLICE("["), SLICE("[")));
    ck_assert(!matches(SLICE("[]"), SLICE("]")));
}
END_TEST

START_TEST(many_stars_stay_cheap_and_the_worst_case_gives_up) {
    static char text[MAX_KEY_BYTES], pattern[1000];
    struct slice key = {memset(text, 'a', sizeof text), sizeof text};
    struct glob_result result = glob_match(SLICE("a*a*a*a*a*a*a*a*a*a*a*a*a*a*b"), key);
    ck_assert_int_eq(result.verdict, GLOB_DIFFERS);
    ck_assert_uint_lt(result.steps, 3 * sizeof text);

    memset(pattern, 'a', sizeof pattern);
    pattern[0] = '*';
    pattern[sizeof pattern - 1] = 'b';
    ck_assert_int_eq(glob_match((struct slice){pattern, sizeof pattern}, key).verdict,
                     GLOB_TOO_COSTLY);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, well_formed_patterns_agree_with_the_c_library);
    tcase_add_test(tests, any_byte_and_any_pattern_is_safe);
    tcase_add_test(tests, many_stars_stay_cheap_and_the_worst_case_gives_up);
}
