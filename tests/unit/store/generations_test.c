#include "tests/unit/store/fixture.h"

enum { CAPACITY = 20000, SMALL_VALUE = 16, FIRST_COLD_KEY = 1000000 };

static struct cache_policy policy;
static uint64_t now_ms;

static void adopt(struct cache_policy wanted) {
    policy = wanted;
    policy.is_generational = true;
    cache_set_policy(cache, &policy);
}

static void wait_ms(uint64_t duration_ms) {
    for (uint64_t end_ms = now_ms + duration_ms; now_ms < end_ms;) {
        now_ms += CACHE_TICK_MS;
        while (cache_tick(cache, now_ms)) continue;
    }
}

static bool is_over_limit(void) {
    return (policy.max_entries && cache_count(cache) > policy.max_entries) ||
           (policy.max_bytes && cache_used_bytes(cache) > policy.max_bytes);
}

static void put_and_evict(uint64_t number, size_t value_length) {
    put_numbered(number, value_length, EXPIRES_NEVER);
    cache_shelter(cache, cache_find(cache, numbered(number)));
    while (is_over_limit())
        for (size_t i = cache_eviction_slice(cache); i > 0; i--)
            cache_remove(cache, cache_victim(cache));
    cache_end_shelter(cache);
}

/* True for a hit. */
static bool request(uint64_t number) {
    struct entry *entry = cache_find(cache, numbered(number));
    if (entry)
        cache_touch(cache, entry);
    else
        put_and_evict(number, SMALL_VALUE);
    return entry != NULL;
}

static void request_range(uint64_t first, uint64_t count) {
    for (uint64_t number = first; number < first + count; number++) request(number);
}

static unsigned generation(uint64_t number) {
    const struct entry *entry = cache_find(cache, numbered(number));
    REQUIRE(entry);
    return cache_generation(cache, entry);
}

START_TEST(hits_after_the_burst_promote_in_a_nearly_empty_cache) {
    adopt((struct cache_policy){.max_entries = CAPACITY, .promote_after = (unsigned)_i});
    for (int i = 0; i < 50; i++) request(1);
    wait_ms(800);
    for (int hits = 0; hits <= 2 * _i; hits++) {
        ck_assert_uint_eq(generation(1), hits / _i);
        ck_assert_uint_eq(cache_generation_tally(cache, generation(1)).entries, 1);
        request(1);
    }
}
END_TEST

/* Under an entry limit, a memory limit with far larger cold values, and a limit it is not told. */
START_TEST(a_scan_cannot_flush_generations_1_and_2) {
    enum { HOT = CAPACITY / 2 };
    uint64_t bytes = CAPACITY * entry_cost_of(KEY_BYTES, SMALL_VALUE, EXPIRES_NEVER);
    adopt(_i == 0 ? (struct cache_policy){.max_entries = CAPACITY}
                  : (struct cache_policy){.max_bytes = _i == 1 ? bytes : 1000 * bytes});
    if (_i == 2) policy.max_bytes = bytes;
    request_range(0, HOT);
    wait_ms(1000);
    request_range(0, HOT);
    request_range(0, HOT / 2);
    for (uint64_t i = 0; i < 5 * CAPACITY; i++)
        put_and_evict(FIRST_COLD_KEY + i, _i == 1 ? 1000 : SMALL_VALUE);
    for (uint64_t number = 0; number < HOT; number++)
        REQUIRE(generation(number) == (number < HOT / 2 ? 2 : 1));
}
END_TEST

START_TEST(a_key_that_returns_soon_after_its_eviction_is_promoted) {
    adopt((struct cache_policy){.max_entries = 100});
    request_range(0, 110);
    ck_assert(!request(5));
    wait_ms(1000);
    ck_assert_uint_eq(generation(5), 1);
    ck_assert_uint_eq(generation(109), 0);
}
END_TEST

START_TEST(a_new_working_set_displaces_the_old_one) {
    enum { SET = CAPACITY * 3 / 4 };
    adopt((struct cache_policy){.max_entries = CAPACITY});
    for (int round = 0; round < 6; round++) request_range(0, SET);
    for (int round = 0; round < 6; round++) request_range(FIRST_COLD_KEY, SET);
    for (uint64_t i = 0; i < SET; i++) REQUIRE(request(FIRST_COLD_KEY + i));
}
END_TEST

