#include "server/cluster/node.h"
#include "server/front/connection.h"
#include "tests/unit/front/two_clients.h"

#define OK "+OK\r\n"
#define QUEUED "+QUEUED\r\n"
#define DOOMED "-EXECABORT Transaction discarded because of previous errors.\r\n"
#define TRY "MULTI\r\nPING\r\nEXEC\r\n"
#define RAN OK QUEUED "*1\r\n+PONG\r\n"
#define ABORTED OK QUEUED "*-1\r\n"

static void send_often(struct client *sender, const char *commands, size_t count) {
    struct buffer all = repeated(slice_of(commands), count);
    ck_assert_uint_eq(client_send(sender, buffer_slice(&all)), all.length);
    buffer_free(&all);
}

static void send_set(struct client *sender, const char *key, size_t length) {
    struct buffer command = {0};
    buffer_printf(&command, "*3\r\n$3\r\nSET\r\n$%zu\r\n%s\r\n$%zu\r\n", strlen(key), key, length);
    memset(buffer_extend(&command, length), 'v', length);
    buffer_append(&command, SLICE("\r\n"));
    client_send(sender, buffer_slice(&command));
    buffer_free(&command);
}

static void fill(size_t count) {
    struct buffer commands = {0};
    for (size_t i = 0; i < count; i++) buffer_printf(&commands, "SET key:%zu 1\r\n", i);
    client_send(&other, buffer_slice(&commands));
    heard(&other);
    buffer_free(&commands);
}

static void assert_ends_with(const char *text, const char *end) {
    ck_assert_uint_ge(strlen(text), strlen(end));
    ck_assert_str_eq(text + strlen(text) - strlen(end), end);
}

