#include "server/front/connection.h"
#include "tests/unit/front/two_clients.h"

#define NOAUTH "-NOAUTH Authentication required.\r\n"

static size_t occurrences(const char *text, const char *part) {
    size_t count = 0, length = strlen(part);
    for (; *text; text++) count += *text == *part && strncmp(text, part, length) == 0;
    return count;
}

static void store_large(struct client *client, size_t length) {
    struct buffer command = {0};
    buffer_printf(&command, "*3\r\n$3\r\nSET\r\n$5\r\nlarge\r\n$%zu\r\n", length);
    memset(buffer_extend(&command, length), 'v', length);
    buffer_append(&command, SLICE("\r\n"));
    ck_assert_uint_eq(client_send(client, buffer_slice(&command)), command.length);
    buffer_free(&command);
}

static void send_part(struct client *client, size_t length) {
    struct buffer part = repeated(SLICE("vvvvvvvv"), length / 8);
    ask(client, "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$67108864\r\n");
    client_send(client, buffer_slice(&part));
    buffer_free(&part);
}

START_TEST(replies_keep_their_order_at_every_split) {
    start((struct rig_options){0});
    struct slice stream =
        SLICE("SET k 1\r\nPING\r\n*2\r\n$4\r\nINCR\r\n$1\r\nk\r\nSELECT 3\r\nGET k\r\n"
              "nope a\r\nSELECT default\r\nGET k\r\n");
    for (size_t cut = 0; cut <= stream.length; cut++) {
        client_send(&client, (struct slice){stream.bytes, cut});
        client_send(&client, slice_after(stream, cut));
        ck_assert_str_eq(heard(&client),
                         "+OK\r\n+PONG\r\n:2\r\n+OK\r\n$-1\r\n"
                         "-ERR unknown command 'nope', with args beginning with: 'a' \r\n"
                         "+OK\r\n$1\r\n2\r\n");
        ck_assert_ptr_null(client.connection->workspace);
    }
}
END_TEST

static const char *const dialogues[][2] = {
    {"PING hi\r\nECHO ''\r\nREADONLY\r\n", "$2\r\nhi\r\n$0\r\n\r\n+OK\r\n"},
    {"PING a b\r\n", "-ERR wrong number of arguments for 'ping' command\r\n"},
    {"SELECT 16\r\nSELECT ''\r\nSELECT 15\r\n",
     "-ERR DB index is out of range\r\n-ERR SELECT needs a cache's name or number\r\n+OK\r\n"},
    {"HELLO 4\r\n", "-NOPROTO unsupported protocol version\r\n"},
    {"HELLO 3 AUTH default\r\n", "-ERR Syntax error in HELLO option 'AUTH'\r\n"},
    {"CLIENT SETNAME me\r\nCLIENT GETNAME\r\nRESET\r\nCLIENT GETNAME\r\nCLIENT ID\r\n",
     "+OK\r\n$2\r\nme\r\n+RESET\r\n$-1\r\n:1\r\n"},
    {"CLIENT SETNAME 'a b'\r\n",
     "-ERR Client names cannot contain spaces, newlines or special characters.\r\n"},
    {"CLIENT SETINFO LIB-VER 1\r\nCLIENT SETINFO x y\r\n",
     "+OK\r\n-ERR Unrecognized option 'x'\r\n"},
    {"CLIENT\r\nCLIENT PAUSE\r\nCLIENT ID 1\r\n",
     "-ERR wrong number of arguments for 'client' command\r\n"
     "-ERR unknown subcommand 'PAUSE' of 'client'\r\n"
     "-ERR wrong number of arguments for 'client|id' command\r\n"},
    {"CONFIG GET DATA* databases nothing\r\n", "*2\r\n$9\r\ndatabases\r\n$2\r\n16\r\n"},
    {"INFO cLuStEr\r\nINFO nothing\r\n", "$30\r\n# Cluster\r\ncluster_enabled:0\r\n\r\n$0\r\n\r\n"},
    {"ZC.RESET please\r\n", "-ERR syntax error\r\n"},
    {"\"a\\r\\nb\"\r\n", "-ERR unknown command 'a  b', with args beginning with: \r\n"},
    {"QUIT\r\nPING\r\n", "+OK\r\n"},
};

START_TEST(connection_commands_need_no_leader) {
    start((struct rig_options){.leaderless = true});
    ck_assert_str_eq(ask(&client, dialogues[_i][0]), dialogues[_i][1]);
}
END_TEST

