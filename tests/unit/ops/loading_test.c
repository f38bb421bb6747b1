#include "server/data/snapshot.h"
#include "server/ops/keeping/leasing.h"
#include "tests/unit/ops/leader.h"

#define NONE "*1\r\n$4\r\nnone"

static struct leader *leader;

static void set_up(void) {
    leader = leader_open_unbounded();
    leader->context.client = 1;
}

static void tear_down(void) {
    leader_close(leader);
}

/* The token, or the time since which the caller waits. */
static long long number_in(const char *reply, const char *outcome) {
    char said[8], digits[24];
    REQUIRE(sscanf(reply, "*%*d $%*d %7s $%*d %23[-0-9]", said, digits) == 2 &&
                !strcmp(said, outcome),
            "expected %s: %s", outcome, reply);
    return strtoll(digits, NULL, 10);
}

static long long begin_load(const char *key) {
    return number_in(run(leader, "ZC.FETCH %s NOWAIT", key), "load");
}

static bool fills(const char *key, long long token) {
    return integer_in(run(leader, "ZC.FILL %s %lld loaded", key, token));
}

static const struct leases *leases(void) {
    return &leader->context.dataset->leases;
}

/* One turn of a FETCH of `k`. NULL if it sleeps. */
static const char *await(struct task **task) {
    const struct slice words[] = {SLICE("ZC.FETCH"), SLICE("k")};
    struct request request = request_of(words, COUNT_OF(words));
    if (leader_turn(leader, &request, 1, task) == 0) return NULL;
    *buffer_reserve(&leader->reply.columns.bytes, 1) = '\0';
    return leader->reply.columns.bytes.bytes;
}

static void hand_over(struct dataset *successor) {
    ship_effects(leader, successor);
    dataset_close(leader->context.dataset);
    leader->context.dataset = successor;
}

static const char *eval(const char *source) {
    return run_words(leader, WORDS(SLICE("EVAL"), slice_of(source), SLICE("0")));
}

START_TEST(a_fill_wakes_the_waiter_and_a_hit_logs_nothing) {
    long long token = begin_load("k");
    struct task *task = NULL;
    ck_assert_ptr_null(await(&task));
    ck_assert_uint_eq(ops_sleeps_until_wall_ms(task), START_WALL_MS + 5000);
    ck_assert(!fills("k", token + 1) && !fills("other", token) && !fills("k", 0));
    ck_assert(fills("k", token));
    ck_assert_uint_eq(ops_sleeps_until_wall_ms(task), 0);
    ck_assert(!fills("k", token));

    columns_clear(&leader->effects);
    ck_assert_str_eq(await(&task), "*2\r\n$3\r\nhit\r\n$6\r\nloaded\r\n");
    ck_assert_uint_eq(columns_size(&leader->effects) + leases()->count, 0);
}
END_TEST

static const char *const overtakers[] = {"SET k new",
                                         "SET k new XX",
                                         "SET k new PXAT 1",
                                         "MSET a 1 k new",
                                         "DEL k",
                                         "GETDEL k",
                                         "INCR k",
                                         "PEXPIREAT k 1",
                                         "FLUSHDB",
                                         "FLUSHALL",
                                         "UNLINK a k",
                                         "SETNX k new",
                                         "ZC.RESTORE k new 0 0",
                                         "EVAL redis.call('del','k') 0",
                                         "ZC.OVERTAKE k",
                                         "ZC.QUERY DELETE\tFROM\t0\tWHERE\tn=1"};

START_TEST(a_write_or_delete_overtakes_a_load_and_a_miss_also_for_the_next_leader) {
    struct dataset *follower = follower_of(leader);
    long long token = begin_load("k");
    ck_assert_int_ne(run(leader, "%s", overtakers[_i])[0], '-');
    ck_assert(!fills("k", token));
    hand_over(follower);
    ck_assert(!fills("k", token));

    run(leader, "DEL k");
    run(leader, "ZC.ABANDON k %lld MISSING 9000", begin_load("k"));
    EXPECT(leader, "ZC.FETCH k", NONE);
    run(leader, "%s", overtakers[_i]);
    ck_assert_str_ne(run(leader, "ZC.FETCH k"), NONE "\r\n");
}
END_TEST