START_TEST(generation_0_ages_out_on_time_and_promoted_entries_stay) {
    enum { AGE_MS = 16000, LATEST_MS = AGE_MS + AGE_MS / 16 + 2 * CACHE_TICK_MS, TICKS = 600 };
    adopt((struct cache_policy){.gen0_age_ms = AGE_MS});
    uint64_t aged_count = 0;
    for (uint64_t tick = 0; tick < 2 * TICKS; tick++) {
        if (tick < TICKS) request(tick);
        if (tick >= 10 && tick < TICKS + 10 && tick % 3 == 1) request(tick - 10);
        wait_ms(CACHE_TICK_MS);
        struct due_entries aged;
        for (bool has_more = true; has_more; aged_count += aged.count) {
            has_more = cache_find_aged(cache, &aged);
            for (size_t i = 0; i < aged.count; i++) {
                uint64_t age_ms = (tick + 1 - number_of(aged.entries[i])) * CACHE_TICK_MS;
                REQUIRE(age_ms > AGE_MS && age_ms <= LATEST_MS);
                cache_remove(cache, aged.entries[i]);
            }
        }
    }
    ck_assert_uint_eq(aged_count, TICKS * 2 / 3);
    for (uint64_t number = 0; number < TICKS; number += 3) REQUIRE(generation(number) == 1);
}
END_TEST

START_TEST(sheltered_entries_are_never_victims) {
    if (_i) adopt((struct cache_policy){.max_entries = 100});
    for (uint64_t number = 0; number < 100; number++) put_numbered(number, 1, EXPIRES_NEVER);
    for (uint64_t i = 0; i < 20; i++)
        cache_shelter(cache, cache_find(cache, numbered(i % 10 * 11)));
    for (struct entry *victim; (victim = cache_victim(cache));) cache_remove(cache, victim);
    cache_end_shelter(cache);
    ck_assert_uint_eq(cache_generation_tally(cache, 0).entries, 10);
    for (uint64_t number = 0; number < 100; number += 11)
        ck_assert_uint_eq(cache_touches(cache, cache_find(cache, numbered(number))), 1);
}
END_TEST

START_TEST(a_cache_that_turns_to_lru_evicts_in_order_of_use) {
    adopt((struct cache_policy){.max_entries = 1000});
    uint64_t randomness = 1;
    for (int i = 0; i < 20000; i++) request(random_below(&randomness, 2000));
    cache_set_policy(cache, &(struct cache_policy){0});
    ck_assert_uint_eq(cache_generation_tally(cache, 0).entries, cache_count(cache));
    for (uint64_t number = 0; number < 2000; number++) {
        put_numbered(number, 1, EXPIRES_NEVER);
        if (number == 1000) wait_ms(CACHE_TICK_MS);
    }
    for (uint64_t number = 0; number < 2000; number++) {
        struct entry *victim = cache_victim(cache);
        REQUIRE(number_of(victim) == number);
        cache_remove(cache, victim);
    }
}
END_TEST

static void count_visit(void *visits, const struct entry *entry) {
    ((uint8_t *)visits)[number_of(entry)]++;
}

START_TEST(no_change_is_lost_when_too_many_wait) {
    enum { COUNT = 100000 };
    static uint8_t visits[COUNT];
    adopt((struct cache_policy){.reports_changes = true});
    request_range(0, COUNT);
    wait_ms(1000);
    request_range(0, COUNT);
    while (cache_take_changes(cache, 100, count_visit, visits)) continue;
    ck_assert_ptr_null(memchr(visits, 0, COUNT));
}
END_TEST

static void load(uint64_t number, struct standing standing) {
    cache_load(cache, numbered(number), SLICE("v"), EXPIRES_NEVER, standing);
}

static void expect_next(void *next, const struct entry *entry) {
    REQUIRE(number_of(entry) == (*(uint64_t *)next)++);
    REQUIRE(cache_generation(cache, entry) == number_of(entry) / 100);
    REQUIRE(cache_touches(cache, entry) == number_of(entry));
}

START_TEST(a_walk_gives_loaded_entries_back_from_coldest_to_hottest) {
    adopt((struct cache_policy){0});
    for (uint64_t i = 0; i < 300; i++) {
        uint64_t number = _i == HOT_END ? i : 299 - i;
        load(number, (struct standing){(unsigned)number / 100, number, (enum cache_end)_i});
    }
    for (unsigned from = 0; from < GENERATIONS; from++) {
        uint64_t next = (uint64_t)from * 100;
        cache_start_walk(cache, from);
        while (cache_walk(cache, 7, expect_next, &next)) continue;
        ck_assert_uint_eq(next, 300);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, open_store, close_store);
    tcase_add_loop_test(tests, hits_after_the_burst_promote_in_a_nearly_empty_cache, 1,
                        MAX_PROMOTE_AFTER + 1);
    tcase_add_loop_test(tests, a_scan_cannot_flush_generations_1_and_2, 0, 3);
    tcase_add_test(tests, a_key_that_returns_soon_after_its_eviction_is_promoted);
    tcase_add_test(tests, a_new_working_set_displaces_the_old_one);
    tcase_add_test(tests, generation_0_ages_out_on_time_and_promoted_entries_stay);
    tcase_add_loop_test(tests, sheltered_entries_are_never_victims, 0, 2);
    tcase_add_test(tests, a_cache_that_turns_to_lru_evicts_in_order_of_use);
    tcase_add_test(tests, no_change_is_lost_when_too_many_wait);
    tcase_add_loop_test(tests, a_walk_gives_loaded_entries_back_from_coldest_to_hottest, 0, 2);
}