START_TEST(hello_changes_the_form_of_later_replies_only) {
    start((struct rig_options){0});
    const char *replies =
        ask(&client, "GET k\r\nHELLO 3 SETNAME me\r\nGET k\r\nRESET\r\nGET k\r\n");
    ck_assert(
        slice_starts_with(slice_of(replies), SLICE("$-1\r\n%7\r\n$6\r\nserver\r\n$5\r\nredis")));
    ck_assert_pstr_eq(strstr(replies, "modules"), "modules\r\n*0\r\n_\r\n+RESET\r\n$-1\r\n");
}
END_TEST

START_TEST(info_counts_each_cache) {
    start((struct rig_options){0});
    const char *info = ask(&client, "MSET a 1 b 2\r\nSELECT 7\r\nSET c 3 EX 9\r\nINFO\r\n");
    ck_assert_ptr_nonnull(strstr(info, "db0:keys=2,expires=0,avg_ttl=0\r\ndb7:keys=1,expires=1,"));
    ck_assert_ptr_nonnull(strstr(info, "connected_clients:2\r\n"));
    ck_assert_ptr_nonnull(strstr(ask(&client, "ZC.STATUS\r\n"), "\"leader\":\"one\""));
}
END_TEST

START_TEST(select_of_a_name_moves_the_connection_only_if_the_cache_exists) {
    start((struct rig_options){0});
    ck_assert_str_eq(
        ask(&client, "ZC.CACHE CREATE a\r\nSELECT a\r\nSET k 1\r\nSELECT b\r\nPING\r\nINCR k\r\n"
                     "RESET\r\nGET k\r\n"),
        ":1\r\n+OK\r\n+OK\r\n"
        "-ERR no cache is named 'b'; the caches are default (or 0), a and 1 to 15\r\n"
        "+PONG\r\n:2\r\n+RESET\r\n$-1\r\n");

    /* Writes still run for a client that has gone, so they must reach the cache that it meant. */
    connection_output_failed(other.connection);
    ask(&other, "SELECT a\r\nSET j 1\r\n");
    ck_assert_ptr_nonnull(strstr(ask(&client, "INFO\r\n"), "Keyspace\r\ncache_a:keys=2,"));
}
END_TEST

START_TEST(a_colon_in_a_name_does_not_split_its_line_of_info) {
    start((struct rig_options){0});
    ask(&client, "ZC.CACHE CREATE app:v2:users\r\nSELECT app:v2:users\r\nSET k 1\r\n");
    ck_assert_ptr_nonnull(strstr(ask(&client, "INFO\r\n"), "\ncache_app_v2_users:keys=1,"));
}
END_TEST

START_TEST(nothing_runs_without_the_password) {
    start((struct rig_options){.password = "secret"});
    ck_assert_str_eq(ask(&client, "SET k 1\r\nINFO\r\nZC.RESET FORCE\r\n"), NOAUTH NOAUTH NOAUTH);
    const char *replies =
        ask(&client, "AUTH secre\r\nAUTH admin secret\r\nHELLO 3 AUTH default x\r\n"
                     "HELLO 3\r\nGET k\r\n");
    ck_assert_uint_eq(occurrences(replies, "-WRONGPASS"), 3);
    ck_assert_uint_eq(occurrences(replies, "-NOAUTH"), 2);
    ck_assert_str_eq(ask(&client, "AUTH secret\r\nGET k\r\nRESET\r\nSET k 1\r\nGET k\r\n"),
                     "+OK\r\n$-1\r\n+RESET\r\n" NOAUTH NOAUTH);
    ck_assert_ptr_nonnull(
        strstr(ask(&other, "HELLO 3 AUTH default secret\r\nGET k\r\n"), "\r\n_\r\n"));
}
END_TEST

START_TEST(a_stranger_cannot_prolong_its_stay_by_talking) {
    start((struct rig_options){.password = "secret"});
    ask(&other, "AUTH secret\r\n");
    ask(&client, "PING\r\n");
    client_wait(&client, STRANGER_STAY_US - 1);
    ck_assert_str_eq(ask(&client, "RESET\r\n"), "+RESET\r\n");
    ck_assert(client.needs.fate == CONNECTION_OPEN && client.needs.round_soon);
    client_wait(&client, 1);
    ck_assert_int_eq(client.needs.fate, CONNECTION_DROPPED);

    ck_assert_str_eq(ask(&other, "RESET\r\n"), "+RESET\r\n");
    ck_assert_int_eq(other.needs.fate, CONNECTION_OPEN);
    client_wait(&other, STRANGER_STAY_US);
    ck_assert_int_eq(other.needs.fate, CONNECTION_DROPPED);
}
END_TEST

