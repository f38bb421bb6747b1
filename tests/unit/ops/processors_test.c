#include "tests/unit/ops/leader.h"

static const char *put_source(struct leader *leader, const char *source) {
    return run_words(leader,
                     WORDS(SLICE("ZC.PROCESSOR"), SLICE("PUT"), SLICE("p"), slice_of(source)));
}

/* Stores the processor `p`, a function of `entry`, `a` and `b`. */
static void put_body(struct leader *leader, const char *body) {
    char source[512];
    snprintf(source, sizeof source, "return function(entry, a, b) %s end", body);
    ck_assert_str_eq(put_source(leader, source), "+OK\r\n");
}

/* Runs the body on the key `k`, and returns its JSON or its error. */
static const char *process(struct leader *leader, const char *body) {
    put_body(leader, body);
    char *reply = (char *)run(leader, "ZC.PROCESS p KEY k 5 five");
    reply[strlen(reply) - 2] = '\0';
    return reply[0] == '$' ? strchr(reply, '\n') + 1 : reply;
}

#define EXPECT_RESULT(leader, body, json) ck_assert_str_eq(process(leader, body), json)

static void assert_part(const char *whole, const char *part) {
    ck_assert_msg(strstr(whole, part), "no %s in %s", part, whole);
}

START_TEST(processors_are_stored_listed_and_dropped_and_a_faulty_one_replaces_nothing) {
    struct leader *leader = leader_open_unbounded();
    struct dataset *follower = follower_of(leader);
    EXPECT_RESULT(leader, "return {entry.cache, entry.key, a, b}",
                  "[\"default\",\"k\",\"5\",\"five\"]");
    assert_part(put_source(leader, "\nreturn function( end"), "-ERR p:2: ");
    assert_part(put_source(leader, "return 1"), "must return a function");
    assert_part(put_source(leader, "while true do end"), "time budget");
    EXPECT_PART(leader, "ZC.PROCESSOR PUT \t x", "cannot name a processor");
    EXPECT_PART(leader, "ZC.PROCESSOR PUT p", "wrong number of arguments");
    EXPECT_PART(leader, "ZC.PROCESSOR GET p", "entry.cache");
    EXPECT(leader, "ZC.PROCESSOR LIST", "*1\r\n$1\r\np");
    ship_effects(leader, follower);
    assert_same_data(leader->context.dataset, follower);

    EXPECT(leader, "ZC.PROCESSOR DROP p", ":1");
    EXPECT(leader, "ZC.PROCESSOR DROP p", ":0");
    EXPECT(leader, "ZC.PROCESSOR GET p", "$-1");
    EXPECT_PART(leader, "ZC.PROCESS p KEY k", "no processor is named 'p'");
    ship_effects(leader, follower);
    assert_same_data(leader->context.dataset, follower);
    dataset_close(follower);
    leader_close(leader);
}
END_TEST

START_TEST(an_entry_is_read_written_and_deleted_as_bytes) {
    struct leader *leader = leader_open_unbounded();
    EXPECT_RESULT(leader, "return entry:get()", "null");
    EXPECT_RESULT(leader, "return {entry:exists(), entry:delete()}", "[false,false]");
    EXPECT_RESULT(leader, "entry:set('a\\0\\255') return #entry:get()", "3");
    assert_part(process(leader, "return entry:json()"), "'k': the value is not JSON");
    assert_part(process(leader, "return entry.get()"), "with a colon");
    assert_part(process(leader, "entry:set({})"), "set_json");
    EXPECT_RESULT(leader, "return {entry:exists(), entry:delete(), entry:exists()}",
                  "[true,true,false]");
    leader_close(leader);
}
END_TEST

START_TEST(a_number_is_written_with_all_its_digits_and_no_needless_point) {
    struct leader *leader = leader_open_unbounded();
    EXPECT_RESULT(leader, "entry:set(1234567890123.45) return entry:get()", "\"1234567890123.45\"");
    EXPECT_RESULT(leader, "entry:set(10 / 2) return entry:get()", "\"5\"");
    EXPECT_RESULT(leader, "return entry:related('0', 2 ^ 53).key", "\"9007199254740992\"");
    leader_close(leader);
}
END_TEST

