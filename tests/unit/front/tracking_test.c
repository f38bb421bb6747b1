#include <inttypes.h>
#include <stdio.h>

#include "server/front/connection.h"
#include "tests/unit/front/resp_rig.h"

#define OK "+OK\r\n"
#define NIL "_\r\n"
#define INVALIDATE ">2\r\n$10\r\ninvalidate\r\n"
#define VOID(key) INVALIDATE "*1\r\n$1\r\n" key "\r\n"
#define FLUSH INVALIDATE NIL
#define MESSAGE "*3\r\n$7\r\nmessage\r\n$20\r\n__redis__:invalidate\r\n"

static struct rig rig;
static struct client client, writer, target;

static void start(void) {
    rig = rig_open((struct rig_options){0});
    client = client_open(&rig);
    writer = client_open(&rig);
    target = client_open(&rig);
    ask(&client, "HELLO 3\r\n");
}

static void stop(void) {
    client_close(&client);
    client_close(&writer);
    client_close(&target);
    rig_close(&rig);
}

static void reopen(struct client *closing) {
    client_close(closing);
    *closing = client_open(&rig);
}

/* As a host would, it gives no round unless the front asks for one. */
static const char *pushed(struct client *reader) {
    bool asked = false;
    while (front_next_notified(rig.front)) asked = true;
    if (asked) client_serve(reader);
    return heard(reader);
}

static const char *pushed_after(const char *commands, struct client *reader) {
    ask(&writer, commands);
    return pushed(reader);
}

static const char *redirect(void) {
    char command[64];
    snprintf(command, sizeof command, "CLIENT TRACKING ON REDIRECT %" PRIu64 "\r\n",
             target.connection->id);
    return ask(&client, command);
}

START_TEST(each_key_that_was_read_is_announced_once_and_the_connection_stays_idle) {
    ask(&client, "CLIENT TRACKING ON\r\nMGET a b\r\nCLIENT TRACKING ON\r\n");
    ck_assert_str_eq(pushed_after("MSET a 1 b 1 c 1\r\n", &client), VOID("a") VOID("b"));
    ck_assert_ptr_null(client.connection->workspace);
    ck_assert_str_eq(pushed_after("SET a 2\r\n", &client), "");
    ck_assert_str_eq(pushed_after("FLUSHDB\r\n", &client), FLUSH);
}
END_TEST

START_TEST(an_own_change_is_announced_behind_its_reply_unless_noloop_is_on) {
    ck_assert_str_eq(ask(&client, "CLIENT TRACKING ON\r\nGET a\r\nSET a 1\r\nPING\r\n"),
                     OK NIL OK VOID("a") "+PONG\r\n");
    ck_assert_str_eq(ask(&client, "CLIENT TRACKING ON NOLOOP\r\nGET b\r\nSET b 1\r\n"), OK NIL OK);
}
END_TEST

START_TEST(a_change_that_waits_goes_ahead_of_a_later_reply) {
    ask(&client, "CLIENT TRACKING ON\r\nGET a\r\n");
    ask(&writer, "SET a 1\r\n");
    ck_assert_str_eq(ask(&client, "GET b\r\n"), VOID("a") NIL);
}
END_TEST

START_TEST(caching_covers_only_the_next_command) {
    ask(&client, "CLIENT TRACKING ON OPTIN\r\nGET a\r\nCLIENT CACHING YES\r\nGET b\r\nGET c\r\n"
                 "CLIENT CACHING YES\r\nPING\r\nGET d\r\n");
    ck_assert_str_eq(pushed_after("MSET a 1 b 1 c 1 d 1\r\n", &client), VOID("b"));
    ask(&client, "CLIENT TRACKING OFF\r\nCLIENT TRACKING ON OPTOUT\r\nGET a\r\n"
                 "CLIENT CACHING NO\r\nGET b\r\nGET c\r\n");
    ck_assert_str_eq(pushed_after("MSET a 1 b 1 c 1\r\n", &client), VOID("a") VOID("c"));
}
END_TEST

START_TEST(each_prefix_gets_one_message_with_distinct_keys) {
    ck_assert_str_eq(ask(&client, "PING\r\nCLIENT TRACKING ON BCAST PREFIX b\r\n"
                                  "CLIENT TRACKING ON BCAST PREFIX a\r\n"),
                     "+PONG\r\n" OK OK);
    ck_assert_str_eq(pushed_after("MSET a2 1 b 1 c 1 a1 1\r\nSET a2 2\r\n", &client),
                     INVALIDATE "*2\r\n$2\r\na1\r\n$2\r\na2\r\n" VOID("b"));
}
END_TEST

