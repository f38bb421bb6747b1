/* The near cache against a real node. `client` has none, and plays everybody else. */
#include <pthread.h>
#include <stdatomic.h>

#include "client/src/io/system.h"
#include "proto/base/bounds.h"
#include "tests/system/standalone.h"

enum { LONG_MS = 600000, PATIENCE_US = 20000000 };

#define EVENTUALLY(condition)                                                        \
    for (uint64_t by_us = system_now_us() + PATIENCE_US; !(condition); usleep(1000)) \
    ck_assert_msg(system_now_us() < by_us, "never: " #condition)

static zc_client *near;

static void open_near(zc_options options) {
    options.near_max_bytes = MIB;
    if (!options.near_max_staleness_ms) options.near_max_staleness_ms = LONG_MS;
    near = open_with(options);
}

static void close_near(void) {
    zc_close(near);
    near = NULL;
}

static zc_near_stats stats(void) {
    zc_near_stats figures = {.size = sizeof figures};
    EXPECT(zc_near_statistics(near, &figures), ZC_OK);
    return figures;
}

/* 0 if it is missing, and -1 on a failure. */
static long read_number(zc_bytes key) {
    zc_result value;
    zc_status status = zc_get(near, key, &value);
    long number = status == ZC_OK ? strtol(value.bytes.data, NULL, 10) : -(status != ZC_NOT_FOUND);
    zc_results_free(&value, 1);
    return number;
}

static void keep_one(void) {
    EXPECT(zc_set(near, KEY, zc_text("1"), 0), ZC_OK);
    ck_assert_int_eq(read_number(KEY), 1);
    uint64_t hits = stats().hits;
    ck_assert_int_eq(read_number(KEY), 1);
    ck_assert_uint_eq(stats().hits, hits + 1);
}

START_TEST(every_kind_of_write_is_seen_at_once_by_its_maker_and_soon_by_others) {
    open_near((zc_options){.near_strategy = _i});
    EXPECT(zc_processor_put(client, "two", zc_text("return function(entry) entry:set(2) end")),
           ZC_OK);
    const zc_bytes key = KEY, mset[] = {zc_text("MSET"), KEY, zc_text("2")};
    const zc_bytes clear[] = {zc_text("ZC.CACHE"), zc_text("CLEAR"), zc_text("default")};
    const struct {
        zc_op op;
        long number;
    } writes[] = {
        {{ZC_INCREMENT, KEY, .amount = 1}, 2},
        {{ZC_RESTORE, KEY, .value = zc_text("2")}, 2},
        {{ZC_COMMAND, .words = mset, .word_count = 3}, 2},
        {{ZC_PROCESS, KEY, .value = zc_text("two")}, 2},
        {{ZC_EVAL, .value = zc_text("redis.call('INCR', KEYS[1])"), .amount = 1, .words = &key,
          .word_count = 1},
         2},
        {{ZC_QUERY, .value = zc_text("DELETE FROM default WHERE _key = 'key'")}, 0},
        {{ZC_COMMAND, .words = clear, .word_count = 3}, 0},
    };
    for (size_t i = 0; i < COUNT_OF(writes); i++) {
        keep_one();
        EXPECT(zc_run(near, &writes[i].op, NULL), ZC_OK);
        ck_assert_int_eq(read_number(KEY), writes[i].number);
        keep_one();
        EXPECT(zc_submit(near, &writes[i].op, 1, NULL, NULL), ZC_OK);
        ck_assert_int_eq(read_number(KEY), writes[i].number);
        if (_i == ZC_NEAR_BY_TTL) continue;
        keep_one();
        EXPECT(zc_run(client, &writes[i].op, NULL), ZC_OK);
        EVENTUALLY(stats().entries == 0);
        ck_assert_int_eq(read_number(KEY), writes[i].number);
    }
}
END_TEST

START_TEST(a_copy_of_a_string_never_stands_for_a_hash) {
    open_near((zc_options){.near_strategy = _i});
    const zc_bytes pair[] = {zc_text("field"), zc_text("2")};
    const zc_op restore = {ZC_RESTORE_HASH, KEY, .words = pair, .word_count = 2};
    keep_one();
    EXPECT(zc_get_field(near, KEY, pair[0], NULL), ZC_REFUSED);
    EXPECT(zc_submit(near, &restore, 1, NULL, NULL), ZC_OK);
    EXPECT(zc_get(near, KEY, NULL), ZC_REFUSED);
    EXPECT(zc_get_field(near, KEY, pair[0], NULL), ZC_OK);
    ck_assert_uint_eq(stats().entries, 0);

    /* Another client deletes the string, and this one makes a hash in its place. */
    keep_one();
    EXPECT(zc_delete(client, KEY), ZC_OK);
    EXPECT(zc_set_field(near, KEY, pair[0], pair[1]), ZC_OK);
    EXPECT(zc_get(near, KEY, NULL), ZC_REFUSED);
    if (_i == ZC_NEAR_BY_TTL) return;
    keep_one();
    EXPECT(zc_run(client, &restore, NULL), ZC_OK);
    EVENTUALLY(zc_get(near, KEY, NULL) == ZC_REFUSED);
}
END_TEST

START_TEST(a_removed_key_is_never_read) {
    open_near((zc_options){.near_strategy = _i});
    const char *asked = getenv("NEAR_ROUNDS");
    for (long round = asked ? strtol(asked, NULL, 10) : 500; round > 0; round--)
        if (zc_set(near, KEY, zc_text("1"), 0) != ZC_OK || read_number(KEY) != 1 ||
            zc_delete(near, KEY) != ZC_OK || read_number(KEY) != 0)
            ck_abort_msg("with %ld rounds to go", round);
}
END_TEST

START_TEST(a_frozen_node_ends_hits_at_the_bound_and_a_restart_brings_no_old_value) {
    open_near((zc_options){.near_max_staleness_ms = 200, .timeout_ms = 100});
    EXPECT(zc_set(client, KEY, zc_text("1"), 0), ZC_OK);
    EVENTUALLY(read_number(KEY) == 1 && stats().hits);
    freeze_server();
    usleep(200000);
    ck_assert_int_eq(read_number(KEY), -1);

    kill_server();
    start_server();
    EVENTUALLY(zc_set(client, KEY, zc_text("2"), 0) == ZC_OK);
    long number;
    EVENTUALLY((number = read_number(KEY)) != -1);
    ck_assert_int_eq(number, 2);
}
END_TEST

START_TEST(a_lost_connection_drops_the_copies_and_the_next_is_tracked) {
    open_near((zc_options){0});
    keep_one();
    kill_server();
    EVENTUALLY(stats().flushes == 1);
    start_server();
    ck_assert_int_eq(read_number(KEY), 0);
    keep_one();
    EXPECT(zc_delete(client, KEY), ZC_OK);
    EVENTUALLY(read_number(KEY) == 0);
}
END_TEST

static uint64_t hottest_count(void) {
    zc_result keys;
    EXPECT(zc_run(client, &(zc_op){ZC_HOT_KEYS, .amount = 1}, &keys), ZC_OK);
    uint64_t count = zc_hot_key_at(&keys, 0).count;
    zc_results_free(&keys, 1);
    return count;
}

START_TEST(a_key_that_only_has_near_hits_is_hot_and_survives_eviction) {
    zc_cache_settings settings = {sizeof settings, .max_entries = 20, .policy = ZC_POLICY_LRU};
    EXPECT(zc_cache_change(client, "default", &settings), ZC_OK);
    open_near((zc_options){0});
    keep_one();
    for (unsigned key = 0; key < 45; key++) {
        EXPECT(zc_set(client, (zc_bytes){(char *)&key, sizeof key}, KEY, 0), ZC_OK);
        if (key % 15 != 14) continue;
        for (unsigned i = 0; i < 1000; i++) read_number(KEY);
        EVENTUALLY(hottest_count() >= (key + 1) / 15 * 1000);
    }
    expect_value(KEY, zc_text("1"));
    ck_assert_uint_eq(stats().misses, 1);
}
END_TEST

static void dawdle(void *released, const zc_result *results, size_t count) {
    ck_assert(count == 1 && strcmp(results[0].bytes.data, "1") == 0);
    while (!*(atomic_bool *)released) usleep(1000);
}

START_TEST(a_slow_callback_delays_no_invalidation) {
    open_near((zc_options){0});
    keep_one();
    atomic_bool released = false;
    EXPECT(zc_submit(near, &(zc_op){ZC_GET, .key = KEY}, 1, dawdle, &released), ZC_OK);
    ck_assert_uint_eq(stats().hits, 2);
    EXPECT(zc_delete(client, KEY), ZC_OK);
    EVENTUALLY(stats().entries == 0);
    released = true;
    zc_wait(near);
}
END_TEST

enum { THREADS = 4, COUNTERS = 6 };

/* Returns NULL if it never read less than it had written. */
static void *count_and_read(void *seed) {
    uint64_t random = *(uint64_t *)seed;
    int64_t written[COUNTERS] = {0};
    for (unsigned step = 0; step < 3000; step++) {
        size_t counter = random_below(&random, COUNTERS);
        zc_bytes key = {&"abcdef"[counter], 1};
        if (step % 20 == 0 && zc_increment(near, key, 1, &written[counter]) != ZC_OK) return seed;
        if (step % 50 == 1) zc_submit(near, &(zc_op){ZC_GET, .key = key}, 1, NULL, NULL);
        if (step % 50 == 2) zc_increment(client, key, 1, NULL);
        if (read_number(key) < written[counter]) return seed;
    }
    return NULL;
}

START_TEST(threads_share_the_copies_and_each_reads_its_own_writes) {
    open_near((zc_options){
        .near_strategy = _i, .near_max_entries = COUNTERS - 1, .near_max_staleness_ms = 40});
    pthread_t threads[THREADS];
    uint64_t seeds[THREADS] = {1, 2, 3, 4};
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, count_and_read, &seeds[i]);
    for (size_t i = 0; i < THREADS; i++) {
        void *failed;
        pthread_join(threads[i], &failed);
        ck_assert_ptr_null(failed);
    }
    ck_assert(stats().hits && stats().evictions && stats().entries < COUNTERS);
}
END_TEST

