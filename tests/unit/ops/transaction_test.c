#include "proto/client.pb-c.h"
#include "server/data/snapshot.h"
#include "server/ops/scripting/stored_programs.h"
#include "server/ops/transactions/transaction.h"
#include "tests/unit/ops/leader.h"

/* A handler's view of the leader, with a transaction that is begun. */
struct rig {
    struct leader *leader;
    struct execution run;
    struct transaction transaction;
    char error[200];
};

static void attach(struct rig *rig, struct leader *leader) {
    const struct op_context *context = &leader->context;
    rig->leader = leader;
    rig->run =
        (struct execution){.turn = {.dataset = context->dataset,
                                    .effects = context->effects,
                                    .memory_limit = MIN(context->memory_limit, POOL_MAX_BYTES),
                                    .now_wall_ms = context->now_wall_ms},
                           .keyspace = keyspace_by_id(context->dataset, DEFAULT_KEYSPACE),
                           .reply = &leader->reply};
}

static void begin(struct rig *rig, struct leader *leader) {
    attach(rig, leader);
    transaction_begin(&rig->transaction, &rig->run);
}

/* Returns the error, or "". */
static const char *perform_words(struct rig *rig, const char *cache, const struct slice *words,
                                 size_t count) {
    struct keyspace *keyspace = transaction_open(&rig->transaction, slice_of(cache));
    struct columns_reader result = transaction_run(&rig->transaction, keyspace, words, count);
    if (result.numbers[0] != WIRE__KIND__ERROR) return "";
    snprintf(rig->error, sizeof rig->error, "%.*s", (int)result.bytes.length, result.bytes.bytes);
    return rig->error;
}

