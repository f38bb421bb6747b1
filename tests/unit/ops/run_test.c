/* Batches, scans and expiry: the work that comes in slices. */
#include "proto/base/bounds.h"
#include "tests/unit/ops/leader.h"

enum { MANY = 30000 };

static void append_reply(struct buffer *replies, const struct leader *leader) {
    buffer_append(replies, buffer_slice(&leader->reply.columns.bytes));
}

START_TEST(a_batch_answers_as_its_commands_do_one_by_one) {
    enum { REQUESTS = 600, MAX_WORDS = 160 };
    const char *names[] = {"GET", "SET", "MGET", "MSET", "DEL", "INCR", "DBSIZE", "NOPE", "EXISTS"};
    struct slice long_word = filler(MAX_KEY_BYTES + 1);
    static struct slice words[REQUESTS][MAX_WORDS];
    struct request requests[REQUESTS];
    uint64_t random = _i;
    for (int i = 0; i < REQUESTS; i++) {
        size_t count = 1 + random_below(&random, random_below(&random, 8) ? 3 : MAX_WORDS);
        words[i][0] = slice_of(names[random_below(&random, COUNT_OF(names))]);
        for (size_t k = 1; k < count; k++) {
            struct slice digits = {&"31415926535"[random_below(&random, 10)], 1 + k % 2};
            words[i][k] = random_below(&random, 300) ? digits : long_word;
        }
        requests[i] = request_of(words[i], count);
    }

    struct leader *batched = leader_open_unbounded(), *single = leader_open_unbounded();
    struct buffer batched_replies = {0}, single_replies = {0};
    struct task *task = NULL;
    for (size_t done = 0; done < REQUESTS; append_reply(&batched_replies, batched))
        done += leader_turn(batched, requests + done, REQUESTS - done, &task);
    for (size_t i = 0; i < REQUESTS; i++, append_reply(&single_replies, single))
        run_words(single, requests[i].args, requests[i].arg_count);

    ck_assert(slice_equals(buffer_slice(&batched_replies), buffer_slice(&single_replies)));
    assert_same_data(single->context.dataset, batched->context.dataset);
    buffer_free(&batched_replies);
    buffer_free(&single_replies);
    free((void *)long_word.bytes);
    leader_close(batched);
    leader_close(single);
}
END_TEST

START_TEST(a_batch_stops_at_a_large_reply_or_after_much_work) {
    struct leader *leader = leader_open_unbounded();
    struct slice value = filler(400 * KIB);
    struct request set = request_of(WORDS(SLICE("SET"), SLICE("k"), value));
    struct request get = request_of(WORDS(SLICE("GET"), SLICE("k")));
    struct request requests[100];
    struct task *task = NULL;

    for (size_t i = 0; i < COUNT_OF(requests); i++) requests[i] = set;
    size_t answered = leader_turn(leader, requests, COUNT_OF(requests), &task);
    ck_assert_uint_lt(answered, 20);
    ck_assert_int_eq(integer_in(run(leader, "OBJECT FREQ k")), answered);

    for (size_t i = 0; i < COUNT_OF(requests); i++) requests[i] = get;
    ck_assert_uint_eq(leader_turn(leader, requests, COUNT_OF(requests), &task), 3);
    free((void *)value.bytes);
    leader_close(leader);
}
END_TEST

START_TEST(a_long_command_waits_until_it_is_first) {
    struct leader *leader = leader_open_unbounded();
    fill(leader, "k", MANY, "");
    struct request increment = request_of(WORDS(SLICE("INCR"), SLICE("n")));
    struct request requests[] = {increment, request_of(WORDS(SLICE("KEYS"), SLICE("n"))),
                                 increment};
    struct task *task = NULL;
    ck_assert_uint_eq(leader_turn(leader, requests, 3, &task), 1);
    ck_assert_ptr_null(task);
    ck_assert_uint_eq(leader_turn(leader, requests + 1, 2, &task), 0);
    ops_abandon(leader->context.dataset, &task);
    EXPECT(leader, "GET n", "$1\r\n1");
    leader_close(leader);
}
END_TEST

/* Counts the reply's keys that are spelled k0, k1 and so on. */
static void tally(const char *reply, size_t length, unsigned char *seen) {
    for (size_t i = 0; i < length; i++)
        if (reply[i] == 'k') seen[strtol(reply + i + 1, NULL, 10)]++;
}

static void assert_each_seen_once(const unsigned char *seen) {
    for (int i = 0; i < MANY; i++) REQUIRE(seen[i] == 1, "k%d was listed %d times", i, seen[i]);
}

START_TEST(keys_lists_each_match_once_over_several_turns) {
    struct leader *leader = leader_open_unbounded();
    fill(leader, "k", MANY, "");
    fill(leader, "other", 100, "");
    const char *reply = run(leader, "KEYS k*");
    ck_assert_mem_eq(reply, "*30000\r\n", 8);
    ck_assert_uint_gt(leader->turns, 2);
    unsigned char seen[MANY] = {0};
    tally(reply, strlen(reply), seen);
    assert_each_seen_once(seen);
    leader_close(leader);
}
END_TEST

