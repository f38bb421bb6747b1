#include "tests/unit/store/fixture.h"

static void put_range(uint64_t count, uint64_t expires_wall_ms) {
    for (uint64_t number = 0; number < count; number++) put_numbered(number, 32, expires_wall_ms);
}

START_TEST(empty_and_largest_keys_and_values_come_back_whole) {
    for (size_t i = 0; i < MAX_VALUE_BYTES; i += 251) filler[i] = (char)(i >> 8);
    const struct slice keys[] = {{NULL, 0}, {filler, MAX_KEY_BYTES}};
    const struct slice values[] = {{NULL, 0}, {filler, MAX_VALUE_BYTES}, {filler, 16383}};
    for (size_t i = 0; i < COUNT_OF(keys) * COUNT_OF(values); i++) {
        struct cache_key key = cache_key(cache, keys[i / COUNT_OF(values)]);
        struct slice value = values[i % COUNT_OF(values)];
        cache_put(cache, key, value, EXPIRES_NEVER);
        cache_set_expiry(cache, cache_find(cache, key), 5);
        ck_assert(slice_equals(entry_key(cache_find(cache, key)), key.text));
        ck_assert(slice_equals(entry_value(cache_find(cache, key)), value));
    }
    ck_assert_uint_eq(cache_count(cache), COUNT_OF(keys));
}
END_TEST

START_TEST(a_cost_covers_the_data_and_wastes_at_most_a_quarter) {
    for (size_t length = 200; length <= MAX_VALUE_BYTES; length += 1 + length / 1000) {
        uint64_t cost = entry_cost_of(KEY_BYTES, length, 5);
        REQUIRE(cost > KEY_BYTES + length && 4 * (KEY_BYTES + length) >= 3 * cost - cost / 100);
    }
}
END_TEST

START_TEST(an_overwrite_of_the_same_size_stays_in_place) {
    size_t length = _i ? 100000 : 32;
    put_numbered(1, length, 5);
    const char *before = entry_value(cache_find(cache, numbered(1))).bytes;
    put_numbered(1, length, 6);
    ck_assert_ptr_eq(entry_value(cache_find(cache, numbered(1))).bytes, before);
}
END_TEST

START_TEST(a_put_may_borrow_from_the_entry_that_it_overwrites) {
    cache_put(cache, numbered(1), SLICE("abcdef"), EXPIRES_NEVER);
    const struct entry *old = cache_find(cache, numbered(1));
    cache_put(cache, cache_key(cache, entry_key(old)), slice_after(entry_value(old), 2), 5);
    ck_assert(slice_equals(entry_value(cache_find(cache, numbered(1))), SLICE("cdef")));
}
END_TEST

START_TEST(a_touch_count_stays_exact_past_any_power_of_two) {
    for (uint64_t bits = 2; bits < 64; bits++) {
        put_numbered(bits, 1, EXPIRES_NEVER);
        cache_set_touches(cache, cache_find(cache, numbered(bits)), (1ULL << bits) - 2);
        for (int i = 0; i < 3; i++) cache_touch(cache, cache_find(cache, numbered(bits)));
        put_numbered(bits, 500, 5);
    }
    for (uint64_t bits = 2; bits < 64; bits++)
        ck_assert_uint_eq(cache_touches(cache, cache_find(cache, numbered(bits))),
                          (1ULL << bits) + 2);
}
END_TEST

static void count_visit(void *visits, const struct entry *entry) {
    ((uint8_t *)visits)[number_of(entry)]++;
}

START_TEST(a_scan_may_alternate_between_tables_of_different_sizes) {
    enum { COUNT = 5000 };
    put_range(COUNT, EXPIRES_NEVER);
    struct cache *copies[] = {cache, cache_open(pool, SEED)};
    cache = copies[1];
    cache_reserve(cache, 37 * COUNT);
    put_range(COUNT, EXPIRES_NEVER);

    uint8_t visits[COUNT] = {0};
    uint64_t cursor = 0, turn = 0;
    do cursor = cache_scan(copies[turn++ % 2], cursor, 10, count_visit, visits);
    while (cursor);
    for (size_t i = 0; i < COUNT; i++) REQUIRE(visits[i] == 1);
    ck_assert_uint_eq(cache_scan(cache, UINT64_MAX, 10, count_visit, NULL), 0);
    cache_close(copies[0]);
}
END_TEST

enum { LISTED = 100000 };

struct listing {
    uint64_t numbers[LISTED];
    size_t count;
};

static void note_order(void *context, const struct entry *entry) {
    struct listing *listing = context;
    listing->numbers[listing->count++] = number_of(entry);
}

static void fill_and_list(struct listing *listing) {
    put_range(LISTED, EXPIRES_NEVER);
    ck_assert_uint_eq(cache_scan(cache, 0, SIZE_MAX, note_order, listing), 0);
}

struct shape {
    size_t bucket_count, fullest;
};