static const char *const dialogues[][2] = {
    {"MULTI\r\nSET k 1\r\nINCR k\r\nGET k\r\nEXEC\r\nMULTI\r\nEXEC\r\nGET k\r\n",
     OK QUEUED QUEUED QUEUED "*3\r\n" OK ":2\r\n$1\r\n2\r\n" OK "*0\r\n$1\r\n2\r\n"},
    {"MULTI\r\nSET k a\r\nINCR k\r\nSET j b\r\nEXEC\r\nDBSIZE\r\n", OK QUEUED QUEUED QUEUED
     "*3\r\n" OK "-ERR value is not an integer or out of range\r\n" OK ":2\r\n"},
    {"MULTI\r\nSET k 1\r\nDISCARD\r\nDBSIZE\r\nEXEC\r\nDISCARD\r\n",
     OK QUEUED OK ":0\r\n-ERR EXEC without MULTI\r\n-ERR DISCARD without MULTI\r\n"},
    {"MULTI\r\nSET k 1\r\nRESET\r\nDBSIZE\r\n", OK QUEUED "+RESET\r\n:0\r\n"},
    {"MULTI\r\nSET k 1\r\nGET\r\nSET j 1\r\nEXEC\r\nDBSIZE\r\n",
     OK QUEUED "-ERR wrong number of arguments for 'get' command\r\n" QUEUED DOOMED ":0\r\n"},
    {"MULTI\r\nSET k 1\r\nnope\r\nEXEC\r\nDBSIZE\r\n",
     OK QUEUED "-ERR unknown command 'nope', with args beginning with: \r\n" DOOMED ":0\r\n"},
    {"MULTI\r\nMULTI\r\nEXEC\r\n",
     OK "-ERR Command 'multi' not allowed inside a transaction\r\n" DOOMED},
    {"MULTI\r\nWATCH k\r\nEXEC\r\n",
     OK "-ERR Command 'watch' not allowed inside a transaction\r\n" DOOMED},
    {"MULTI\r\nZC.FETCH k\r\nEXEC\r\n",
     OK "-ERR Command 'zc.fetch' not allowed inside a transaction\r\n" DOOMED},
    {"MULTI\r\nSET k 1\r\nEXEC now\r\nDBSIZE\r\n",
     OK QUEUED "-EXECABORT Transaction discarded because of: wrong number of arguments for 'exec' "
               "command\r\n:0\r\n"},
    {"zc.queued 0 0\r\n",
     "-ERR unknown command 'zc.queued', with args beginning with: '0' '0' \r\n"},
    {"MULTI\r\nSET k \"*\\n\"\r\nPING\r\nMGET k j\r\nECHO e\r\nSCAN 0\r\nUNWATCH\r\nEXEC\r\n",
     OK QUEUED QUEUED QUEUED QUEUED QUEUED QUEUED "*6\r\n" OK
                                                  "+PONG\r\n*2\r\n$2\r\n*\n\r\n$-1\r\n$1\r\ne\r\n"
                                                  "*2\r\n$1\r\n0\r\n*1\r\n$1\r\nk\r\n" OK},
    {"MULTI\r\nSET k 0\r\nSELECT 1\r\nSELECT 16\r\nSET k 1\r\nEXEC\r\nGET k\r\nSELECT 0\r\nGET "
     "k\r\n",
     OK QUEUED QUEUED QUEUED QUEUED "*4\r\n" OK OK "-ERR DB index is out of range\r\n" OK
                                    "$1\r\n1\r\n" OK "$1\r\n0\r\n"},
    {"MULTI\r\nSET k 1\r\nFLUSHALL\r\nEVAL \"return redis.call('incr','k')\" 0\r\nEXEC\r\n",
     OK QUEUED QUEUED QUEUED "*3\r\n" OK OK ":1\r\n"},
    {"MULTI\r\nHSET h a 1 b 2\r\nHINCRBY h a 4\r\nGET h\r\nHMGET h a b\r\nPING\r\nEXEC\r\n",
     OK QUEUED QUEUED QUEUED QUEUED QUEUED
     "*5\r\n:2\r\n:5\r\n-WRONGTYPE Operation against a key holding the wrong kind of value\r\n"
     "*2\r\n$1\r\n5\r\n$1\r\n2\r\n+PONG\r\n"},
    {"HSET h a 1\r\nMULTI\r\nDEL h\r\nDISCARD\r\nHGET h a\r\n",
     ":1\r\n" OK QUEUED OK "$1\r\n1\r\n"},
    {"WATCH k\r\nSET k 1\r\nUNWATCH\r\n" TRY, OK OK OK RAN},
    {"WATCH k\r\nSET k 1\r\nUNWATCH\r\nWATCH j\r\n" TRY, OK OK OK OK RAN},
    {"WATCH k\r\nSET k 1\r\nWATCH k j\r\n" TRY TRY, OK OK OK ABORTED RAN},
    {"WATCH k\r\nSET k 1\r\nMULTI\r\nDISCARD\r\n" TRY, OK OK OK OK RAN},
    {"WATCH k\r\nSET k 1\r\nMULTI\r\nINCR k\r\nEXEC\r\nGET k\r\n", OK OK ABORTED "$1\r\n1\r\n"},
    {"WATCH k\r\nSELECT 1\r\nSET k 1\r\n" TRY, OK OK OK RAN},
};

/* A split sends a transaction through the queue, where a whole one would stay in its pipeline. */
START_TEST(replies_are_the_same_at_every_split) {
    start((struct rig_options){0});
    struct slice stream = slice_of(dialogues[_i][0]);
    for (size_t cut = 0; cut <= stream.length; cut++) {
        client_send(&client, (struct slice){stream.bytes, cut});
        client_send(&client, slice_after(stream, cut));
        ck_assert_str_eq(heard(&client), dialogues[_i][1]);
        ask(&client, "RESET\r\nFLUSHALL\r\n");
    }
}
END_TEST