START_TEST(overtaking_a_prefix_takes_slices_and_spares_other_keys_and_caches) {
    enum { COUNT = 3 * TURN_WORK };
    long long shorter = begin_load("user"), other = begin_load("cart:1");
    for (int i = 0; i < COUNT; i++) run(leader, "ZC.FETCH user:%d", i);
    run(leader, "ZC.CACHE CREATE c");
    leader->cache = SLICE("c");
    long long namesake = begin_load("user:1");
    leader->cache = SLICE("0");

    const struct slice words[] = {SLICE("ZC.OVERTAKE"), SLICE("user:")};
    struct request request = request_of(words, COUNT_OF(words));
    int turns = 1;
    for (struct task *task = NULL; leader_turn(leader, &request, 1, &task) == 0;) turns++;
    ck_assert_int_gt(turns, 3);
    ck_assert_uint_eq(leases()->count, 3);
    ck_assert(fills("user", shorter) && fills("cart:1", other));
    leader->cache = SLICE("c");
    ck_assert(fills("user:1", namesake));
}
END_TEST

START_TEST(dropping_a_cache_wakes_its_waiters_and_spares_other_caches) {
    long long spared = begin_load("k");
    run(leader, "ZC.CACHE CREATE c");
    leader->cache = SLICE("c");
    long long token = begin_load("k");
    struct task *task = NULL;
    ck_assert_ptr_null(await(&task));
    run(leader, "ZC.CACHE DROP c");
    run(leader, "ZC.CACHE CREATE c");
    ck_assert(!fills("k", token));
    while (dataset_tidy(leader->context.dataset)) continue;
    ck_assert_uint_eq(ops_sleeps_until_wall_ms(task), 0);
    number_in(await(&task), "load");
    leader->cache = SLICE("0");
    ck_assert(fills("k", spared));
}
END_TEST

START_TEST(what_is_rolled_back_or_explained_overtakes_nothing_and_a_script_cannot_load) {
    struct dataset *follower = follower_of(leader);
    long long token = begin_load("k");
    ck_assert_int_eq(eval("redis.call('set','k','x') redis.call('del','k') error('no')")[0], '-');
    ck_assert_int_eq(eval("redis.call('set','other','x') return 1")[0], ':');
    ck_assert_ptr_nonnull(strstr(eval("return redis.call('zc.fetch','j')"), "not allowed"));
    EXPECT_PART(leader, "ZC.QUERY EXPLAIN\tDELETE\tFROM\t0\tWHERE\tn=1", "full scan");
    ck_assert_uint_eq(leases()->count, 1);
    hand_over(follower);
    ck_assert(fills("k", token));
}
END_TEST

START_TEST(a_lapsed_token_is_good_until_another_takes_over) {
    long long slow = begin_load("a"), replaced = begin_load("b");
    leader_wait(leader, 4999);
    number_in(run(leader, "ZC.FETCH b NOWAIT"), "wait");
    leader_wait(leader, 1);
    long long successor = begin_load("b");
    ck_assert(fills("a", slow) && !fills("b", replaced));
    ck_assert_int_eq(integer_in(run(leader, "ZC.ABANDON b %lld", replaced)), 0);
    ck_assert(fills("b", successor));
}
END_TEST

START_TEST(a_connection_that_goes_cuts_only_its_own_leases) {
    long long token = begin_load("a");
    leader->context.client = 1 + HOLDER_BUCKETS;
    begin_load("c");
    for (int i = 0; i < TURN_WORK; i++) run(leader, "ZC.FETCH theirs:%d", i);
    leader->context.client = 1;
    for (int i = 0; i < TURN_WORK; i++) run(leader, "ZC.FETCH ours:%d", i);
    begin_load("b");
    int turns = 1;
    while (!ops_client_left(&leader->context, &(size_t){0})) ck_assert_int_lt(++turns, 10);
    ck_assert_int_gt(turns, 1);
    leader_wait(leader, ORPHANED_LEASE_MS);
    ck_assert(fills("a", token));
    begin_load("b");
    number_in(run(leader, "ZC.FETCH c NOWAIT"), "wait");
}
END_TEST

START_TEST(a_fetch_sent_again_to_a_new_leader_gets_its_token_once) {
    struct dataset *follower = follower_of(leader);
    long long token = number_in(run(leader, "ZC.FETCH k"), "load");
    hand_over(follower);
    struct task *other = NULL, *again = NULL;
    leader->context.client = 2;
    ck_assert_ptr_null(await(&other));
    leader->context.client = 1;
    ck_assert_int_eq(number_in(await(&again), "load"), token);
    ck_assert_ptr_null(await(&again));
    ops_abandon(follower, &other);
    ops_abandon(follower, &again);
}
END_TEST

START_TEST(a_restart_with_the_same_seed_gives_other_tokens) {
    struct dataset *restarted = follower_of(leader);
    long long token = begin_load("k");
    columns_clear(&leader->effects);
    hand_over(restarted);
    leader_wait(leader, 1);
    ck_assert_int_ne(begin_load("k"), token);
    ck_assert(!fills("k", token));
}
END_TEST