START_TEST(a_document_keeps_what_the_processor_does_not_touch) {
    struct leader *leader = leader_open_unbounded();
    const char *kept[] = {"\"id\":9007199254740993",
                          "\"low\":-9223372036854775808",
                          "\"price\":19.99",
                          "\"third\":0.30000000000000004",
                          "\"list\":[]",
                          "\"map\":{}",
                          "\"none\":null",
                          "\"gaps\":[null,1,null]"};
    run(leader, "SET k {%s,%s,%s,%s,%s,%s,%s,%s,\"n\":9007199254740992}", kept[0], kept[1], kept[2],
        kept[3], kept[4], kept[5], kept[6], kept[7]);
    EXPECT_RESULT(leader, "local d = entry:json() d.n = d.n + a entry:set_json(d) return d.n",
                  "9007199254740997");
    for (size_t i = 0; i < COUNT_OF(kept); i++) EXPECT_PART(leader, "GET k", kept[i]);
    leader_close(leader);
}
END_TEST

START_TEST(a_number_keeps_its_spelling_until_it_is_changed) {
    struct leader *leader = leader_open_unbounded();
    EXPECT(leader,
           "SET k [\"\\\"1.5\\\\\",true,1.0,1,{\"id\":18446744073709551615},[18446744073709551614,"
           "1E2],0.12345678901234567890123,2.50,9007199254740992.0,1.10]",
           "+OK");
    EXPECT_RESULT(leader,
                  "local d = entry:json() d[8] = d[8] + 1 d[9] = 9007199254740993 d[11] = 1.1 "
                  "entry:set_json(d)",
                  "null");
    EXPECT_PART(leader, "GET k",
                "[\"\\\"1.5\\\\\",true,1.0,1,{\"id\":18446744073709551615},[18446744073709551614,"
                "1E2],0.12345678901234567890123,3.5,9007199254740993,1.10,1.1]");
    EXPECT(leader, "SET k 1.50\"\\", "+OK");
    EXPECT_RESULT(leader, "entry:set_json(1.5) return entry:get()", "\"1.5\"");
    leader_close(leader);
}
END_TEST

START_TEST(a_new_entry_gets_its_caches_ttl_and_an_old_one_keeps_its_own) {
    struct leader *leader =
        leader_open(UINT64_MAX, (struct cache_settings){.default_ttl_ms = 60000});
    EXPECT(leader, "ZC.CACHE CREATE ruled TTL-RULE value*2", ":1");
    EXPECT_RESULT(leader, "entry:set(1) return entry:ttl()", "60");
    leader_wait(leader, 1500);
    EXPECT_RESULT(leader, "entry:set(2) return entry:ttl()", "58.5");
    EXPECT_RESULT(leader, "entry:set(3, 7) return entry:ttl()", "7");
    EXPECT_RESULT(leader, "entry:set(4, math.huge) return entry:ttl()", "null");
    EXPECT_RESULT(leader, "entry:set_ttl(0.25) return entry:ttl()", "0.25");
    EXPECT_RESULT(leader, "entry:set_ttl(nil) return entry:ttl()", "null");
    assert_part(process(leader, "entry:set_ttl(0/0)"), "number of seconds");
    EXPECT_RESULT(leader, "entry:set_ttl(0) return entry:exists()", "false");
    EXPECT_RESULT(leader, "local e = entry:related('ruled', 'r') e:set(21) return e:ttl()", "42");
    leader_close(leader);
}
END_TEST

