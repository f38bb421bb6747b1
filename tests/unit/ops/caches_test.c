/* Named caches: their definitions, names and limits. */
#include "proto/json/json.h"
#include "tests/unit/ops/leader.h"

static struct leader *leader;
static struct dataset *follower;

static void start(uint64_t memory_limit) {
    leader = leader_open(memory_limit, (struct cache_settings){0});
    follower = follower_of(leader);
}

static void stop(void) {
    ship_effects(leader, follower);
    assert_same_data(leader->context.dataset, follower);
    ck_assert_uint_eq(leader->context.dataset->reserved_bytes, 0);
    dataset_close(follower);
    leader_close(leader);
}

static const struct cache *cache_named(const char *name) {
    return keyspace_by_name(leader->context.dataset, slice_of(name))->cache;
}

START_TEST(creating_twice_changes_nothing_and_set_changes_only_what_it_names) {
    start(MIB);
    EXPECT(leader,
           "ZC.CACHE CREATE a max-memory 64k MAX-ENTRIES 9 DEFAULT-TTL 1.5s POLICY generational "
           "PROMOTE-AFTER 2 GEN0-AGE 1m SAVE gen2 TTL-RULE params.n PARAM n=1 PARAM zip=00123",
           ":1");
    EXPECT(leader, "ZC.CACHE CREATE a MAX-ENTRIES 1", ":0");
    EXPECT(leader, "ZC.CACHE SET a MAX-MEMORY 0 PARAM on=true PARAM n=2.5", "+OK");
    EXPECT_PART(leader, "ZC.CACHE LIST a",
                "[{\"name\":\"a\",\"policy\":\"generational\",\"max_memory\":null,"
                "\"max_entries\":9,\"default_ttl_ms\":1500,\"promote_after\":2,"
                "\"gen0_age_ms\":60000,\"save\":\"gen2\",\"ttl_rule\":\"params.n\","
                "\"params\":{\"n\":2.5,\"zip\":\"00123\",\"on\":true},\"entries\":0,");
    EXPECT(leader, "ZC.CACHE SET a TTL-RULE  PARAM n= PARAM on= PARAM absent=", "+OK");
    EXPECT_PART(leader, "ZC.CACHE LIST a", "\"ttl_rule\":null,\"params\":{\"zip\":\"00123\"}");
    EXPECT(leader, "ZC.CACHE CREATE default", ":0");
    EXPECT(leader, "ZC.CACHE CREATE 0", ":0");
    EXPECT(leader, "ZC.CACHE CREATE 7 MAX-ENTRIES 1", ":1");
    stop();
}
END_TEST

static const char *const refusals[][2] = {
    {"CREATE 16", "the numbered ones are 0 to 15"},
    {"CREATE 007", "the numbered ones are 0 to 15"},
    {"CREATE -1", "the numbered ones are 0 to 15"},
    {"CREATE a\tb", "'a\\tb' cannot name a cache"},
    {"CREATE \xff", "'\\xff' cannot name a cache"},
    {"CREATE ", "'' cannot name a cache"},
    {"CREATE b MAX-MEMORY 12gigs", "MAX-MEMORY: \"12gigs\" "},
    {"CREATE a DEFAULT-TTL 5", "DEFAULT-TTL: \"5\" "},
    {"SET a MAX-ENTRIES 1 POLICY lfu", "write lru or generational"},
    {"SET a MAX-ENTRIES 1 COLOUR red", "the settings are MAX-MEMORY, MAX-ENTRIES"},
    {"SET a MAX-ENTRIES", "MAX-ENTRIES needs a value"},
    {"SET a POLICY generational PROMOTE-AFTER 16", "from 1 to 15"},
    {"SET a SAVE gen2", "needs POLICY generational"},
    {"SET a GEN0-AGE 1s", "GEN0-AGE needs POLICY generational"},
    {"SET a MAX-ENTRIES 1 TTL-RULE 1+*2", "TTL-RULE: line 1, column 3"},
    {"SET a PARAM n", "is not name=value"},
    {"SET b MAX-ENTRIES 1", "no cache is named 'b'; the caches are default (or 0), a and 1 to 15"},
    {"CLEAR ", "no cache is named ''"},
    {"DROP 0", "cannot be dropped"},
    {"DROP a a", "wrong number of arguments for 'zc.cache|drop'"},
    {"LIST b", "no cache is named 'b'"},
    {"RENAME a b", "unknown subcommand 'RENAME'"},
};

START_TEST(a_refused_command_says_why_and_changes_nothing) {
    start(MIB);
    EXPECT(leader, "ZC.CACHE CREATE a", ":1");
    ship_effects(leader, follower);
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        const char *reply = run(leader, "ZC.CACHE %s", refusals[i][0]);
        ck_assert_msg(reply[0] == '-' && strstr(reply, refusals[i][1]), "%s", reply);
    }
    struct slice huge = filler(MIB), command = SLICE("ZC.CACHE"), create = SLICE("CREATE");
    ck_assert(run_words(leader, WORDS(command, create, huge))[0] == '-');
    ck_assert(run_words(leader, WORDS(command, create, SLICE("b"), SLICE("PARAM"), huge))[0] ==
              '-');
    ck_assert(run_words(leader, WORDS(command, create, SLICE("b"), SLICE("TTL-RULE"),
                                      SLICE("1\0+")))[0] == '-');
    ck_assert_uint_eq(columns_size(&leader->effects), 0);
    free((void *)huge.bytes);
    stop();
}
END_TEST