START_TEST(those_who_waited_hear_of_a_miss_though_a_newcomer_loads_again) {
    long long token = begin_load("k");
    struct task *task = NULL;
    ck_assert_ptr_null(await(&task));
    long long since = number_in(run(leader, "ZC.FETCH k NOWAIT"), "wait");
    run(leader, "ZC.ABANDON k %lld MISSING 0", token);
    leader_wait(leader, 1);
    token = begin_load("k");
    ck_assert_str_eq(await(&task), NONE "\r\n");
    ck_assert_str_eq(run(leader, "ZC.FETCH k NOWAIT SINCE %lld", since), NONE "\r\n");
    ck_assert_ptr_null(await(&task));

    run(leader, "ZC.ABANDON k %lld", token);
    run(leader, "ZC.ABANDON k %lld MISSING 50", number_in(await(&task), "load"));
    leader_wait(leader, 49);
    EXPECT(leader, "ZC.FETCH k", NONE);
    leader_wait(leader, 1);
    begin_load("k");
}
END_TEST

START_TEST(one_caller_refreshes_and_expiry_does_not_overtake_it) {
    run(leader, "SET k old PX 100");
    EXPECT_PART(leader, "ZC.FETCH k REFRESH 100", "hit");
    leader_wait(leader, 1);
    long long token = number_in(run(leader, "ZC.FETCH k REFRESH 100"), "refresh");
    EXPECT_PART(leader, "ZC.FETCH k REFRESH 100", "hit");
    leader_wait(leader, 100);
    number_in(run(leader, "ZC.FETCH k NOWAIT"), "wait");
    ck_assert_int_eq(integer_in(run(leader, "ZC.FILL k %lld new PX 50", token)), 1);

    token = number_in(run(leader, "ZC.FETCH k REFRESH 100"), "refresh");
    run(leader, "PERSIST k");
    ck_assert(!fills("k", token));
    run(leader, "PEXPIRE k 50");
    token = number_in(run(leader, "ZC.FETCH k REFRESH 100"), "refresh");
    run(leader, "ZC.ABANDON k %lld MISSING 0", token);
    EXPECT(leader, "EXISTS k", ":0");
}
END_TEST

START_TEST(a_fill_obeys_the_ttl_rule_and_the_limits_and_ends_the_lease_either_way) {
    run(leader, "ZC.CACHE SET 0 DEFAULT-TTL 7s");
    ck_assert(fills("a", begin_load("a")));
    EXPECT(leader, "PTTL a", ":7000");
    EXPECT(leader, "ZC.CACHE SET 0 TTL-RULE #key==1\tand\t3", "+OK");
    ck_assert(fills("b", begin_load("b")));
    EXPECT(leader, "PTTL b", ":3000");
    EXPECT(leader, "ZC.CACHE SET 0 TTL-RULE -1", "+OK");
    ck_assert(!fills("c", begin_load("c")));
    leader->context.memory_limit = 64;
    ck_assert_int_eq(run(leader, "ZC.FILL c %lld %0200d PX 9", begin_load("c"), 0)[0], '-');
    ck_assert_uint_eq(leases()->count, 0);
}
END_TEST

START_TEST(the_table_is_bounded_copied_in_slices_and_swept) {
    enum { COUNT = 10000 };
    long long oldest = begin_load("oldest");
    for (int i = 0; i < COUNT; i++) {
        long long token = number_in(run(leader, "ZC.FETCH %0900d", i), "load");
        run(leader, "ZC.ABANDON %0900d %lld MISSING 1000", i, token);
    }
    ck_assert_uint_le(leases()->misses.bytes, MAX_LEASE_BYTES);
    ck_assert_msg(fills("oldest", oldest), "misses push out no load");
    oldest = begin_load("old");
    for (int i = 0; i < COUNT; i++) run(leader, "ZC.FETCH x%0900d", i);
    ck_assert_uint_le(leases()->loads.bytes, MAX_LEASE_BYTES);
    ck_assert(!fills("old", oldest));

    long long newest = begin_load("new");
    size_t count = leases()->count;
    columns_clear(&leader->effects);
    struct dataset *copy = dataset_open();
    struct snapshot_cursor cursor = {0};
    while (snapshot_next(leader->context.dataset, &cursor, &leader->effects)) {
        ck_assert_uint_lt(columns_size(&leader->effects), MIB);
        ship_effects(leader, copy);
    }
    hand_over(copy);
    ck_assert_uint_eq(leases()->count, count);
    ck_assert(fills("new", newest));

    leader_wait(leader, 5000 + LAPSED_LOAD_MS);
    ck_assert_uint_gt(leases()->count, count / 2);
    for (int i = 0; i < 300; i++) leader_wait(leader, 10);
    ck_assert_uint_eq(leases()->count + leases()->loads.bytes + leases()->misses.bytes, 0);
}
END_TEST