static const char *const endings[] = {"CLIENT TRACKING OFF\r\n", "RESET\r\nHELLO 3\r\n"};

START_TEST(tracking_can_be_ended) {
    ask(&client, "CLIENT TRACKING ON BCAST\r\n");
    ask(&client, endings[_i]);
    ck_assert_str_eq(pushed_after("SET a 1\r\nFLUSHALL\r\n", &client), "");
    ck_assert_str_eq(ask(&client, "CLIENT GETREDIR\r\n"), ":-1\r\n");
}
END_TEST

START_TEST(a_resp2_target_hears_while_it_subscribes_and_gets_a_flush_when_its_source_closes) {
    ask(&target, "PING\r\n");
    ck_assert_str_eq(redirect(), OK);
    ask(&client, "MGET a b\r\n");
    ck_assert_str_eq(pushed_after("SET a 1\r\n", &target), "");
    ask(&target, "SUBSCRIBE __redis__:invalidate\r\n");
    ck_assert_str_eq(pushed_after("SET b 1\r\n", &target), MESSAGE "*1\r\n$1\r\nb\r\n");
    ck_assert_str_eq(ask(&client, "PING\r\n"), "+PONG\r\n");
    reopen(&client);
    ck_assert_str_eq(pushed(&target), MESSAGE "$-1\r\n");
}
END_TEST

START_TEST(a_source_learns_that_its_target_has_gone) {
    ask(&target, "HELLO 3\r\n");
    redirect();
    ask(&client, "MGET a b\r\n");
    ck_assert_str_eq(pushed_after("SET a 1\r\n", &target), VOID("a"));
    reopen(&target);
    ck_assert_str_eq(pushed_after("SET b 1\r\n", &client),
                     ">2\r\n$21\r\ntracking-redir-broken\r\n:3\r\n");
    ck_assert_ptr_nonnull(strstr(ask(&client, "CLIENT TRACKINGINFO\r\n"), "broken_redirect"));
}
END_TEST

START_TEST(a_resp2_subscriber_runs_nothing_until_it_has_left_every_channel) {
    ask(&target, "SUBSCRIBE b a b\r\n");
    ck_assert_ptr_nonnull(strstr(ask(&target, "SET k 1\r\n"), "-ERR Can't execute 'set': only"));
    ck_assert_str_eq(ask(&target, "PING\r\nUNSUBSCRIBE\r\nGET k\r\n"),
                     "*2\r\n$4\r\npong\r\n$0\r\n\r\n"
                     "*3\r\n$11\r\nunsubscribe\r\n$1\r\nb\r\n:1\r\n"
                     "*3\r\n$11\r\nunsubscribe\r\n$1\r\na\r\n:0\r\n$-1\r\n");
}
END_TEST

static const struct {
    const char *commands, *error;
} refused[] = {
    {"CLIENT TRACKING MAYBE\r\n", "syntax error"},
    {"CLIENT TRACKING ON PREFIX\r\n", "syntax error"},
    {"CLIENT TRACKING ON PREFIX a\r\n", "PREFIX option requires BCAST"},
    {"CLIENT TRACKING ON REDIRECT x\r\n", "not an integer"},
    {"CLIENT TRACKING ON REDIRECT 99\r\n", "does not exist"},
    {"CLIENT TRACKING ON REDIRECT 1 REDIRECT 1\r\n", "a single other client"},
    {"CLIENT TRACKING ON BCAST OPTIN\r\n", "not compatible with BCAST"},
    {"CLIENT TRACKING ON OPTIN OPTOUT\r\n", "can't specify both"},
    {"CLIENT TRACKING ON\r\nCLIENT TRACKING ON BCAST\r\n", "can't switch BCAST"},
    {"CLIENT TRACKING ON OPTIN\r\nCLIENT TRACKING ON OPTOUT\r\n", "can't switch OPTIN/OPTOUT"},
    {"CLIENT TRACKING ON BCAST PREFIX ab PREFIX a\r\n",
     "'ab' overlaps with another provided prefix 'a'"},
    {"CLIENT TRACKING ON BCAST\r\nCLIENT TRACKING ON BCAST PREFIX a\r\n",
     "'a' overlaps with an existing prefix ''"},
    {"CLIENT CACHING YES\r\n", "only when the client is in tracking mode"},
    {"CLIENT TRACKING ON OPTIN\r\nCLIENT CACHING NO\r\n", "in OPTOUT mode"},
};

