/* Limits and eviction. */
#include "proto/base/bounds.h"
#include "tests/unit/ops/leader.h"

static struct leader *open_with_memory(uint64_t limit) {
    return leader_open(limit, (struct cache_settings){0});
}

static void assert_within_limit(const struct leader *leader) {
    REQUIRE(leader_stats(leader).used_bytes <= leader->context.memory_limit, "over the limit");
}

/* Full to its limit with small entries. */
static struct leader *open_full(int count) {
    struct leader *leader = open_with_memory(UINT64_MAX);
    fill(leader, "k", count, "");
    leader->context.memory_limit = leader_stats(leader).used_bytes;
    return leader;
}

START_TEST(the_least_recently_used_entry_goes_first) {
    struct leader *leader = open_full(4);
    EXPECT(leader, "GET k0", "$1\r\nv");
    EXPECT(leader, "TOUCH k2", ":1");
    EXPECT(leader, "EXISTS k1 k3", ":2");
    const int order[] = {1, 3, 0, 2};
    for (int i = 0; i < 4; i++) {
        ck_assert_int_eq(integer_in(run(leader, "EXISTS k%d", order[i])), 1);
        run(leader, "SET n%d v", i);
        ck_assert_int_eq(integer_in(run(leader, "EXISTS k%d", order[i])), 0);
    }
    ck_assert_uint_eq(leader_stats(leader).evictions, 4);
    leader_close(leader);
}
END_TEST

START_TEST(the_limit_holds_after_every_write_and_the_write_is_kept) {
    struct leader *leader = open_with_memory(256 * KIB);
    struct dataset *follower = follower_of(leader);
    struct slice values = filler(120 * KIB);
    uint64_t random = 1;
    for (int step = 0; step < 20000; step++) {
        char name = (char)('0' + random_below(&random, 3));
        char keys[] = {(char)random_next(&random), (char)random_next(&random)};
        struct slice first = {keys, 1}, second = {keys + 1, 1};
        struct slice value = {values.bytes,
                              random_below(&random, values.length >> random_below(&random, 14))};
        leader->cache = (struct slice){&name, 1};

        run_words(leader, WORDS(SLICE("MSET"), first, value, second, value));
        assert_within_limit(leader);
        REQUIRE(integer_in(run_words(leader, WORDS(SLICE("EXISTS"), first, second))) == 2, "lost");
        run_words(leader, WORDS(SLICE("EXPIRE"), first, SLICE("100")));
        assert_within_limit(leader);
        REQUIRE(integer_in(run_words(leader, WORDS(SLICE("TTL"), first))) == 100, "lost");
        ship_effects(leader, follower);
    }
    assert_same_data(leader->context.dataset, follower);
    free((void *)values.bytes);
    dataset_close(follower);
    leader_close(leader);
}
END_TEST

START_TEST(a_flood_does_not_empty_a_small_neighbour) {
    struct leader *leader = open_with_memory(MIB);
    leader->cache = SLICE("1");
    fill(leader, "k", 5, "");
    leader->cache = SLICE("2");
    fill(leader, "k", 100000, "");
    struct slice value = filler(600 * KIB);
    for (const char *key = "abcd"; *key; key++)
        run_words(leader, WORDS(SLICE("SET"), (struct slice){key, 1}, value));
    EXPECT(leader, "DBSIZE", ":1");
    leader->cache = SLICE("1");
    EXPECT(leader, "DBSIZE", ":5");
    free((void *)value.bytes);
    leader_close(leader);
}
END_TEST

START_TEST(a_new_cache_takes_its_share_from_a_full_one) {
    struct leader *leader = open_full(2000);
    leader->cache = SLICE("1");
    fill(leader, "k", 5000, "");
    long long share = integer_in(run(leader, "DBSIZE"));
    ck_assert(share > 900 && share < 1100);
    leader_close(leader);
}
END_TEST

START_TEST(what_cannot_be_stored_is_refused_and_nothing_is_lost) {
    struct leader *leader = leader_open(MIB, (struct cache_settings){.max_entries = 2});
    EXPECT(leader, "MSET a 1 b 2", "+OK");
    columns_clear(&leader->effects);
    struct slice huge = filler(MAX_VALUE_BYTES + 1), a = SLICE("a"), b = SLICE("b");
    struct slice long_key = {huge.bytes, MAX_KEY_BYTES + 1}, half = {huge.bytes, MIB / 2};

    const char *key_error = "-ERR key is over the limit of 64 KiB\r\n";
    ck_assert_str_eq(run_words(leader, WORDS(SLICE("GET"), long_key)), key_error);
    ck_assert_str_eq(run_words(leader, WORDS(SLICE("MSET"), a, a, long_key, b)), key_error);
    ck_assert_str_eq(run_words(leader, WORDS(SLICE("DEL"), a, long_key)), key_error);
    ck_assert_str_eq(run_words(leader, WORDS(SLICE("MSET"), a, a, b, huge)),
                     "-ERR value of 67108865 bytes is over the limit of 64 MiB\r\n");
    ck_assert(strstr(
        run_words(leader, WORDS(SLICE("SET"), a, (struct slice){huge.bytes, MIB}, SLICE("GET"))),
        "--max-memory"));
    ck_assert_mem_eq(run_words(leader, WORDS(SLICE("MSET"), a, half, b, half)), "-OOM ", 5);
    ck_assert(strstr(run(leader, "MSET x 1 y 2 z 3"), "--max-entries"));

    EXPECT(leader, "MGET a b", "*2\r\n$1\r\n1\r\n$1\r\n2");
    ck_assert_uint_eq(columns_size(&leader->effects), 0);
    free((void *)huge.bytes);
    leader_close(leader);
}
END_TEST

