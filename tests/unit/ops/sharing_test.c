/* Generations and touch counts: in commands, and on the follower that takes over. */
#include "server/data/snapshot.h"
#include "tests/unit/ops/leader.h"

static struct leader *leader, *successor;

static void start(struct cache_settings settings) {
    leader = leader_open(64 * MIB, settings);
    successor = leader_open(64 * MIB, settings);
}

static void stop(void) {
    leader_close(leader);
    leader_close(successor);
}

static void wait_and_ship(uint64_t duration_ms) {
    leader_wait(leader, duration_ms);
    ship_effects(leader, successor->context.dataset);
}

static struct cache *cache_of(const struct leader *node) {
    return dataset_cache_by_id(node->context.dataset, DEFAULT_KEYSPACE).cache;
}

static unsigned generation_of(const struct leader *node, const char *key) {
    struct cache *cache = cache_of(node);
    const struct entry *entry = cache_find(cache, cache_key(cache, slice_of(key)));
    REQUIRE(entry, "%s is gone", key);
    return cache_generation(cache, entry);
}

START_TEST(each_read_or_write_adds_one_touch) {
    start((struct cache_settings){.policy = _i});
    const char *uses[] = {
        "SET k 1",        "GET k",          "GETEX k",     "GETEX k EX 50",  "GETEX k PERSIST",
        "GETSET k 2",     "INCR k",         "SET k 4 GET", "SET k 5 NX GET", "SETNX k 5",
        "MSET j 1 k 6",   "MSETNX k 7 j 1", "EXPIRE k 50", "EXPIRE k 60 NX", "PERSIST k",
        "SET k 8 IFEQ 0", "MGET j k",       "TOUCH k",     "STRLEN k",       "ZC.RESTORE k 9 0 1",
    };
    const char *surveys[] = {"EXISTS k", "TTL k", "SCAN 0", "ZC.DUMP 0", "ZC.HOTKEYS 5"};
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        ck_assert(run(leader, "%s", uses[i])[0] != '-');
        ck_assert(run(leader, "%s", surveys[i % COUNT_OF(surveys)])[0] != '-');
        ck_assert_msg(integer_in(run(leader, "OBJECT FREQ k")) == (long long)i + 1, "%s", uses[i]);
    }
    stop();
}
END_TEST

START_TEST(hot_keys_leave_out_the_expired_and_reset_starts_a_period_everywhere) {
    start((struct cache_settings){0});
    EXPECT(leader, "MSET a 1 b 1 b 2 c 1 c 2 c 3", "+OK");
    EXPECT(leader, "PEXPIRE c 5", ":1");
    EXPECT(leader, "ZC.HOTKEYS 1", "*1\r\n*2\r\n$1\r\nc\r\n:4");
    leader->context.now_wall_ms += 5;
    EXPECT(leader, "ZC.HOTKEYS 2 RESET", "*2\r\n*2\r\n$1\r\nb\r\n:2\r\n*2\r\n$1\r\na\r\n:1");
    run(leader, "GET a");
    wait_and_ship(1000);
    EXPECT(successor, "ZC.HOTKEYS 10", "*1\r\n*2\r\n$1\r\na\r\n:1");
    EXPECT(leader, "ZC.HOTKEYS 10001",
           "-ERR the number of keys must be from 0 to 10000, not '10001'");
    EXPECT(leader, "ZC.HOTKEYS 1 NOW", "-ERR syntax error");
    stop();
}
END_TEST

/* The most written keys are not the most read, and the follower sees only writes. */
START_TEST(the_top_thousand_counts_reach_the_follower_within_a_second) {
    start((struct cache_settings){.policy = _i});
    for (int round = 0; round < 3; round++) fill(leader, "written", 2000, "");
    fill(leader, "read", 1000, "");
    wait_and_ship(10);
    for (int key = 0; key < 1000; key++)
        for (int i = 0; i < 4 + key % 20; i++) run(leader, "GET read%d", key);
    ck_assert_uint_eq(columns_size(&leader->effects), 0);
    wait_and_ship(1000);

    for (int key = 0; key < 1000; key++)
        REQUIRE(integer_in(run(successor, "OBJECT FREQ read%d", key)) == 5 + key % 20, "%d", key);
    ck_assert_ptr_null(strstr(run(successor, "ZC.HOTKEYS 1000"), "written"));

    run(leader, "GET read19");
    leader_wait(leader, 1000);
    ck_assert_uint_le(leader->effects.bytes.length, 2 * strlen("read19"));
    wait_and_ship(0);
    EXPECT(successor, "ZC.HOTKEYS 1", "*1\r\n*2\r\n$6\r\nread19\r\n:25");
    leader_wait(leader, 1000);
    ck_assert_uint_eq(columns_size(&leader->effects), 0);
    stop();
}
END_TEST

START_TEST(a_key_that_comes_back_to_the_same_count_is_logged_again) {
    start((struct cache_settings){0});
    const char *removals[] = {"DEL k", "FLUSHDB", "ZC.HOTKEYS 0 RESET", "DEL k"};
    for (size_t i = 0; i < COUNT_OF(removals); i++) {
        run(leader, "%s", removals[i]);
        run(leader, "SET k v");
        run(leader, "MGET k k");
        wait_and_ship(1000);
        EXPECT(successor, "OBJECT FREQ k", ":3");
    }
    stop();
}
END_TEST