START_TEST(a_stranger_may_send_only_a_little) {
    start((struct rig_options){.password = "secret"});
    for (int i = 0; i < MAX_STRANGER_COMMANDS; i++)
        ck_assert_str_eq(ask(&client, "PING\r\n"), NOAUTH);
    ck_assert_ptr_nonnull(strstr(ask(&client, "AUTH secret\r\n"), "64 commands and 32 KiB"));
    ck_assert_int_eq(client.needs.fate, CONNECTION_FINISHED);

    struct buffer endless = repeated(_i ? SLICE("\r\n") : SLICE("ab"), MAX_STRANGER_BYTES / 2 + 1);
    client_send(&other, buffer_slice(&endless));
    ck_assert_ptr_nonnull(strstr(heard(&other), "64 commands and 32 KiB"));
    ck_assert_int_eq(other.needs.fate, CONNECTION_FINISHED);
    buffer_free(&endless);
}
END_TEST

START_TEST(a_stranger_takes_no_clients_place) {
    start((struct rig_options){.password = "secret", .max_clients = 1});
    ck_assert_str_eq(ask(&client, "PING\r\n"), NOAUTH);
    ck_assert_str_eq(ask(&other, "AUTH secret\r\n"), "+OK\r\n");
    ck_assert_str_eq(ask(&client, "AUTH secret\r\n"), "-ERR max number of clients reached\r\n");
}
END_TEST

START_TEST(a_large_command_may_follow_auth_at_once_but_not_precede_it) {
    start((struct rig_options){.password = "secret"});
    const char *large = "*11\r\n$6\r\nEXISTS\r\n";
    client_send(&client, SLICE("AUTH secret\r\n*11\r\n$6\r\nEXISTS\r\n"));
    for (int i = 0; i < 10; i++) client_send(&client, SLICE("$1\r\nk\r\n"));
    ck_assert_str_eq(heard(&client), "+OK\r\n:0\r\n");
    ck_assert_str_eq(ask(&other, large),
                     "-ERR Protocol error: unauthenticated multibulk length\r\n");
    ck_assert_int_eq(other.needs.fate, CONNECTION_FINISHED);
}
END_TEST

START_TEST(a_protocol_error_comes_after_the_earlier_replies_and_ends_the_connection) {
    start((struct rig_options){0});
    ck_assert_str_eq(ask(&client, "INCR n\r\n*1\r\n$x\r\nINCR n\r\n"),
                     ":1\r\n-ERR Protocol error: invalid bulk length\r\n");
    ck_assert_int_eq(client.needs.fate, CONNECTION_FINISHED);
    ck_assert_str_eq(ask(&other, "GET n\r\n"), "$1\r\n1\r\n");
}
END_TEST

START_TEST(http_is_closed_before_anything_runs) {
    start((struct rig_options){0});
    ck_assert_str_eq(ask(&client, "SET /k HTTP/1.1\r\nHost: a\r\n\r\nSET k 1\r\n"), "");
    ck_assert_int_eq(client.needs.fate, CONNECTION_FINISHED);
    ck_assert_ptr_nonnull(client.needs.complaint);
    ck_assert_str_eq(ask(&other, "DBSIZE\r\n"), ":0\r\n");
}
END_TEST

START_TEST(a_value_just_too_large_is_refused_and_the_connection_goes_on) {
    start((struct rig_options){0});
    store_large(&client, MAX_VALUE_BYTES);
    store_large(&client, MAX_VALUE_BYTES + 1);
    ck_assert_str_eq(ask(&client, "STRLEN large\r\n"),
                     "+OK\r\n-ERR value of 67108865 bytes is over the limit of 64 MiB\r\n"
                     ":67108864\r\n");
}
END_TEST

START_TEST(a_length_that_lies_gets_no_memory) {
    start((struct rig_options){0});
    ask(&client, "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$67108864\r\n");
    for (int i = 0; i < 100; i++) ask(&client, "drip");
    ck_assert_uint_lt(client.connection->workspace->input.window.capacity, 256 * KIB);
}
END_TEST