/* A scan for one entry visits one bucket. */
static struct shape table_shape(void) {
    static struct listing listing;
    struct shape shape = {0};
    uint64_t cursor = 0;
    do {
        listing.count = 0;
        cursor = cache_scan(cache, cursor, 1, note_order, &listing);
        shape = (struct shape){shape.bucket_count + 1, MAX(shape.fullest, listing.count)};
    } while (cursor);
    return shape;
}

START_TEST(a_copy_in_scan_order_does_not_crowd_a_reserved_table) {
    struct listing listing = {0};
    fill_and_list(&listing);
    cache_clear(cache);
    cache_reserve(cache, LISTED);
    for (size_t i = 0; i < LISTED / 100; i++) put_numbered(listing.numbers[i], 32, EXPIRES_NEVER);
    ck_assert_uint_lt(table_shape().fullest, 40);
}
END_TEST

START_TEST(removals_in_scan_order_do_not_crowd_the_table_and_it_still_shrinks) {
    struct listing listing = {0};
    fill_and_list(&listing);
    for (size_t i = 0; i < LISTED - 1; i++) {
        cache_remove(cache, cache_find(cache, numbered(listing.numbers[i])));
        if (i == LISTED - 1000) ck_assert_uint_lt(table_shape().fullest, 100);
    }
    tidy_fully();
    ck_assert_uint_eq(table_shape().bucket_count, 1);
}
END_TEST

/* Returns the number of slices. */
static size_t remove_due(uint64_t now_wall_ms) {
    size_t slices = 0;
    for (bool has_more = true; has_more; slices++) {
        struct due_entries due;
        has_more = cache_find_due(cache, now_wall_ms, &due);
        for (size_t i = 0; i < due.count; i++) cache_remove(cache, due.entries[i]);
    }
    return slices;
}

START_TEST(a_thousand_due_keys_among_a_million_are_found_in_a_few_slices) {
    enum { COUNT = 1000000, DUE = 1000 };
    put_range(COUNT, 9000);
    for (uint64_t i = 0; i < DUE; i++) put_numbered(COUNT + i, 32, 500);
    ck_assert_uint_eq(remove_due(499), 1);
    ck_assert_uint_eq(cache_count(cache), COUNT + DUE);
    ck_assert_uint_lt(remove_due(500), 30);
    ck_assert_uint_eq(cache_count(cache), COUNT);
    remove_due(8999);
    ck_assert_uint_eq(cache_count(cache), COUNT);
    remove_due(9000);
    ck_assert_uint_eq(cache_count(cache), 0);
}
END_TEST

START_TEST(clearing_shows_at_once_and_is_freed_in_slices) {
    put_range(50000, 5);
    cache_clear(cache);
    ck_assert_uint_eq(pool_used_bytes(pool), 0);
    ck_assert_ptr_null(cache_find(cache, numbered(1)));
    ck_assert_ptr_null(cache_victim(cache));
    put_numbered(1, 7, EXPIRES_NEVER);
    ck_assert(pool_tidy(pool));
    tidy_fully();
    ck_assert_uint_eq(entry_value(cache_find(cache, numbered(1))).length, 7);
}
END_TEST

START_TEST(the_most_caches_can_be_cleared_again_and_again_without_tidying) {
    static struct cache *caches[POOL_MAX_CACHES - 1];
    for (size_t i = 0; i < COUNT_OF(caches); i++) caches[i] = cache_open(pool, SEED);
    for (size_t i = 0; i < 3 * COUNT_OF(caches); i++) {
        struct cache *one = caches[i % COUNT_OF(caches)];
        cache_clear(one);
        cache_put(one, numbered(i), SLICE("value"), EXPIRES_NEVER);
    }
    for (size_t i = 0; i < COUNT_OF(caches); i++) {
        REQUIRE(cache_count(caches[i]) == 1);
        REQUIRE(cache_find(caches[i], numbered(2 * COUNT_OF(caches) + i)));
        cache_close(caches[i]);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, open_store, close_store);
    tcase_add_test(tests, empty_and_largest_keys_and_values_come_back_whole);
    tcase_add_test(tests, a_cost_covers_the_data_and_wastes_at_most_a_quarter);
    tcase_add_loop_test(tests, an_overwrite_of_the_same_size_stays_in_place, 0, 2);
    tcase_add_test(tests, a_put_may_borrow_from_the_entry_that_it_overwrites);
    tcase_add_test(tests, a_touch_count_stays_exact_past_any_power_of_two);
    tcase_add_test(tests, a_scan_may_alternate_between_tables_of_different_sizes);
    tcase_add_test(tests, a_copy_in_scan_order_does_not_crowd_a_reserved_table);
    tcase_add_test(tests, removals_in_scan_order_do_not_crowd_the_table_and_it_still_shrinks);
    tcase_add_test(tests, a_thousand_due_keys_among_a_million_are_found_in_a_few_slices);
    tcase_add_test(tests, clearing_shows_at_once_and_is_freed_in_slices);
    tcase_add_test(tests, the_most_caches_can_be_cleared_again_and_again_without_tidying);
}