/* Writers change the source and then the cache, as an application does. */
START_TEST(the_cache_never_holds_an_old_version_whatever_the_order_and_the_leader) {
    enum { KEYS = 3, LOADERS = 6 };
    struct {
        int key, version;
        long long token;
    } loads[LOADERS] = {0};
    int source[KEYS] = {0}, stored = 0;
    uint64_t random = _i;
    struct dataset *follower = follower_of(leader);
    for (int step = 0; step < 4000; step++) {
        int key = (int)random_below(&random, KEYS), who = (int)random_below(&random, LOADERS);
        uint64_t choice = random_below(&random, 100);
        if (choice < 35) {
            const char *reply = run(leader, "ZC.FETCH %d NOWAIT LEASE 30 REFRESH 20", key);
            if (!strstr(reply, "load") && !strstr(reply, "refresh")) continue;
            loads[who].token = number_in(reply, strstr(reply, "load") ? "load" : "refresh");
            loads[who].key = key;
            loads[who].version = source[key];
        } else if (choice < 70) {
            stored += (int)integer_in(run(leader, "ZC.FILL %d %lld %d PX 40", loads[who].key,
                                          loads[who].token, loads[who].version));
        } else if (choice < 85) {
            const char *writes[] = {"DEL %d v%d", "SET %d %d PX 40", "SET %d %d XX PX 40"};
            run(leader, writes[who % 3], key, ++source[key]);
        } else if (choice < 99) {
            leader_wait(leader, 15);
        } else {
            hand_over(follower);
            follower = dataset_open();
            struct snapshot_cursor cursor = {0};
            while (snapshot_next(leader->context.dataset, &cursor, &leader->effects)) continue;
        }
        char version[12];
        if (sscanf(run(leader, "GET %d", key), "$%*d %11[-0-9]", version) == 1)
            REQUIRE(strtol(version, NULL, 10) == source[key], "step %d: %s, not %d", step, version,
                    source[key]);
    }
    ck_assert_int_gt(stored, 50);
    dataset_close(follower);
}
END_TEST

START_TEST(bad_words_are_named_and_leave_the_lease) {
    long long token = begin_load("k");
    EXPECT_PART(leader, "ZC.FETCH k LEASE 0", "LEASE must be from 1 to 3600000, not '0'");
    EXPECT_PART(leader, "ZC.FETCH k REFRESH -1", "REFRESH must be from 0");
    EXPECT_PART(leader, "ZC.FETCH k LEASE", "syntax error");
    EXPECT_PART(leader, "ZC.FETCH k SOON 1", "syntax error");
    EXPECT_PART(leader, "ZC.FILL k x v", "'x' is not a token");
    EXPECT_PART(leader, "ZC.FILL k 1 v EX 1", "syntax error");
    EXPECT_PART(leader, "ZC.ABANDON k 1 MISSING", "syntax error");
    ck_assert_int_eq(run(leader, "ZC.FILL k %lld v PX 0", token)[0], '-');
    ck_assert_int_eq(run(leader, "ZC.ABANDON k %lld MISSING x", token)[0], '-');
    ck_assert(fills("k", token));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_fill_wakes_the_waiter_and_a_hit_logs_nothing);
    tcase_add_loop_test(tests,
                        a_write_or_delete_overtakes_a_load_and_a_miss_also_for_the_next_leader, 0,
                        COUNT_OF(overtakers));
    tcase_add_test(tests, overtaking_a_prefix_takes_slices_and_spares_other_keys_and_caches);
    tcase_add_test(tests, dropping_a_cache_wakes_its_waiters_and_spares_other_caches);
    tcase_add_test(tests,
                   what_is_rolled_back_or_explained_overtakes_nothing_and_a_script_cannot_load);
    tcase_add_test(tests, a_lapsed_token_is_good_until_another_takes_over);
    tcase_add_test(tests, a_connection_that_goes_cuts_only_its_own_leases);
    tcase_add_test(tests, a_fetch_sent_again_to_a_new_leader_gets_its_token_once);
    tcase_add_test(tests, a_restart_with_the_same_seed_gives_other_tokens);
    tcase_add_test(tests, those_who_waited_hear_of_a_miss_though_a_newcomer_loads_again);
    tcase_add_test(tests, one_caller_refreshes_and_expiry_does_not_overtake_it);
    tcase_add_test(tests, a_fill_obeys_the_ttl_rule_and_the_limits_and_ends_the_lease_either_way);
    tcase_add_test(tests, the_table_is_bounded_copied_in_slices_and_swept);
    tcase_add_loop_test(
        tests, the_cache_never_holds_an_old_version_whatever_the_order_and_the_leader, 0, 4);
    tcase_add_test(tests, bad_words_are_named_and_leave_the_lease);
}