START_TEST(a_client_that_has_gone_still_gets_its_writes_run_a_round_at_a_time) {
    start((struct rig_options){0});
    struct buffer commands = repeated(SLICE("INCR n\r\n"), 5000);
    memcpy(connection_room(client.connection).bytes, commands.bytes, commands.length);
    connection_received(client.connection, commands.length);
    connection_input_ended(client.connection);
    connection_output_failed(client.connection);
    client_round(&client);
    ck_assert(client.needs.round_now);
    ck_assert_uint_le(occurrences(heard(&client), ":"), MAX_BATCH_REQUESTS);

    client_serve(&client);
    ck_assert_int_eq(client.needs.fate, CONNECTION_FINISHED);
    ck_assert_str_eq(ask(&other, "GET n\r\n"), "$4\r\n5000\r\n");
    buffer_free(&commands);
}
END_TEST

START_TEST(a_client_that_never_reads_is_slowed_and_then_dropped) {
    start((struct rig_options){0});
    store_large(&other, MIB);
    client.deaf = true;
    ask(&client, "GET large\r\nGET large\r\nGET large\r\nGET large\r\nGET large\r\nGET large\r\n");
    ask(&client, "SET last 1\r\n");
    ck_assert_str_eq(ask(&other, "EXISTS last\r\n"), "+OK\r\n:0\r\n");

    struct buffer flood = repeated(SLICE("GET large\r\n"), 100000);
    size_t taken = 0;
    while (client.needs.input) taken += client_send(&client, buffer_slice(&flood));
    const struct input *input = &client.connection->workspace->input;
    ck_assert_uint_le(input->spooled_bytes, 128 * MIB);
    ck_assert_uint_le(input->window.capacity, 4 * MIB);
    ck_assert_uint_gt(taken, 128 * MIB);
    buffer_free(&flood);

    ck_assert(client.needs.round_soon);
    client_wait(&client, CLIENT_STALL_US - 1);
    ck_assert_int_eq(client.needs.fate, CONNECTION_OPEN);
    client_wait(&client, 1);
    ck_assert_int_eq(client.needs.fate, CONNECTION_DROPPED);
}
END_TEST

START_TEST(a_client_that_reads_slowly_is_kept) {
    start((struct rig_options){0});
    store_large(&other, MIB);
    client.deaf = true;
    ask(&client, "GET large\r\n");
    for (size_t unsent = client.unsent_bytes - 1; unsent > client.unsent_bytes - 5; unsent--) {
        rig.now.boot_us += CLIENT_STALL_US - 1;
        connection_run(client.connection, rig.now);
        ck_assert_int_eq(connection_settle(client.connection, unsent, rig.now).fate,
                         CONNECTION_OPEN);
    }
}
END_TEST

START_TEST(a_whole_pipeline_may_be_sent_before_any_reply_is_read) {
    enum { COUNT = 500000 };
    start((struct rig_options){0});
    struct buffer commands = repeated(SLICE("INCR n\r\n"), COUNT);
    client.deaf = true;
    ck_assert_uint_eq(client_send(&client, buffer_slice(&commands)), commands.length);
    client.deaf = false;
    client_serve(&client);

    struct buffer expected = {0};
    for (int n = 1; n <= COUNT; n++) buffer_printf(&expected, ":%d\r\n", n);
    ck_assert(slice_equals(buffer_slice(&client.received), buffer_slice(&expected)));
    ck_assert_ptr_null(client.connection->workspace);
    ck_assert_uint_eq(rig.front->budget.bytes, 0);
    buffer_free(&commands);
    buffer_free(&expected);
}
END_TEST

START_TEST(with_no_leader_a_pipeline_waits_once_and_the_next_command_waits_anew) {
    start((struct rig_options){.leaderless = true});
    struct buffer commands = repeated(SLICE("SET k 1\r\nGET k\r\nPING\r\n"), 10000);
    ck_assert_uint_eq(client_send(&client, buffer_slice(&commands)), commands.length);
    client_wait(&client, REQUEST_TIMEOUT_US - 1);
    ck_assert_str_eq(heard(&client), "");
    client_wait(&client, 1);
    const char *replies = heard(&client);
    ck_assert_uint_eq(occurrences(replies, "-CLUSTERDOWN "), 20000);
    ck_assert_uint_eq(occurrences(replies, "+PONG"), 10000);

    ck_assert_str_eq(ask(&client, "GET k\r\n"), "");
    buffer_free(&commands);
}
END_TEST

