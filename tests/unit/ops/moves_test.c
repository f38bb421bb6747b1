#include "server/data/keyspace.h"
#include "server/ops/execution.h"
#include "tests/unit/ops/leader.h"

#define NIL "$-1"

START_TEST(a_follower_sees_entries_go_with_their_expiry) {
    struct leader *leader = leader_open_unbounded();
    struct dataset *follower = follower_of(leader);
    EXPECT(leader, "SET a v PX 5000", "+OK");
    EXPECT(leader, "RENAME a b", "+OK");
    EXPECT(leader, "COPY b c DB 3", ":1");
    EXPECT(leader, "ZC.CACHE CREATE named DEFAULT-TTL 1s", ":1");
    EXPECT(leader, "MOVE b named", ":1");
    EXPECT(leader, "DBSIZE", ":0");
    leader->cache = SLICE("3");
    EXPECT(leader, "PTTL c", ":5000");
    leader->cache = SLICE("named");
    EXPECT(leader, "PTTL b", ":5000");
    ship_effects(leader, follower);
    assert_same_data(leader->context.dataset, follower);
    leader_wait(leader, 5000);
    ck_assert_uint_eq(leader_stats(leader).entries, 0);
    dataset_close(follower);
    leader_close(leader);
}
END_TEST

START_TEST(a_failed_script_takes_back_its_changes_in_both_caches) {
    struct leader *leader = leader_open_unbounded();
    struct dataset *follower = follower_of(leader);
    EXPECT(leader, "MSET a 1 b 2", "+OK");
    EXPECT(leader, "COPY b b DB 1", ":1");
    EXPECT_PART(leader,
                "EVAL redis.call('COPY','a','b','DB',1,'REPLACE');redis.call('MOVE','a',1);"
                "redis.call('RENAME','b','c');error('late') 0",
                "late");
    EXPECT(leader, "MGET a b c", "*3\r\n$1\r\n1\r\n$1\r\n2\r\n" NIL);
    leader->cache = SLICE("1");
    EXPECT(leader, "MGET a b", "*2\r\n" NIL "\r\n$1\r\n2");
    ship_effects(leader, follower);
    assert_same_data(leader->context.dataset, follower);
    dataset_close(follower);
    leader_close(leader);
}
END_TEST

static const struct entry *entry_of(struct leader *leader, const char *key) {
    const struct cache *cache = keyspace_by_id(leader->context.dataset, DEFAULT_KEYSPACE)->cache;
    return cache_find(cache, cache_key(cache, slice_of(key)));
}

START_TEST(a_large_value_changes_keys_where_it_lies) {
    struct leader *leader = leader_open_unbounded();
    struct dataset *follower = follower_of(leader);
    struct slice large = filler(100000), other = filler(50000);
    if (_i)
        run_words(leader, WORDS(SLICE("HSET"), SLICE("a"), SLICE("f"), large));
    else
        run_words(leader, WORDS(SLICE("SET"), SLICE("a"), large));
    EXPECT(leader, "PEXPIRE a 5000", ":1");
    uint64_t used_bytes = leader_stats(leader).used_bytes;
    const char *bytes = entry_value(entry_of(leader, "a")).bytes;
    run_words(leader, WORDS(SLICE("SET"), SLICE("c"), other));

    EXPECT(leader, "RENAME a b", "+OK");
    EXPECT(leader, "RENAME b c", "+OK");
    EXPECT(leader, "MOVE c 1", ":1");
    leader->cache = SLICE("1");
    EXPECT(leader, "MOVE c 0", ":1");
    EXPECT(leader, "DBSIZE", ":0");
    leader->cache = SLICE("0");
    ck_assert_ptr_eq(entry_value(entry_of(leader, "c")).bytes, bytes);
    ck_assert_uint_eq(leader_stats(leader).used_bytes, used_bytes);

    EXPECT_PART(leader, "EVAL redis.call('RENAME','c','d');error('late') 0", "late");
    EXPECT(leader, "KEYS *", "*1\r\n$1\r\nc");
    EXPECT(leader, "PTTL c", ":5000");
    ck_assert_str_eq(run(leader, "%s", _i ? "HSTRLEN c f" : "STRLEN c"), ":100000\r\n");
    ship_effects(leader, follower);
    assert_same_data(leader->context.dataset, follower);
    leader_wait(leader, 5000);
    ck_assert_uint_eq(leader_stats(leader).entries, 0);
    free((char *)large.bytes);
    free((char *)other.bytes);
    dataset_close(follower);
    leader_close(leader);
}
END_TEST