static void require_same_generation(void *copy, const struct entry *entry) {
    const struct entry *twin = cache_find(copy, cache_key(copy, entry_key(entry)));
    REQUIRE(twin && cache_generation(copy, twin) == cache_generation(cache_of(leader), entry),
            "%.*s has another generation", (int)entry_key(entry).length, entry_key(entry).bytes);
}

static void assert_same_generations(struct cache *copy) {
    uint64_t cursor = 0;
    do cursor = cache_scan(cache_of(leader), cursor, 1000, require_same_generation, copy);
    while (cursor);
}

START_TEST(a_successor_keeps_the_promoted_entries_through_a_scan) {
    start((struct cache_settings){.max_entries = 2000, .policy = POLICY_GENERATIONAL});
    fill(leader, "hot", 200, "");
    fill(leader, "cold", 1000, "");
    for (int round = 0; round < 3; round++) {
        wait_and_ship(2000);
        for (int key = 0; key < 200; key++)
            run(leader, key % 2 ? "GET hot%d" : "SET hot%d w NX GET", key);
    }
    wait_and_ship(200);
    ck_assert_uint_gt(generation_of(leader, "hot0"), 0);
    assert_same_generations(cache_of(successor));

    struct dataset *joiner = dataset_open();
    struct snapshot_cursor cursor = {0};
    while (snapshot_next(leader->context.dataset, &cursor, &leader->effects)) continue;
    ship_effects(leader, joiner);
    assert_same_generations(dataset_cache_by_id(joiner, DEFAULT_KEYSPACE).cache);
    dataset_close(joiner);

    fill(successor, "scanned", 20000, "");
    for (int key = 0; key < 200; key++)
        REQUIRE(integer_in(run(successor, "EXISTS hot%d", key)) == 1, "hot%d is gone", key);
    stop();
}
END_TEST

START_TEST(generation_0_is_dropped_by_age_on_followers_too) {
    start((struct cache_settings){.policy = POLICY_GENERATIONAL, .gen0_age_ms = 5000});
    wait_and_ship(100);
    fill(leader, "young", 1000, "");
    EXPECT(leader, "ZC.RESTORE kept v 0 1", ":1");
    for (int i = 0; i < 49; i++) wait_and_ship(100);
    EXPECT(leader, "DBSIZE", ":1001");
    for (int i = 0; i < 10; i++) wait_and_ship(100);
    EXPECT(successor, "KEYS *", "*1\r\n$4\r\nkept");
    ck_assert_uint_eq(leader_stats(leader).evictions, 1000);
    stop();
}
END_TEST

START_TEST(a_dump_shows_what_restore_stored) {
    start((struct cache_settings){.default_ttl_ms = 5, .policy = POLICY_GENERATIONAL});
    EXPECT(leader, "ZC.RESTORE late v 1700000000000 2", ":0");
    EXPECT(leader, "ZC.RESTORE a x 0 1", ":1");
    EXPECT(leader, "ZC.DUMP 0", "*2\r\n$1\r\n0\r\n*1\r\n*4\r\n$1\r\na\r\n$1\r\nx\r\n$-1\r\n:1");
    EXPECT(leader, "ZC.RESTORE b y 1700000000009 2", ":1");
    wait_and_ship(0);
    EXPECT(successor, "ZC.DUMP 0 GENERATION 2",
           "*2\r\n$1\r\n0\r\n*1\r\n*4\r\n$1\r\nb\r\n$1\r\ny\r\n:1700000000009\r\n:2");
    leader->context.now_wall_ms += 9;
    EXPECT(leader, "ZC.DUMP 0 GENERATION 2", "*2\r\n$1\r\n0\r\n*0");
    EXPECT(leader, "ZC.RESTORE c z 0 3", "-ERR a generation must be from 0 to 2, not '3'");
    EXPECT_PART(leader, "ZC.RESTORE c z -1 0", "-ERR an expiry time must be");
    leader->cache = SLICE("1");
    EXPECT_PART(leader, "ZC.DUMP 0 GENERATION 1", "has no generations");
    stop();
}
END_TEST

START_TEST(a_dump_of_large_values_comes_in_small_pages) {
    start((struct cache_settings){0});
    struct slice value = filler(200 * KIB);
    for (char key = 0; key < 100; key++)
        run_words(leader, WORDS(SLICE("SET"), (struct slice){&key, 1}, value));
    unsigned long cursor = 0;
    int total = 0;
    do {
        char next[32], count[32];
        const char *page = run(leader, "ZC.DUMP %lu", cursor);
        ck_assert_int_eq(sscanf(page, "*2 $%*s %31s *%31s", next, count), 2);
        cursor = strtoul(next, NULL, 10);
        ck_assert_uint_lt(leader->reply.columns.bytes.length, MIB);
        total += (int)strtol(count, NULL, 10);
    } while (cursor);
    ck_assert_int_eq(total, 100);
    free((void *)value.bytes);
    stop();
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, each_read_or_write_adds_one_touch, 0, 2);
    tcase_add_test(tests, hot_keys_leave_out_the_expired_and_reset_starts_a_period_everywhere);
    tcase_add_loop_test(tests, the_top_thousand_counts_reach_the_follower_within_a_second, 0, 2);
    tcase_add_test(tests, a_key_that_comes_back_to_the_same_count_is_logged_again);
    tcase_add_test(tests, a_successor_keeps_the_promoted_entries_through_a_scan);
    tcase_add_test(tests, generation_0_is_dropped_by_age_on_followers_too);
    tcase_add_test(tests, a_dump_shows_what_restore_stored);
    tcase_add_test(tests, a_dump_of_large_values_comes_in_small_pages);
}