START_TEST(a_closed_connection_lives_until_its_call_finishes) {
    start((struct rig_options){.leaderless = true});
    struct client gone = client_open(&rig);
    ask(&gone, "SET k 1\r\n");
    client_close(&gone);
    ck_assert_uint_eq(rig.front->spare_count, 0);
    rig.now.boot_us += REQUEST_TIMEOUT_US;
    ck_assert_uint_eq(rig_turn(&rig), 1);
    ck_assert_uint_eq(rig.front->spare_count, 1);

    front_trim(rig.front);
    front_trim(rig.front);
    ck_assert_uint_eq(rig.front->spare_count, 0);
}
END_TEST

START_TEST(a_client_too_many_is_told_so) {
    start((struct rig_options){.max_clients = 1});
    ck_assert_str_eq(ask(&other, "PING\r\n"), "-ERR max number of clients reached\r\n");
    ck_assert_int_eq(other.needs.fate, CONNECTION_FINISHED);
    ck_assert_str_eq(ask(&client, "PING\r\n"), "+PONG\r\n");
}
END_TEST

START_TEST(a_large_command_is_dropped_only_when_it_stalls) {
    start((struct rig_options){0});
    send_part(&client, MIB);
    client_wait(&client, CLIENT_STALL_US - 1);
    ask(&client, "v");
    client_wait(&client, CLIENT_STALL_US - 1);
    ck_assert(client.needs.fate == CONNECTION_OPEN && client.needs.round_soon);
    client_wait(&client, 1);
    ck_assert_int_eq(client.needs.fate, CONNECTION_DROPPED);
}
END_TEST

START_TEST(above_the_bound_the_largest_stalled_client_goes_and_one_held_back_stays) {
    start((struct rig_options){.max_buffer_bytes = 4 * MIB});
    struct client largest = client_open(&rig);
    send_part(&other, MIB);
    send_part(&largest, 2 * MIB);
    send_part(&client, 2 * MIB);
    ck_assert(!client.needs.input);
    client_wait(&client, CROWDED_STALL_US);
    client_serve(&other);
    client_serve(&largest);
    ck_assert(client.needs.fate == CONNECTION_OPEN && other.needs.fate == CONNECTION_OPEN);
    ck_assert_int_eq(largest.needs.fate, CONNECTION_DROPPED);
    client_close(&largest);
    ck_assert_ptr_nonnull(front_next_due(rig.front, rig.now));
    client_serve(&client);
    ck_assert(client.needs.input);
}
END_TEST

START_TEST(above_the_bound_a_large_reply_waits_its_turn_and_a_small_one_does_not) {
    start((struct rig_options){.max_buffer_bytes = 3 * MIB});
    store_large(&other, 2 * MIB);
    struct client second = client_open(&rig);
    other.deaf = second.deaf = true;
    ask(&other, "GET large\r\n");
    ask(&second, "GET large\r\n");
    ck_assert_str_eq(ask(&client, "INCR n\r\n"), ":1\r\n");
    ck_assert_str_eq(ask(&client, "GET large\r\n"), "");
    ck_assert_uint_lt(rig.front->budget.bytes, 5 * MIB);
    ck_assert_ptr_nonnull(front_next_due(rig.front, rig.now));
    client_serve(&client);
    ck_assert_uint_eq(occurrences(heard(&client), "v"), 2 * MIB);
    client_close(&second);
}
END_TEST

START_TEST(a_deaf_client_holds_one_reply_of_its_pipeline) {
    start((struct rig_options){0});
    store_large(&other, 100 * KIB);
    client.deaf = true;
    ask(&client, "GET large\r\nGET large\r\nGET large\r\nGET large\r\n");
    ck_assert_uint_gt(rig.front->budget.bytes, 100 * KIB);
    ck_assert_uint_lt(rig.front->budget.bytes, 101 * KIB);
}
END_TEST

START_TEST(one_client_may_pass_the_bound_until_another_has_to_wait) {
    start((struct rig_options){.max_buffer_bytes = MIB});
    store_large(&other, MIB / 2);
    client.deaf = true;
    ask(&client, "MGET large large large large large large\r\n");
    client_wait(&client, CROWDED_STALL_US);
    ck_assert_int_eq(client.needs.fate, CONNECTION_OPEN);
    ck_assert_uint_eq(occurrences(ask(&other, "GET large\r\n"), "v"), 0);
    client_serve(&client);
    ck_assert_int_eq(client.needs.fate, CONNECTION_DROPPED);
}
END_TEST