START_TEST(a_forked_child_gets_no_copy_and_leaves_the_parent_listening) {
    open_near((zc_options){0});
    keep_one();
    pid_t child = fork();
    if (child == 0) {
        zc_close(near);
        _exit(zc_get(near, KEY, NULL));
    }
    int status;
    waitpid(child, &status, 0);
    ck_assert_int_eq(WEXITSTATUS(status), ZC_INVALID);
    EXPECT(zc_delete(client, KEY), ZC_OK);
    EVENTUALLY(read_number(KEY) == 0);
}
END_TEST

START_TEST(the_clock_of_a_hit_is_never_behind) {
    for (unsigned i = 0; i < 100000; i++) {
        if (i % 1000 == 0) usleep(i / 200);
        uint64_t before_us = system_now_us(), hit_us = system_now_or_later_us();
        if (hit_us < before_us || hit_us > system_now_us() + 100) ck_abort_msg("in round %u", i);
    }
}
END_TEST

START_TEST(bad_options_are_named) {
    char long_prefix[MAX_PREFIX_BYTES + 2] = {0};
    memset(long_prefix, 'x', MAX_PREFIX_BYTES + 1);
    const char *prefixes[] = {long_prefix, NULL};
    zc_options bad[] = {
        {sizeof *bad, address, .near_strategy = 3},
        {sizeof *bad, address, .near_prefixes = prefixes},
        {sizeof *bad, address, .near_strategy = ZC_NEAR_BY_PREFIX, .near_prefixes = prefixes},
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        EXPECT(zc_open(&bad[i], &near), ZC_INVALID);
        ck_assert_ptr_nonnull(strstr(zc_error(), "near_"));
    }
    EXPECT(zc_near_statistics(client, &(zc_near_stats){.size = sizeof(zc_near_stats)}), ZC_INVALID);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_checked_fixture(tests, NULL, close_near);
    tcase_add_loop_test(tests, every_kind_of_write_is_seen_at_once_by_its_maker_and_soon_by_others,
                        0, 3);
    tcase_add_loop_test(tests, a_copy_of_a_string_never_stands_for_a_hash, 0, 3);
    tcase_add_loop_test(tests, a_removed_key_is_never_read, 0, 3);
    tcase_add_test(tests, a_frozen_node_ends_hits_at_the_bound_and_a_restart_brings_no_old_value);
    tcase_add_test(tests, a_lost_connection_drops_the_copies_and_the_next_is_tracked);
    tcase_add_test(tests, a_key_that_only_has_near_hits_is_hot_and_survives_eviction);
    tcase_add_test(tests, a_slow_callback_delays_no_invalidation);
    tcase_add_loop_test(tests, threads_share_the_copies_and_each_reads_its_own_writes, 0, 3);
    tcase_add_test(tests, a_forked_child_gets_no_copy_and_leaves_the_parent_listening);
    tcase_add_test(tests, the_clock_of_a_hit_is_never_behind);
    tcase_add_test(tests, bad_options_are_named);
}