START_TEST(the_most_caches_leave_room_for_the_numbered_ones) {
    start(MIB);
    int created = 0;
    while (run(leader, "ZC.CACHE CREATE c%d", created)[0] == ':') created++;
    ck_assert_int_eq(created, MAX_CACHES - NUMBERED_CACHES);
    EXPECT_PART(leader, "ZC.CACHE CREATE more", "at most 1024 caches");
    EXPECT_PART(leader, "ZC.CACHE CLEAR typo", ", more that ZC.CACHE LIST shows, and 1 to 15\r\n");
    for (int i = 0; i < MAX_CACHES; i++) {
        char name[16];
        sprintf(name, i < NUMBERED_CACHES ? "%d" : "c%d", i < NUMBERED_CACHES ? i : i - 16);
        leader->cache = slice_of(name);
        fill(leader, "k", 1, " PX 5");
    }
    leader->cache = SLICE("");
    struct json_value *list = json_parse(slice_of(strchr(run(leader, "ZC.CACHE LIST"), '[')));
    ck_assert(json_item(list, MAX_CACHES - 1) && !json_item(list, MAX_CACHES));
    json_free(list);

    leader_wait(leader, 1);
    for (int call = 0; call < 16; call++) leader_wait(leader, 10);
    ck_assert_uint_eq(leader_stats(leader).expiries, MAX_CACHES);
    EXPECT(leader, "ZC.CACHE DROP c5", "+OK");
    EXPECT(leader, "ZC.CACHE CREATE more", ":1");
    stop();
}
END_TEST

START_TEST(a_batch_may_create_and_drop_the_cache_that_it_runs_in) {
    start(MIB);
    leader->cache = SLICE("a");
    struct slice get[] = {SLICE("GET"), SLICE("k")};
    struct slice create[] = {SLICE("ZC.CACHE"), SLICE("CREATE"), SLICE("a")};
    struct slice drop[] = {SLICE("ZC.CACHE"), SLICE("DROP"), SLICE("a")};
    struct request batch[] = {request_of(get, 2), request_of(create, 3), request_of(get, 2),
                              request_of(drop, 3), request_of(get, 2)};
    struct buffer replies = {0};
    for (size_t done = 0; done < COUNT_OF(batch);) {
        done += leader_turn(leader, batch + done, COUNT_OF(batch) - done, &(struct task *){NULL});
        buffer_append(&replies, buffer_slice(&leader->reply.columns.bytes));
    }
#define MISSING "-ERR no cache is named 'a'; the caches are default (or 0) and 1 to 15\r\n"
    ck_assert(slice_equals(buffer_slice(&replies), SLICE(MISSING ":1\r\n$-1\r\n+OK\r\n" MISSING)));
    ck_assert_uint_eq(leader_stats(leader).misses, 1);
    buffer_free(&replies);
    stop();
}
END_TEST

START_TEST(flushall_keeps_definitions_and_each_cache_has_its_own_statistics) {
    start(MIB);
    EXPECT(leader, "ZC.CACHE CREATE a DEFAULT-TTL 5s", ":1");
    EXPECT(leader, "SET k v", "+OK");
    leader->cache = SLICE("a");
    EXPECT(leader, "SET k v", "+OK");
    run(leader, "MGET k k other");
    EXPECT(leader, "FLUSHALL", "+OK");
    ck_assert_uint_eq(leader_stats(leader).entries, 0);
    EXPECT(leader, "SET k v", "+OK");
    EXPECT(leader, "TTL k", ":5");
    EXPECT_PART(leader, "ZC.CACHE LIST a", "\"hits\":3,\"misses\":1,");
    EXPECT_PART(leader, "ZC.CACHE LIST default", "\"hits\":0,\"misses\":0,");
    stop();
}
END_TEST

static const char *const policies[] = {"lru", "generational"};

