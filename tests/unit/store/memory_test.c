#include "server/store/pool.h"
#include "tests/unit/store/fixture.h"

enum { LIMIT_BYTES = 32 * MIB, FIXED_WASTE_BYTES = 8 * MIB };

static uint64_t randomness, next_number;

/* What the pool holds of the system's memory. Sanitizers make the process's own figure useless. */
static uint64_t held_bytes(uint64_t live_blob_bytes) {
    return roundup((uint64_t)pool->slabs.pages.frame_count * PAGE_BYTES, 2 * MIB) +
           pool->blobs.warm_bytes + live_blob_bytes;
}

struct census {
    uint64_t data_bytes, blob_bytes;
};

static void count_entry(void *context, const struct entry *entry) {
    struct census *census = context;
    size_t length = entry_value(entry).length;
    census->data_bytes += KEY_BYTES + length;
    if (length >= MIN_BLOB_BYTES) census->blob_bytes += blob_capacity_for(length);
}

static void put_within_limit(uint64_t number, size_t length) {
    uint64_t cost = entry_cost_of(KEY_BYTES, length, EXPIRES_NEVER);
    while (pool_used_bytes(pool) + cost > LIMIT_BYTES) cache_remove(cache, cache_victim(cache));
    put_numbered(number, length, EXPIRES_NEVER);
}

/* Reads of every 50th key keep a few old entries alive in each page. */
static void write_a_limit_of(size_t length) {
    uint64_t first_number = next_number;
    for (size_t written = 0; written < LIMIT_BYTES; written += length) {
        put_within_limit(next_number++, length);
        for (size_t i = 0; first_number && i <= length / 1000; i++) {
            uint64_t number = random_below(&randomness, first_number) / 50 * 50;
            struct entry *entry = cache_find(cache, numbered(number));
            if (entry) cache_touch(cache, entry);
        }
    }
}

START_TEST(memory_follows_value_sizes_past_pinned_pages_without_any_tidying) {
    static const size_t lengths[] = {100, 40000, 1000, 10000, 100, 17000, 300, 40000};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        write_a_limit_of(lengths[i]);
        struct census census = {0};
        cache_scan(cache, 0, SIZE_MAX, count_entry, &census);
        ck_assert_uint_le(held_bytes(census.blob_bytes), LIMIT_BYTES + FIXED_WASTE_BYTES);
        ck_assert_uint_ge(census.data_bytes, LIMIT_BYTES * 7 / 10);
    }
}
END_TEST

/* Of reads that fill on a miss, over twice as many keys as fit. */
static double hit_ratio(size_t length) {
    uint64_t key_count = 2 * LIMIT_BYTES / length, hits = 0;
    for (uint64_t i = 0; i < 2 * key_count; i++) {
        uint64_t number = next_number + random_below(&randomness, key_count);
        struct entry *entry = cache_find(cache, numbered(number));
        if (entry)
            cache_touch(cache, entry);
        else
            put_within_limit(number, length);
        hits += entry && i >= key_count;
    }
    next_number += key_count;
    return (double)hits / key_count;
}

START_TEST(the_hit_ratio_after_a_change_of_size_is_that_of_a_fresh_cache) {
    double fresh_large = hit_ratio(10000);
    close_store();
    open_store();
    double fresh_small = hit_ratio(100);
    ck_assert_double_gt(MIN(fresh_small, fresh_large), 0.3);
    ck_assert_double_eq_tol(hit_ratio(10000), fresh_large, 0.05);
    ck_assert_double_eq_tol(hit_ratio(100), fresh_small, 0.05);
}
END_TEST

START_TEST(tidying_gives_back_what_scattered_deletes_leave) {
    enum { COUNT = 400000, KEPT_EVERY = 20 };
    for (uint64_t i = 0; i < COUNT; i++) put_numbered(i, 32, EXPIRES_NEVER);
    for (uint64_t i = 0; i < COUNT; i++)
        if (i % KEPT_EVERY) cache_remove(cache, cache_find(cache, numbered(i)));
    tidy_fully();
    ck_assert_uint_le(held_bytes(0), pool_used_bytes(pool) + 4 * MIB);
    for (uint64_t i = 0; i < COUNT; i += KEPT_EVERY) REQUIRE(cache_find(cache, numbered(i)));
}
END_TEST

START_TEST(writes_after_a_clear_reuse_its_memory_without_any_tidying) {
    for (int round = 0; round < 4; round++) {
        cache_clear(cache);
        write_a_limit_of(round % 2 ? 3000 : 200);
        ck_assert_uint_le(held_bytes(0), LIMIT_BYTES + FIXED_WASTE_BYTES);
    }
}
END_TEST

START_TEST(a_freed_large_value_is_reused_warm_or_given_back_in_slices) {
    put_numbered(1, 40000, EXPIRES_NEVER);
    const char *bytes = entry_value(cache_victim(cache)).bytes;
    cache_remove(cache, cache_victim(cache));
    put_numbered(2, 39000, EXPIRES_NEVER);
    ck_assert_ptr_eq(entry_value(cache_victim(cache)).bytes, bytes);

    put_numbered(2, MAX_VALUE_BYTES, EXPIRES_NEVER);
    cache_remove(cache, cache_victim(cache));
    ck_assert(pool_tidy(pool));
    tidy_fully();
    ck_assert_uint_le(pool->blobs.warm_bytes, MIB);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, open_store, close_store);
    tcase_add_test(tests, memory_follows_value_sizes_past_pinned_pages_without_any_tidying);
    tcase_add_test(tests, the_hit_ratio_after_a_change_of_size_is_that_of_a_fresh_cache);
    tcase_add_test(tests, tidying_gives_back_what_scattered_deletes_leave);
    tcase_add_test(tests, writes_after_a_clear_reuse_its_memory_without_any_tidying);
    tcase_add_test(tests, a_freed_large_value_is_reused_warm_or_given_back_in_slices);
}