static const struct {
    const char *before, *between;
    uint64_t passing_ms;
    bool aborts;
} changes[] = {
    {"SET k 1", "SET k 1", 0, true},
    {"SET k 1", "DEL k", 0, true},
    {"SET k 1", "EXPIRE k 100", 0, true},
    {"SET k 1", "FLUSHDB", 0, true},
    {"SET k 1", "FLUSHALL\r\nSET k 1", 0, true},
    {"SET k 1", "EVAL \"redis.call('incr','k')\" 0", 0, true},
    {"SET k 1", "ZC.CACHE SET default max-entries 1\r\nSET j 1", 0, true},
    {"SET k 1 PX 50", "PING", 50, true},
    {"PING", "SET k 1\r\nDEL k", 0, true},
    {"HSET k a 1 b 2", "HSET k a 2", 0, true},
    {"HSET k a 1 b 2", "HDEL k a", 0, true},
    {"SET k 1", "GET k\r\nSETNX k 2\r\nSET j 1", 0, false},
    {"SET k 1", "SELECT 1\r\nSET k 2\r\nFLUSHDB", 0, false},
    {"SET k 1 PX 50", "PING", 49, false},
    {"SET k 1 PX 1", "EXISTS k", 0, false},
    {"SET j 1", "DEL k\r\nFLUSHALL", 0, false},
};

START_TEST(only_a_change_to_the_watched_key_aborts) {
    start((struct rig_options){0});
    ask(&other, changes[_i].before);
    ck_assert_ptr_null(strchr(ask(&other, "\r\n"), '-'));
    rig.now.wall_ms += changes[_i].passing_ms == 0;
    ck_assert_str_eq(ask(&client, "WATCH a k z\r\n"), OK);
    ask(&other, changes[_i].between);
    ck_assert_ptr_null(strstr(ask(&other, "\r\n"), "-ERR"));
    rig.now.wall_ms += changes[_i].passing_ms;
    ck_assert_str_eq(ask(&client, TRY), changes[_i].aborts ? ABORTED : RAN);
    ck_assert_uint_eq(rig.partition->serving.watches.bytes, 0);
}
END_TEST

START_TEST(a_leader_that_has_missed_any_watch_aborts) {
    start((struct rig_options){0});
    ask(&client, "WATCH a\r\n");
    watches_clear(&rig.partition->serving.watches);
    ck_assert_str_eq(ask(&client, "WATCH b\r\n" TRY), OK ABORTED);
    ck_assert_str_eq(ask(&client, "WATCH b\r\n" TRY), OK RAN);
}
END_TEST

static const char *watch_long_keys(struct client *watcher, size_t count) {
    struct buffer command = {0};
    buffer_printf(&command, "*%zu\r\n$5\r\nWATCH\r\n", count + 1);
    for (size_t i = 0; i < count; i++) buffer_printf(&command, "$65536\r\n%65536zu\r\n", i);
    client_send(watcher, buffer_slice(&command));
    buffer_free(&command);
    return heard(watcher);
}

START_TEST(watches_keep_to_their_limit_and_go_with_their_connection) {
    start((struct rig_options){0});
    ck_assert_str_eq(watch_long_keys(&client, 300), OK);
    ck_assert_str_eq(watch_long_keys(&other, 300), OK);
    ck_assert_uint_le(rig.partition->serving.watches.bytes, MAX_WATCH_BYTES);
    ck_assert_str_eq(ask(&client, TRY), ABORTED);
    client_close(&other);
    rig_turn(&rig);
    ck_assert_uint_eq(rig.partition->serving.watches.bytes, 0);

    other = client_open(&rig);
    ck_assert_ptr_nonnull(strstr(watch_long_keys(&other, 512), "over the limit of 32 MiB"));
    ck_assert_str_eq(ask(&other, TRY), ABORTED);
}
END_TEST

START_TEST(whole_transactions_share_one_call) {
    start((struct rig_options){0});
    uint64_t calls = rig.partition->calls.last_tag;
    send_often(&client, "MULTI\r\nINCR a\r\nINCR b\r\nEXEC\r\n", 32);
    assert_ends_with(heard(&client), OK QUEUED QUEUED "*2\r\n:32\r\n:32\r\n");
    ck_assert_uint_eq(rig.partition->calls.last_tag - calls, 1);
}
END_TEST