START_TEST(own_limits_hold_after_every_write_and_spare_what_it_wrote) {
    start(MIB);
    fill(leader, "small", 5, "");
    run(leader, "ZC.CACHE CREATE a MAX-MEMORY 300k MAX-ENTRIES 60 POLICY %s", policies[_i]);
    run(leader, "ZC.CACHE CREATE b POLICY %s", policies[_i]);
    struct slice values = filler(100 * KIB);
    uint64_t random = 1;
    for (int step = 0; step < 10000; step++) {
        leader->cache = random_below(&random, 2) ? SLICE("a") : SLICE("b");
        char keys[] = {(char)random_next(&random), (char)random_next(&random)};
        struct slice first = {keys, 1}, second = {keys + 1, 1};
        struct slice value = {values.bytes,
                              random_below(&random, values.length >> random_below(&random, 14))};
        run_words(leader, WORDS(SLICE("MSET"), first, value, second, value));
        run_words(leader, WORDS(SLICE("GETEX"), first, SLICE("EX"), SLICE("100")));
        REQUIRE(integer_in(run_words(leader, WORDS(SLICE("EXISTS"), first))) == 1, "lost");
        REQUIRE(cache_count(cache_named("a")) <= 60 &&
                    cache_used_bytes(cache_named("a")) <= 300 * KIB &&
                    leader_stats(leader).used_bytes <= MIB,
                "over a limit at step %d", step);
        ship_effects(leader, follower);
    }
    ck_assert_uint_eq(cache_count(cache_named("default")), 5);

    leader->cache = SLICE("a");
    ck_assert_ptr_nonnull(strstr(run_words(leader, WORDS(SLICE("MSET"), SLICE("1"), values,
                                                         SLICE("2"), values, SLICE("3"), values)),
                                 "-OOM "));
    free((void *)values.bytes);
    stop();
}
END_TEST

START_TEST(a_lowered_limit_is_reached_in_slices_with_or_without_a_write) {
    start(64 * MIB);
    run(leader, "ZC.CACHE SET default POLICY %s", policies[_i % 2]);
    fill(leader, "k", 40000, "");
    run(leader, "ZC.CACHE SET default %s", _i / 2 % 2 ? "MAX-ENTRIES 100" : "MAX-MEMORY 4k");
    ck_assert_uint_eq(leader_stats(leader).entries, 40000);
    size_t turns = 1;
    if (_i / 4) {
        EXPECT(leader, "SET k0 new", "+OK");
        turns = leader->turns;
        EXPECT(leader, "OBJECT FREQ k0", ":2");
    } else {
        while (ops_reclaim(&leader->context)) turns++;
    }
    ck_assert_uint_gt(turns, 3);
    ck_assert(leader_stats(leader).entries > 30 && leader_stats(leader).entries <= 100);
    stop();
}
END_TEST

START_TEST(a_postponed_command_starts_again_if_its_cache_was_replaced) {
    start(64 * MIB);
    EXPECT(leader, "ZC.CACHE CREATE a MAX-MEMORY 2m", ":1");
    leader->cache = SLICE("a");
    fill(leader, "old", 50000, "");
    struct slice value = filler(3 * MIB / 2);
    struct slice keys[] = {SLICE("KEYS"), SLICE("*")}, set[] = {SLICE("SET"), SLICE("k"), value};
    struct request request = _i ? request_of(set, 3) : request_of(keys, 2);
    struct task *task = NULL;
    ck_assert_uint_eq(leader_turn(leader, &request, 1, &task), 0);

    EXPECT(leader, "ZC.CACHE DROP a", "+OK");
    EXPECT(leader, "ZC.CACHE CREATE a", ":1");
    EXPECT(leader, "SET new v", "+OK");
    ck_assert_uint_eq(leader_turn(leader, &request, 1, &task), 1);
    ck_assert(slice_equals(buffer_slice(&leader->reply.columns.bytes),
                           _i ? SLICE("+OK\r\n") : SLICE("*1\r\n$3\r\nnew\r\n")));
    free((void *)value.bytes);
    stop();
}
END_TEST

START_TEST(the_version_of_definitions_grows_even_if_the_clock_steps_back) {
    start(MIB);
    const struct dataset *dataset = leader->context.dataset;
    const char *changes[] = {"CREATE a", "SET a MAX-ENTRIES 1", "DROP a"};
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        uint64_t version = dataset_definitions_version(dataset);
        uint64_t change_count = dataset_definition_changes(dataset);
        run(leader, "ZC.CACHE %s", changes[i]);
        ck_assert_uint_gt(dataset_definitions_version(dataset), MAX(version, START_WALL_MS - 1));
        ck_assert_uint_gt(dataset_definition_changes(dataset), change_count);
        leader->context.now_wall_ms -= 1000;
    }
    stop();
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, creating_twice_changes_nothing_and_set_changes_only_what_it_names);
    tcase_add_test(tests, a_refused_command_says_why_and_changes_nothing);
    tcase_add_test(tests, the_most_caches_leave_room_for_the_numbered_ones);
    tcase_add_test(tests, a_batch_may_create_and_drop_the_cache_that_it_runs_in);
    tcase_add_test(tests, flushall_keeps_definitions_and_each_cache_has_its_own_statistics);
    tcase_add_loop_test(tests, own_limits_hold_after_every_write_and_spare_what_it_wrote, 0, 2);
    tcase_add_loop_test(tests, a_lowered_limit_is_reached_in_slices_with_or_without_a_write, 0, 8);
    tcase_add_loop_test(tests, a_postponed_command_starts_again_if_its_cache_was_replaced, 0, 2);
    tcase_add_test(tests, the_version_of_definitions_grows_even_if_the_clock_steps_back);
}