START_TEST(the_largest_key_and_value_work_but_not_five_times_in_a_reply) {
    struct leader *leader = open_with_memory(UINT64_MAX);
    struct dataset *follower = follower_of(leader);
    struct slice value = filler(MAX_VALUE_BYTES), key = {value.bytes, MAX_KEY_BYTES};
    ck_assert_str_eq(run_words(leader, WORDS(SLICE("SET"), key, value)), "+OK\r\n");
    ship_effects(leader, follower);
    assert_same_data(leader->context.dataset, follower);
    ck_assert_str_eq(run_words(leader, WORDS(SLICE("MGET"), key, key, key, key, key)),
                     "-ERR reply is over the limit of 256 MiB; ask for fewer keys\r\n");
    ck_assert_int_eq(integer_in(run_words(leader, WORDS(SLICE("STRLEN"), key))), MAX_VALUE_BYTES);
    free((void *)value.bytes);
    dataset_close(follower);
    leader_close(leader);
}
END_TEST

START_TEST(a_large_write_makes_room_in_turns_and_others_cannot_take_it) {
    struct leader *leader = open_full(100000);
    struct slice value = filler(leader->context.memory_limit / 2);
    struct slice words[] = {SLICE("SET"), SLICE("k0"), value, SLICE("IFEQ"), SLICE("v")};
    struct request request = request_of(words, COUNT_OF(words));
    struct task *task = NULL;

    int turns = 1;
    for (; leader_turn(leader, &request, 1, &task) == 0; turns++) {
        ck_assert_int_lt(turns, 20);
        ck_assert_int_lt(integer_in(run(leader, "MEMORY USAGE k0")), 100);
        char prefix[16];
        snprintf(prefix, sizeof prefix, "t%d:", turns);
        fill(leader, prefix, 10000, "");
        ck_assert_uint_eq(leader->turns, 1);
        assert_within_limit(leader);
    }
    ck_assert_int_gt(turns, 3);
    ck_assert(slice_equals(buffer_slice(&leader->reply.columns.bytes), SLICE("+OK\r\n")));
    EXPECT(leader, "OBJECT FREQ k0", ":2");
    assert_within_limit(leader);
    ck_assert_uint_eq(leader->context.dataset->reserved_bytes, 0);
    free((void *)value.bytes);
    leader_close(leader);
}
END_TEST

START_TEST(two_large_writes_that_cannot_both_fit_both_finish) {
    struct leader *leader = open_full(60000);
    struct slice value = filler(leader->context.memory_limit / 4 * 3);
    struct slice words[][3] = {{SLICE("SET"), SLICE("a"), value},
                               {SLICE("SET"), SLICE("b"), value}};
    struct task *tasks[2] = {0};
    bool done[2] = {0};
    for (int turn = 0; !done[0] || !done[1]; turn++) {
        ck_assert_int_lt(turn, 40);
        struct request request = request_of(words[turn % 2], 3);
        if (!done[turn % 2]) done[turn % 2] = leader_turn(leader, &request, 1, &tasks[turn % 2]);
        assert_within_limit(leader);
    }
    EXPECT(leader, "EXISTS a b", ":1");
    free((void *)value.bytes);
    leader_close(leader);
}
END_TEST

START_TEST(an_abandoned_write_gives_its_room_back) {
    struct leader *leader = open_full(30000);
    struct slice value = filler(leader->context.memory_limit / 2);
    struct request request = request_of(WORDS(SLICE("SET"), SLICE("large"), value));
    struct task *task = NULL;
    ck_assert_uint_eq(leader_turn(leader, &request, 1, &task), 0);
    ops_abandon(leader->context.dataset, &task);

    uint64_t evictions = leader_stats(leader).evictions;
    fill(leader, "n", 1000, "");
    ck_assert_uint_eq(leader_stats(leader).evictions, evictions);
    EXPECT(leader, "EXISTS large", ":0");
    free((void *)value.bytes);
    leader_close(leader);
}
END_TEST

START_TEST(a_lowered_limit_is_reached_in_slices) {
    struct leader *leader = open_full(40000);
    leader->context.memory_limit /= 10;
    int turns = 1;
    while (ops_reclaim(&leader->context)) turns++;
    ck_assert_int_gt(turns, 3);
    assert_within_limit(leader);
    ck_assert_uint_gt(leader_stats(leader).entries, 3000);
    EXPECT(leader, "EXISTS k0 k39999", ":1");
    leader_close(leader);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_least_recently_used_entry_goes_first);
    tcase_add_test(tests, the_limit_holds_after_every_write_and_the_write_is_kept);
    tcase_add_test(tests, a_flood_does_not_empty_a_small_neighbour);
    tcase_add_test(tests, a_new_cache_takes_its_share_from_a_full_one);
    tcase_add_test(tests, what_cannot_be_stored_is_refused_and_nothing_is_lost);
    tcase_add_test(tests, the_largest_key_and_value_work_but_not_five_times_in_a_reply);
    tcase_add_test(tests, a_large_write_makes_room_in_turns_and_others_cannot_take_it);
    tcase_add_test(tests, two_large_writes_that_cannot_both_fit_both_finish);
    tcase_add_test(tests, an_abandoned_write_gives_its_room_back);
    tcase_add_test(tests, a_lowered_limit_is_reached_in_slices);
}
