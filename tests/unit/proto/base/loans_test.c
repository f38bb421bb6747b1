#include "proto/base/loans.h"

#include "tests/unit/test.h"

START_TEST(what_is_sent_and_what_is_kept_make_up_the_whole_in_order) {
    static const char alphabet[] = "abcdefghijklmnopqrstuvwxyz";
    uint64_t random_state = (uint64_t)_i;
    struct buffer parts[MAX_BORROWING_PARTS] = {0}, whole = {0}, seen = {0};
    struct loans loans = {0};
    size_t part = 0;
    for (int step = 0; step < 40; step++) {
        struct slice text = {alphabet + random_below(&random_state, 20),
                             1 + random_below(&random_state, 6)};
        buffer_append(&whole, text);
        if (random_below(&random_state, 30) == 0) part = 1;
        if (random_below(&random_state, 2) && loans.count < MAX_LOANS)
            loans_add(&loans, parts[0].length + parts[1].length, text);
        else
            buffer_append(&parts[part], text);
    }
    struct slice pieces[MAX_PIECES];
    size_t count = loans_list(&loans, parts, COUNT_OF(parts), pieces);
    for (size_t i = 0; i < count; i++) buffer_append(&seen, pieces[i]);
    ck_assert(slice_equals(buffer_slice(&seen), buffer_slice(&whole)));

    size_t sent = _i % 4 ? random_below(&random_state, whole.length) : whole.length;
    loans_end(&loans, parts, COUNT_OF(parts), sent);
    ck_assert(slice_equals(buffer_slice(&parts[0]), slice_after(buffer_slice(&whole), sent)));
    ck_assert_uint_eq(parts[1].length + loans.count + loans.bytes, 0);
    for (size_t i = 0; i < COUNT_OF(parts); i++) buffer_free(&parts[i]);
    buffer_free(&whole);
    buffer_free(&seen);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, what_is_sent_and_what_is_kept_make_up_the_whole_in_order, 0, 32);
}