START_TEST(a_wrong_command_is_told_why) {
    const char *reply = ask(&client, refused[_i].commands);
    ck_assert_msg(strstr(reply, refused[_i].error), "%s", reply);
}
END_TEST

START_TEST(keys_past_the_limit_are_invalidated_oldest_first) {
    ask(&client, "CLIENT TRACKING ON\r\nMGET a b c\r\n");
    ck_assert_str_eq(pushed_after("CONFIG SET tracking-table-max-keys 1\r\n", &client),
                     VOID("a") VOID("b"));
    ck_assert_str_eq(ask(&client, "GET d\r\n"), NIL VOID("c"));
}
END_TEST

START_TEST(prefixes_are_limited_in_length_and_number) {
    char command[2 * KIB];
    snprintf(command, sizeof command, "CLIENT TRACKING ON BCAST PREFIX %01025d\r\n", 0);
    ck_assert_ptr_nonnull(strstr(ask(&client, command), "may have 1024 bytes"));
    for (int i = 0; i <= MAX_PREFIXES; i++) {
        snprintf(command, sizeof command, "CLIENT TRACKING ON BCAST PREFIX %d:\r\n", i);
        ck_assert_int_eq(strstr(ask(&client, command), "256 prefixes") != NULL, i == MAX_PREFIXES);
    }
}
END_TEST

static void change_much_unread(void) {
    ask(&client, "CLIENT TRACKING ON BCAST\r\n");
    client.deaf = true;
    char command[33 * KIB];
    for (int i = 0; i < 400; i++) {
        snprintf(command, sizeof command, "SET %032768d 1\r\n", i);
        pushed_after(command, &client);
        ck_assert_uint_lt(rig.front->budget.bytes, MAX_NOTICE_BYTES + MIB);
    }
}

START_TEST(what_a_client_has_not_read_gives_way_to_a_flush) {
    change_much_unread();
    client.deaf = false;
    client_serve(&client);
    ck_assert_uint_lt(client.received.length, MIB);
    size_t last = client.received.length - strlen(FLUSH);
    ck_assert_str_eq(heard(&client) + last, FLUSH);
}
END_TEST

START_TEST(a_client_that_reads_no_invalidations_is_dropped) {
    change_much_unread();
    client_wait(&client, CLIENT_STALL_US);
    ck_assert_int_eq(client.needs.fate, CONNECTION_DROPPED);
}
END_TEST

START_TEST(a_sleeping_command_holds_up_no_earlier_reply_and_ends_with_the_input) {
    ask(&writer, "ZC.FETCH k\r\n");
    ck_assert_str_eq(ask(&client, "GET a\r\nZC.FETCH k\r\nSET a 1\r\n"), NIL);
    connection_input_ended(client.connection);
    client_serve(&client);
    ck_assert_int_eq(client.needs.fate, CONNECTION_FINISHED);
    ck_assert_ptr_nonnull(strstr(heard(&client), "keep it open until the reply comes\r\n" OK));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, start, stop);
    tcase_add_test(tests, each_key_that_was_read_is_announced_once_and_the_connection_stays_idle);
    tcase_add_test(tests, an_own_change_is_announced_behind_its_reply_unless_noloop_is_on);
    tcase_add_test(tests, a_change_that_waits_goes_ahead_of_a_later_reply);
    tcase_add_test(tests, caching_covers_only_the_next_command);
    tcase_add_test(tests, each_prefix_gets_one_message_with_distinct_keys);
    tcase_add_loop_test(tests, tracking_can_be_ended, 0, COUNT_OF(endings));
    tcase_add_test(
        tests, a_resp2_target_hears_while_it_subscribes_and_gets_a_flush_when_its_source_closes);
    tcase_add_test(tests, a_source_learns_that_its_target_has_gone);
    tcase_add_test(tests, a_resp2_subscriber_runs_nothing_until_it_has_left_every_channel);
    tcase_add_loop_test(tests, a_wrong_command_is_told_why, 0, COUNT_OF(refused));
    tcase_add_test(tests, keys_past_the_limit_are_invalidated_oldest_first);
    tcase_add_test(tests, prefixes_are_limited_in_length_and_number);
    tcase_add_test(tests, what_a_client_has_not_read_gives_way_to_a_flush);
    tcase_add_test(tests, a_client_that_reads_no_invalidations_is_dropped);
    tcase_add_test(tests, a_sleeping_command_holds_up_no_earlier_reply_and_ends_with_the_input);
}