START_TEST(a_long_transaction_is_charged_and_runs_in_one_call) {
    start((struct rig_options){0});
    uint64_t calls = rig.partition->calls.last_tag;
    ask(&client, "MULTI\r\n");
    send_often(&client, "INCR k\r\n", 100000);
    ck_assert_uint_ge(client.connection->share.bytes, 100000 * strlen("INCRk"));
    heard(&client);
    const char *results = ask(&client, "EXEC\r\n");
    ck_assert(slice_starts_with(slice_of(results), SLICE("*100000\r\n:1\r\n")));
    assert_ends_with(results, ":100000\r\n");
    ck_assert_uint_eq(rig.partition->calls.last_tag - calls, 1);
    ck_assert_uint_eq(client.connection->share.bytes, 0);
}
END_TEST

START_TEST(a_transaction_past_its_limit_is_refused_whole) {
    start((struct rig_options){0});
    struct buffer command = repeated(SLICE("DEL k"), 1);
    for (size_t i = 0; i < 10000; i++) buffer_printf(&command, " k");
    buffer_printf(&command, "\r\n");
    ask(&client, "MULTI\r\nSET j 1\r\n");
    send_often(&client, command.bytes, MAX_COMMAND_ARGS / 10000 + 1);
    ck_assert_ptr_nonnull(strstr(heard(&client), "-ERR a transaction may have 129 MiB"));
    ck_assert_str_eq(ask(&client, "EXEC\r\nDBSIZE\r\n"), DOOMED ":0\r\n");
    buffer_free(&command);
}
END_TEST

START_TEST(commands_that_would_take_many_turns_run_to_their_end) {
    start((struct rig_options){0});
    ck_assert_str_eq(ask(&other, "ZC.CACHE SET default max-memory 3mb\r\n"), OK);
    fill(40000);
    ask(&client, "MULTI\r\nKEYS key:39999\r\n");
    send_set(&client, "large", 2900 * KIB);
    heard(&client);
    uint64_t calls = rig.partition->calls.last_tag;
    ck_assert_str_eq(ask(&client, "STRLEN large\r\nEXEC\r\n"),
                     QUEUED "*3\r\n*1\r\n$9\r\nkey:39999\r\n" OK ":2969600\r\n");
    ck_assert_uint_eq(rig.partition->calls.last_tag - calls, 1);
    ck_assert_uint_eq(rig.partition->dataset->reserved_bytes, 0);
    ck_assert_uint_le(dataset_stats(rig.partition->dataset).used_bytes, 3 * MIB);
}
END_TEST

START_TEST(scans_and_large_results_are_bounded_and_the_writes_still_run) {
    start((struct rig_options){0});
    fill(1000);
    ask(&client, "MULTI\r\n");
    send_often(&client, "KEYS none\r\n", 3000);
    const char *results = ask(&client, "INCR k\r\nEXEC\r\n");
    assert_ends_with(results, "may take 250 ms in all; split it\r\n:1\r\n");

    send_set(&client, "large", 8 * MIB);
    ask(&client, "MULTI\r\n");
    send_often(&client, "GET large\r\n", 1000);
    client_send(&client, SLICE("INCR k\r\nEXEC\r\n"));
    ck_assert_uint_le(client.received.length, 128 * MIB);
    assert_ends_with(heard(&client), "read less in one transaction\r\n:2\r\n");
}
END_TEST

START_TEST(a_write_that_passes_the_limit_on_results_gives_its_own_and_is_the_last) {
    start((struct rig_options){0});
    send_set(&client, "large", 8 * MIB);
    ask(&client, "MULTI\r\n");
    send_often(&client, "GET large\r\n", 15);
    client_send(&client, SLICE("GETDEL large\r\nINCR k\r\nEXEC\r\n"));
    ck_assert_uint_gt(client.received.length, 16 * 8 * MIB);
    assert_ends_with(heard(&client), "results may have 128 MiB; split it\r\n");
    ck_assert_str_eq(ask(&client, "EXISTS large k\r\n"), ":0\r\n");
}
END_TEST