PRINTF_LIKE(3, 4)
static const char *perform(struct rig *rig, const char *cache, const char *format, ...) {
    char line[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    struct slice words[8] = {0};
    size_t count = 0;
    for (char *rest = line; rest;) words[count++] = slice_of(strsep(&rest, " "));
    return perform_words(rig, cache, words, count);
}

static void perform_at_random(struct rig *rig, uint64_t *random) {
    static const char *const commands[][2] = {
        {"SET", " short"},  {"SET", " a-value-that-needs-a-larger-slot-than-the-short-one PX 9"},
        {"SET", " 5 NX"},   {"INCR", ""},
        {"DEL", " k1 k2"},  {"PEXPIRE", " 5"},
        {"PEXPIRE", " -1"}, {"PERSIST", ""},
        {"GET", ""},        {"MSET", " 1 k3 2"},
        {"GETDEL", ""},     {"GETEX", " PX 20"}};
    const char *caches[] = {"0", "few", "aging", "7"};
    const char *const *command = commands[random_below(random, COUNT_OF(commands))];
    perform(rig, caches[random_below(random, COUNT_OF(caches))], "%s k%d%s", command[0],
            (int)random_below(random, 30), command[1]);
}

START_TEST(the_log_tells_exactly_what_stays_of_random_commits_and_rollbacks) {
    uint64_t random = 5;
    struct leader *leader = leader_open(4000, (struct cache_settings){0});
    struct dataset *dataset = leader->context.dataset, *follower = follower_of(leader);
    EXPECT(leader, "ZC.CACHE CREATE few MAX-ENTRIES 4", ":1");
    EXPECT(leader, "ZC.CACHE CREATE aging POLICY generational", ":1");
    for (int round = 0; round < 1500; round++) {
        uint64_t evictions = leader_stats(leader).evictions;
        struct rig rig;
        begin(&rig, leader);
        for (uint64_t left = random_below(&random, 24); left > 0; left--)
            perform_at_random(&rig, &random);
        bool commits = random_below(&random, 2);
        if (!commits) transaction_roll_back(&rig.transaction);
        if (!commits || transaction_commit(&rig.transaction))
            REQUIRE(leader_stats(leader).evictions == evictions, "a rollback evicted");

        ship_effects(leader, follower);
        assert_same_data(dataset, follower);
        REQUIRE(leader_stats(leader).used_bytes <= 4000 &&
                    cache_count(keyspace_by_name(dataset, SLICE("few"))->cache) <= 4,
                "over a limit");
        leader->context.now_wall_ms++;
    }
    ck_assert(leader_stats(leader).evictions > 0 && leader_stats(leader).expiries > 0);
    dataset_close(follower);
    leader_close(leader);
}
END_TEST

START_TEST(reads_and_rollbacks_log_nothing_but_the_expiries_that_they_meet) {
    struct leader *leader = leader_open_unbounded();
    struct dataset *follower = follower_of(leader);
    EXPECT(leader, "SET kept 1 PX 500", "+OK");
    EXPECT(leader, "SET due 1 PX 1", "+OK");
    ship_effects(leader, follower);
    leader->context.now_wall_ms++;

    struct rig rig;
    begin(&rig, leader);
    perform(&rig, "0", "GET kept");
    ck_assert_ptr_null(transaction_commit(&rig.transaction));
    begin(&rig, leader);
    perform(&rig, "0", "MSET kept 2 new 3");
    transaction_roll_back(&rig.transaction);
    ck_assert_uint_eq(columns_size(&leader->effects), 0);
    EXPECT(leader, "PTTL kept", ":499");

    begin(&rig, leader);
    perform(&rig, "0", "SET due 2");
    transaction_roll_back(&rig.transaction);
    ship_effects(leader, follower);
    ck_assert_uint_eq(dataset_stats(follower).entries, 1);
    assert_same_data(leader->context.dataset, follower);
    dataset_close(follower);
    leader_close(leader);
}
END_TEST

START_TEST(a_commit_evicts_others_and_is_refused_if_its_own_entries_cannot_fit) {
    struct leader *leader = leader_open(UINT64_MAX, (struct cache_settings){.max_entries = 3});
    fill(leader, "old", 3, "");
    struct rig rig;
    begin(&rig, leader);
    for (int i = 0; i < 4; i++) perform(&rig, "0", "SET new%d v", i);
    ck_assert(strstr(transaction_commit(&rig.transaction), "OOM the transaction writes more"));
    EXPECT(leader, "EXISTS old0 old1 old2", ":3");

    begin(&rig, leader);
    for (int i = 0; i < 10; i++) perform(&rig, "0", "SET new%d v", i % 2);
    for (int i = 0; i < 3; i++) perform(&rig, "0", "GET old%d", i);
    ck_assert_ptr_null(transaction_commit(&rig.transaction));
    EXPECT(leader, "EXISTS new0 new1 old2", ":3");
    EXPECT(leader, "DBSIZE", ":3");
    leader_close(leader);
}
END_TEST

START_TEST(what_cannot_be_undone_or_is_too_large_is_refused) {
    struct leader *leader = leader_open_unbounded();
    fill(leader, "k", 20000, "");
    struct rig rig;
    begin(&rig, leader);
    const char *barred[] = {"FLUSHALL", "ZC.CACHE DROP a", "ZC.PROCESS p KEY k"};
    for (size_t i = 0; i < COUNT_OF(barred); i++)
        ck_assert(strstr(perform(&rig, "0", "%s", barred[i]), "cannot be part of a transaction"));
    ck_assert(strstr(perform(&rig, "0", "KEYS *"), "use SCAN"));
    ck_assert(strstr(perform(&rig, "0", "NOSUCH"), "unknown command"));
    ck_assert_str_eq(perform(&rig, "0", "SCAN 0"), "");

    struct slice value = filler(25 * MIB);
    ck_assert_str_eq(perform_words(&rig, "0", WORDS(SLICE("SET"), SLICE("k1"), value)), "");
    ck_assert(strstr(perform_words(&rig, "0", WORDS(SLICE("SET"), SLICE("k1"), value)), "64 MiB"));
    ck_assert(strstr(transaction_commit(&rig.transaction), "64 MiB"));
    EXPECT(leader, "GET k1", "$1\r\nv");
    free((char *)value.bytes);
    leader_close(leader);
}
END_TEST

static void count_visit(void *count, const struct entry *entry) {
    *(size_t *)count += slice_equals(entry_key(entry), SLICE("k50"));
}

START_TEST(a_save_under_way_still_meets_an_entry_whose_delete_was_undone) {
    struct leader *leader = leader_open_unbounded();
    fill(leader, "k", 100, "");
    struct rig rig;
    begin(&rig, leader);
    struct cache *cache = rig.run.keyspace->cache;
    size_t visits = 0;
    cache_start_walk(cache, 0);
    cache_walk(cache, 10, count_visit, &visits);
    perform(&rig, "0", "DEL k50");
    transaction_roll_back(&rig.transaction);
    while (cache_walk(cache, 10, count_visit, &visits)) continue;
    ck_assert_uint_eq(visits, 1);
    leader_close(leader);
}
END_TEST

static void assert_holds_the_newest_scripts(const struct dataset *dataset) {
    const struct programs *scripts = &dataset->programs[PROGRAM_SCRIPT];
    ck_assert_uint_eq(scripts->count, MAX_PROGRAMS);
    ck_assert_ptr_null(programs_find(scripts, SLICE("9")));
    ck_assert_ptr_eq(&programs_find(scripts, SLICE("10"))->in_order, scripts->oldest_first.next);
}

START_TEST(the_oldest_scripts_give_way_on_every_copy_and_processors_never_do) {
    struct leader *leader = leader_open_unbounded();
    struct dataset *follower = follower_of(leader), *joiner = dataset_open();
    struct rig rig;
    attach(&rig, leader);
    for (int i = 0; i < MAX_PROGRAMS + 10; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", i);
        REQUIRE(store_program(&rig.run, PROGRAM_SCRIPT, slice_of(name), SLICE("s")), "refused");
        bool stored = store_program(&rig.run, PROGRAM_PROCESSOR, slice_of(name), SLICE("p"));
        REQUIRE(stored == (i < MAX_PROGRAMS), "the bound is wrong at %d", i);
    }
    ship_effects(leader, follower);
    struct snapshot_cursor cursor = {0};
    while (snapshot_next(follower, &cursor, &leader->effects)) continue;
    ship_effects(leader, joiner);
    assert_holds_the_newest_scripts(leader->context.dataset);
    assert_holds_the_newest_scripts(joiner);
    assert_same_definitions(leader->context.dataset, joiner);

    drop_all_scripts(&rig.run.turn);
    ship_effects(leader, joiner);
    ck_assert_uint_eq(joiner->programs[PROGRAM_SCRIPT].count, 0);
    ck_assert_uint_eq(joiner->programs[PROGRAM_PROCESSOR].count, MAX_PROGRAMS);
    dataset_close(joiner);
    dataset_close(follower);
    leader_close(leader);
}
END_TEST

static uint64_t hurried_clock_us(void) {
    static uint64_t now_us;
    return now_us += 1000;
}

START_TEST(a_rollback_counts_as_time_spent_on_scripts) {
    struct rig rig;
    uint64_t spent_us = 0;
    attach(&rig, leader_open_unbounded());
    rig.run.turn.clock_us = hurried_clock_us;
    rig.run.turn.script_spent_us = &spent_us;
    transaction_begin(&rig.transaction, &rig.run);
    ck_assert_str_eq(perform_words(&rig, "0", WORDS(SLICE("set"), SLICE("k"), SLICE("v"))), "");
    transaction_roll_back(&rig.transaction);
    ck_assert_uint_eq(spent_us, 1000);
    leader_close(rig.leader);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_rollback_counts_as_time_spent_on_scripts);
    tcase_add_test(tests, the_log_tells_exactly_what_stays_of_random_commits_and_rollbacks);
    tcase_add_test(tests, reads_and_rollbacks_log_nothing_but_the_expiries_that_they_meet);
    tcase_add_test(tests, a_commit_evicts_others_and_is_refused_if_its_own_entries_cannot_fit);
    tcase_add_test(tests, what_cannot_be_undone_or_is_too_large_is_refused);
    tcase_add_test(tests, a_save_under_way_still_meets_an_entry_whose_delete_was_undone);
    tcase_add_test(tests, the_oldest_scripts_give_way_on_every_copy_and_processors_never_do);
}