START_TEST(the_target_keeps_its_own_limits) {
    struct leader *leader = leader_open_unbounded();
    EXPECT(leader, "ZC.CACHE CREATE one MAX-ENTRIES 1 MAX-MEMORY 1m", ":1");
    struct slice large = filler(2 * MIB);
    run_words(leader, WORDS(SLICE("SET"), SLICE("large"), large));
    EXPECT_PART(leader, "MOVE large one", "-OOM");
    EXPECT(leader, "EXISTS large", ":1");
    EXPECT(leader, "MSET a 1 b 2", "+OK");
    EXPECT(leader, "MOVE a one", ":1");
    EXPECT(leader, "MOVE b one", ":1");
    leader->cache = SLICE("one");
    EXPECT(leader, "RENAME b c", "+OK");
    EXPECT(leader, "KEYS *", "*1\r\n$1\r\nc");
    free((char *)large.bytes);
    leader_close(leader);
}
END_TEST

START_TEST(making_room_for_a_copy_spares_its_source) {
    struct leader *leader = leader_open(8 * MIB, (struct cache_settings){0});
    struct slice large = filler(3 * MIB);
    run_words(leader, WORDS(SLICE("SET"), SLICE("coldest"), large));
    fill(leader, "k", 100000, "");
    EXPECT(leader, "EXISTS coldest", ":1");
    ck_assert_str_eq(run(leader, "COPY coldest copy DB %d", _i), ":1\r\n");
    ck_assert_uint_gt(leader->turns, 1);
    ck_assert_uint_le(leader_stats(leader).used_bytes, 8 * MIB);
    ck_assert_uint_eq(leader->context.dataset->reserved_bytes, 0);
    EXPECT(leader, "STRLEN coldest", ":3145728");
    leader->cache = _i ? SLICE("1") : SLICE("0");
    EXPECT(leader, "STRLEN copy", ":3145728");
    free((char *)large.bytes);
    leader_close(leader);
}
END_TEST

START_TEST(both_keys_loads_are_overtaken) {
    static const struct {
        const char *command, *cache;
    } cases[] = {
        {"RENAME a k", "0"}, {"RENAME k b", "0"}, {"COPY a k DB 1", "1"}, {"MOVE k 1", "0"}};
    struct leader *leader = leader_open_unbounded();
    EXPECT(leader, "SET a 1", "+OK");
    leader->cache = slice_of(cases[_i].cache);
    run(leader, "ZC.FETCH k");
    ck_assert_uint_eq(leader->context.dataset->leases.count, 1);
    leader->cache = SLICE("0");
    run(leader, "%s", cases[_i].command);
    ck_assert_uint_eq(leader->context.dataset->leases.count, 0);
    leader_close(leader);
}
END_TEST

START_TEST(randomkey_is_fair_and_never_gives_a_due_key) {
    enum { KEYS = 90, DRAWS_EACH = 300 };
    struct leader *leader = leader_open_unbounded();
    EXPECT(leader, "RANDOMKEY", NIL);
    fill(leader, "due", 5000, " PX 1");
    fill(leader, "k", KEYS, "");
    leader->context.now_wall_ms++;
    int draws[KEYS] = {0};
    for (int i = 0; i < KEYS * DRAWS_EACH; i++) {
        const char *key = strchr(run(leader, "RANDOMKEY"), 'k');
        REQUIRE(key, "a due key was drawn");
        draws[strtol(key + 1, NULL, 10)]++;
    }
    for (int i = 0; i < KEYS; i++)
        ck_assert_msg(abs(draws[i] - DRAWS_EACH) < DRAWS_EACH / 4, "k%d came %d times", i,
                      draws[i]);
    leader_close(leader);
}
END_TEST

START_TEST(every_row_is_found_by_its_name_and_absent_types_are_named) {
    const struct op *op;
    for (size_t i = 0; (op = op_at(i)); i++) ck_assert_ptr_eq(op_find(op->name), op);
    struct leader *leader = leader_open_unbounded();
    EXPECT_PART(leader, "RPUSHX k v", "lists are not supported");
    EXPECT_PART(leader, "zadd k 1 v", "sorted sets are not supported");
    leader_close(leader);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_follower_sees_entries_go_with_their_expiry);
    tcase_add_test(tests, a_failed_script_takes_back_its_changes_in_both_caches);
    tcase_add_loop_test(tests, a_large_value_changes_keys_where_it_lies, 0, 2);
    tcase_add_test(tests, the_target_keeps_its_own_limits);
    tcase_add_loop_test(tests, making_room_for_a_copy_spares_its_source, 0, 2);
    tcase_add_loop_test(tests, both_keys_loads_are_overtaken, 0, 4);
    tcase_add_test(tests, randomkey_is_fair_and_never_gives_a_due_key);
    tcase_add_test(tests, every_row_is_found_by_its_name_and_absent_types_are_named);
}