START_TEST(a_scan_lists_each_key_once_while_the_cache_grows) {
    const char *formats[] = {"SCAN %llu MATCH k[0-9]* COUNT 500 TYPE string", "ZC.SCAN %llu k 500",
                             "SCAN %llu COUNT 9223372036854775807"};
    struct leader *leader = leader_open_unbounded();
    fill(leader, "k", MANY, "");
    unsigned char seen[MANY] = {0};
    unsigned long long cursor = 0;
    int pages = 0;
    do {
        const char *reply = run(leader, formats[_i], cursor);
        cursor = strtoull(strchr(reply + strlen("*2\r\n"), '\n'), NULL, 10);
        tally(reply, strlen(reply), seen);
        ck_assert(_i == 2 || !strchr(reply, 'n'));
        char prefix[16];
        snprintf(prefix, sizeof prefix, "n%d:", pages++);
        fill(leader, prefix, 300, "");
    } while (cursor);
    ck_assert_int_gt(pages, 2);
    assert_each_seen_once(seen);
    leader_close(leader);
}
END_TEST

START_TEST(a_prefix_is_literal_and_no_entry_has_another_type) {
    struct leader *leader = leader_open_unbounded();
    EXPECT(leader, "MSET a* 1 ab 2", "+OK");
    EXPECT(leader, "ZC.SCAN 0 a* 1000", "*2\r\n$1\r\n0\r\n*1\r\n$2\r\na*");
    EXPECT(leader, "SCAN 0 TYPE hash COUNT 1000", "*2\r\n$1\r\n0\r\n*0");
    leader_close(leader);
}
END_TEST

START_TEST(due_entries_are_freed_unread_in_every_cache) {
    struct leader *leader = leader_open_unbounded();
    struct dataset *follower = follower_of(leader);
    fill(leader, "late", MANY, " PX 11");
    fill(leader, "due", MANY, " PX 10");
    leader->cache = SLICE("3");
    fill(leader, "due", 10, " PX 10");

    leader->context.now_wall_ms += 10;
    int turns = 1;
    while (ops_reclaim(&leader->context)) turns++;
    ck_assert_int_gt(turns, 2);
    ck_assert_uint_eq(leader_stats(leader).entries, MANY);
    ck_assert_uint_eq(leader_stats(leader).expiries, MANY + 10);
    ship_effects(leader, follower);
    assert_same_data(leader->context.dataset, follower);
    dataset_close(follower);
    leader_close(leader);
}
END_TEST

START_TEST(an_entry_reported_gone_is_deleted_on_followers_too) {
    const char *commands[] = {"GET k",  "MGET k",     "EXISTS k",      "TTL k",
                              "TYPE k", "STRLEN k",   "DEL k",         "KEYS *",
                              "SCAN 0", "SET k v XX", "OBJECT FREQ k", "MEMORY USAGE k"};
    struct leader *leader = leader_open_unbounded();
    struct dataset *follower = follower_of(leader);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        EXPECT(leader, "SET k v PX 5", "+OK");
        leader->context.now_wall_ms += 5;
        run(leader, "%s", commands[i]);
        ship_effects(leader, follower);
        ck_assert_msg(dataset_stats(follower).entries == 0, "%s left the entry", commands[i]);
    }
    dataset_close(follower);
    leader_close(leader);
}
END_TEST

START_TEST(only_reads_count_as_hits_and_misses) {
    struct leader *leader = leader_open_unbounded();
    EXPECT(leader, "SET k 1", "+OK");
    EXPECT(leader, "INCR k", ":2");
    run(leader, "MGET k k none");
    EXPECT(leader, "SET k 3 GET", "$1\r\n2");
    ck_assert_uint_eq(leader_stats(leader).hits, 3);
    ck_assert_uint_eq(leader_stats(leader).misses, 1);
    ck_assert_int_eq(integer_in(run(leader, "MEMORY USAGE k")), leader_stats(leader).used_bytes);
    leader_close(leader);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_batch_answers_as_its_commands_do_one_by_one, 0, 4);
    tcase_add_test(tests, a_batch_stops_at_a_large_reply_or_after_much_work);
    tcase_add_test(tests, a_long_command_waits_until_it_is_first);
    tcase_add_test(tests, keys_lists_each_match_once_over_several_turns);
    tcase_add_loop_test(tests, a_scan_lists_each_key_once_while_the_cache_grows, 0, 3);
    tcase_add_test(tests, a_prefix_is_literal_and_no_entry_has_another_type);
    tcase_add_test(tests, due_entries_are_freed_unread_in_every_cache);
    tcase_add_test(tests, an_entry_reported_gone_is_deleted_on_followers_too);
    tcase_add_test(tests, only_reads_count_as_hits_and_misses);
}