START_TEST(copying_a_large_value_over_and_over_is_cut_short) {
    start((struct rig_options){0});
    send_set(&client, "large", 256 * KIB);
    ask(&client, "MULTI\r\n");
    send_often(&client, _i ? "GETEX large\r\n" : "COPY large copy REPLACE\r\n", 20000);
    assert_ends_with(ask(&client, "INCR k\r\nEXEC\r\n"),
                     _i ? "results may have 128 MiB; split it\r\n"
                        : "may take about 500 ms; split it\r\n");
    ck_assert_str_eq(ask(&client, "MULTI\r\nINCR k\r\nEXEC\r\n"), OK QUEUED "*1\r\n:1\r\n");
}
END_TEST

START_TEST(a_transaction_in_a_dropped_cache_gets_one_error) {
    start((struct rig_options){0});
    ask(&client, "ZC.CACHE CREATE c\r\nSELECT c\r\nZC.CACHE DROP c\r\n");
    ck_assert_str_eq(ask(&client, "MULTI\r\nSET k 1\r\nGET k\r\nEXEC\r\nPING\r\n"), OK QUEUED QUEUED
                     "-ERR no cache is named 'c'; the caches are default (or 0) and 1 to 15\r\n"
                     "+PONG\r\n");
}
END_TEST

START_TEST(with_no_leader_exec_alone_fails) {
    static const char *const transactions[] = {"MULTI\r\nSET k 1\r\nGET k\r\nEXEC\r\n",
                                               "MULTI\r\nSET k 1\r\nPING\r\nEXEC\r\n"};
    start((struct rig_options){.leaderless = true});
    client_send(&client, slice_of(transactions[_i]));
    client_wait(&client, REQUEST_TIMEOUT_US);
    ck_assert_str_eq(
        ask(&client, "PING\r\n"), OK QUEUED QUEUED
        "-CLUSTERDOWN no leader answered in time, or the command outlasted "
        "--request-timeout; it was not applied; ZC.STATUS says who leads\r\n+PONG\r\n");
}
END_TEST

START_TEST(client_caching_holds_for_a_whole_transaction) {
    start((struct rig_options){0});
    ask(&client, "HELLO 3\r\nCLIENT TRACKING ON OPTIN\r\nCLIENT CACHING YES\r\n"
                 "MULTI\r\nGET a\r\nGET b\r\nEXEC\r\nGET c\r\n");
    ask(&other, "SET c 1\r\nSET b 1\r\n");
    ck_assert_str_eq(ask(&client, "PING\r\n"),
                     ">2\r\n$10\r\ninvalidate\r\n*1\r\n$1\r\nb\r\n+PONG\r\n");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, stop);
    tcase_add_loop_test(tests, replies_are_the_same_at_every_split, 0, COUNT_OF(dialogues));
    tcase_add_loop_test(tests, only_a_change_to_the_watched_key_aborts, 0, COUNT_OF(changes));
    tcase_add_test(tests, a_leader_that_has_missed_any_watch_aborts);
    tcase_add_test(tests, watches_keep_to_their_limit_and_go_with_their_connection);
    tcase_add_test(tests, whole_transactions_share_one_call);
    tcase_add_test(tests, a_long_transaction_is_charged_and_runs_in_one_call);
    tcase_add_test(tests, a_transaction_past_its_limit_is_refused_whole);
    tcase_add_test(tests, commands_that_would_take_many_turns_run_to_their_end);
    tcase_add_test(tests, scans_and_large_results_are_bounded_and_the_writes_still_run);
    tcase_add_test(tests, a_write_that_passes_the_limit_on_results_gives_its_own_and_is_the_last);
    tcase_add_loop_test(tests, copying_a_large_value_over_and_over_is_cut_short, 0, 2);
    tcase_add_test(tests, a_transaction_in_a_dropped_cache_gets_one_error);
    tcase_add_loop_test(tests, with_no_leader_exec_alone_fails, 0, 2);
    tcase_add_test(tests, client_caching_holds_for_a_whole_transaction);
}