START_TEST(a_failure_at_any_key_leaves_no_trace_in_any_cache) {
    const char *failures[][2] = {
        {"error('no')", "p:1: no (at key 'k', after 1 others)"},
        {"while true do end", "time budget"},
        {"while true do pcall(entry.get, entry) end", "time budget"},
        {"entry:related('nowhere', 1):get()", "no cache is named 'nowhere'"},
        {"return function() end", "nothing was changed"},
        {"for i = 1, 3 do entry:related('other', i):set(i) end", "-OOM"}};
    struct leader *leader = leader_open_unbounded();
    struct dataset *follower = follower_of(leader);
    EXPECT(leader, "ZC.CACHE CREATE other MAX-ENTRIES 2", ":1");
    EXPECT(leader, "MSET j 1 k 2", "+OK");
    char body[256];
    snprintf(body, sizeof body,
             "entry:set('x', 5) entry:related('other', 'o'):set(1) if entry.key == 'k' then %s end",
             failures[_i][0]);
    put_body(leader, body);
    ship_effects(leader, follower);

    EXPECT_PART(leader, "ZC.PROCESS p KEYS 2 j k", failures[_i][1]);
    ck_assert_uint_eq(columns_size(&leader->effects), 0);
    assert_same_data(leader->context.dataset, follower);
    dataset_close(follower);
    leader_close(leader);
}
END_TEST

START_TEST(keys_run_in_order_and_a_call_leaves_nothing_for_the_next) {
    struct leader *leader = leader_open_unbounded();
    put_source(leader, "local n = 0 return function(entry, step) n = n + step return n end");
    for (int i = 0; i < 2; i++)
        EXPECT(leader, "ZC.PROCESS p KEYS 2 b a 3",
               "*2\r\n*2\r\n$1\r\nb\r\n$1\r\n3\r\n*2\r\n$1\r\na\r\n$1\r\n6");
    EXPECT(leader, "ZC.PROCESS p KEYS 0", "*0");
    EXPECT_PART(leader, "ZC.PROCESS p KEYS 2 a", "number of keys");
    EXPECT_PART(leader, "ZC.PROCESS p ALL a", "KEY key, KEYS");
    leader_close(leader);
}
END_TEST

START_TEST(a_condition_is_searched_in_slices_and_checked_again_at_the_end) {
    struct leader *leader = leader_open_unbounded();
    for (int i = 0; i < 30000; i++) run(leader, "SET k%d {\"n\":%d}", i, i);
    put_body(leader, "entry:delete()");
    EXPECT_PART(leader, "ZC.PROCESS p WHERE n<", "at position");

    struct request request =
        request_of(WORDS(SLICE("ZC.PROCESS"), SLICE("p"), SLICE("WHERE"), SLICE("n < 200")));
    struct task *task = NULL;
    ck_assert_uint_eq(leader_turn(leader, &request, 1, &task), 0);
    ops_abandon(leader->context.dataset, &task);
    ck_assert_uint_eq(leader_turn(leader, &request, 1, &task), 0);
    EXPECT(leader, "DBSIZE", ":30000");
    for (int i = 0; i < 150; i++) run(leader, i < 100 ? "SET k%d {\"n\":500}" : "DEL k%d", i);
    while (leader_turn(leader, &request, 1, &task) == 0) continue;
    ck_assert(slice_starts_with(buffer_slice(&leader->reply.columns.bytes), SLICE("*50\r\n")));
    EXPECT(leader, "DBSIZE", ":29900");
    leader_close(leader);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests,
                   processors_are_stored_listed_and_dropped_and_a_faulty_one_replaces_nothing);
    tcase_add_test(tests, an_entry_is_read_written_and_deleted_as_bytes);
    tcase_add_test(tests, a_number_is_written_with_all_its_digits_and_no_needless_point);
    tcase_add_test(tests, a_document_keeps_what_the_processor_does_not_touch);
    tcase_add_test(tests, a_number_keeps_its_spelling_until_it_is_changed);
    tcase_add_test(tests, a_new_entry_gets_its_caches_ttl_and_an_old_one_keeps_its_own);
    tcase_add_loop_test(tests, a_failure_at_any_key_leaves_no_trace_in_any_cache, 0, 6);
    tcase_add_test(tests, keys_run_in_order_and_a_call_leaves_nothing_for_the_next);
    tcase_add_test(tests, a_condition_is_searched_in_slices_and_checked_again_at_the_end);
}