START_TEST(waiters_that_wake_together_keep_within_the_bound_and_all_get_the_value) {
    start((struct rig_options){.max_buffer_bytes = 3 * MIB});
    struct client waiters[20];
    ask(&other, "ZC.FETCH large\r\n");
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        waiters[i] = client_open(&rig);
        ck_assert_str_eq(ask(&waiters[i], "ZC.FETCH large\r\n"), "");
    }
    store_large(&other, MIB);
    size_t reply_bytes = 0;
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        reply_bytes += columns_size(&waiters[i].connection->workspace->call.reply.columns);
    ck_assert_uint_gt(reply_bytes, MIB);
    ck_assert_uint_lt(reply_bytes, 6 * MIB);
    do
        for (size_t i = 0; i < COUNT_OF(waiters); i++) client_serve(&waiters[i]);
    while (front_next_due(rig.front, rig.now));
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        ck_assert_uint_eq(occurrences(heard(&waiters[i]), "v"), MIB);
        client_close(&waiters[i]);
    }
}
END_TEST

START_TEST(a_run_that_moves_many_bytes_says_so) {
    start((struct rig_options){0});
    store_large(&other, MIB);
    const char *commands[] = {"GET small\r\n", "GET large\r\n"};
    for (int large = 0; large <= 1; large++) {
        memcpy(connection_room(client.connection).bytes, commands[large], strlen(commands[large]));
        connection_received(client.connection, strlen(commands[large]));
        ck_assert_int_eq(connection_run(client.connection, rig.now), large);
        if (large) connection_end_loans(client.connection, 0);
        client_serve(&client);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, stop);
    tcase_add_loop_test(tests, connection_commands_need_no_leader, 0, COUNT_OF(dialogues));
    tcase_add_test(tests, replies_keep_their_order_at_every_split);
    tcase_add_test(tests, hello_changes_the_form_of_later_replies_only);
    tcase_add_test(tests, info_counts_each_cache);
    tcase_add_test(tests, select_of_a_name_moves_the_connection_only_if_the_cache_exists);
    tcase_add_test(tests, a_colon_in_a_name_does_not_split_its_line_of_info);
    tcase_add_test(tests, nothing_runs_without_the_password);
    tcase_add_test(tests, a_stranger_cannot_prolong_its_stay_by_talking);
    tcase_add_loop_test(tests, a_stranger_may_send_only_a_little, 0, 2);
    tcase_add_test(tests, a_stranger_takes_no_clients_place);
    tcase_add_test(tests, a_large_command_may_follow_auth_at_once_but_not_precede_it);
    tcase_add_test(tests, a_protocol_error_comes_after_the_earlier_replies_and_ends_the_connection);
    tcase_add_test(tests, http_is_closed_before_anything_runs);
    tcase_add_test(tests, a_value_just_too_large_is_refused_and_the_connection_goes_on);
    tcase_add_test(tests, a_length_that_lies_gets_no_memory);
    tcase_add_test(tests, a_client_that_has_gone_still_gets_its_writes_run_a_round_at_a_time);
    tcase_add_test(tests, a_client_that_never_reads_is_slowed_and_then_dropped);
    tcase_add_test(tests, a_client_that_reads_slowly_is_kept);
    tcase_add_test(tests, a_whole_pipeline_may_be_sent_before_any_reply_is_read);
    tcase_add_test(tests, with_no_leader_a_pipeline_waits_once_and_the_next_command_waits_anew);
    tcase_add_test(tests, a_closed_connection_lives_until_its_call_finishes);
    tcase_add_test(tests, a_large_command_is_dropped_only_when_it_stalls);
    tcase_add_test(tests, above_the_bound_the_largest_stalled_client_goes_and_one_held_back_stays);
    tcase_add_test(tests, above_the_bound_a_large_reply_waits_its_turn_and_a_small_one_does_not);
    tcase_add_test(tests, a_deaf_client_holds_one_reply_of_its_pipeline);
    tcase_add_test(tests, one_client_may_pass_the_bound_until_another_has_to_wait);
    tcase_add_test(tests, waiters_that_wake_together_keep_within_the_bound_and_all_get_the_value);
    tcase_add_test(tests, a_run_that_moves_many_bytes_says_so);
    tcase_add_test(tests, a_client_too_many_is_told_so);
}
