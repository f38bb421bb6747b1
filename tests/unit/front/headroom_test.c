/* A node in a container of 256 MiB, half of which is for data. */
#include "server/cluster/node.h"
#include "server/front/connection.h"
#include "server/store/headroom.h"
#include "tests/unit/front/resp_rig.h"

static struct rig rig;
static struct client client;

static void start(void) {
    rig = rig_open((struct rig_options){.headroom = headroom_beside(128 * MIB, 256 * MIB)});
    client = client_open(&rig);
}

static void stop(void) {
    client_close(&client);
    rig_close(&rig);
}

static void expect_part(const char *command, const char *part) {
    const char *reply = ask(&client, command);
    ck_assert_msg(strstr(reply, part), "%.200s", reply);
}

START_TEST(bounds_shrink_only_with_little_memory_beside_the_data) {
    const struct {
        uint64_t max_memory, container, fitted;
    } cases[] = {{1024 * MIB, UINT64_MAX, 256 * MIB}, {1024 * MIB, 3072 * MIB, 256 * MIB},
                 {1024 * MIB, 2048 * MIB, 128 * MIB}, {128 * MIB, 256 * MIB, 16 * MIB},
                 {150 * MIB, 300 * MIB, 18 * MIB},    {250 * MIB, 256 * MIB, 8 * MIB},
                 {1024 * MIB, 256 * MIB, 8 * MIB}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct headroom headroom = headroom_beside(cases[i].max_memory, cases[i].container);
        ck_assert_uint_eq(headroom_fit(headroom, 256 * MIB), cases[i].fitted);
        ck_assert_uint_eq(headroom_fit(headroom, MIB), MIB);
    }
    ck_assert_uint_eq(rig.front->budget.max_bytes, 32 * MIB);
}
END_TEST

START_TEST(a_query_and_a_script_are_told_the_bound_in_force) {
    struct buffer command = {0};
    for (int i = 0; i < 200; i++) {
        command.length = 0;
        buffer_printf(&command, "*3\r\n$3\r\nSET\r\n$3\r\n%03d\r\n$100002\r\n\"%0100000d\"\r\n", i,
                      i);
        expect_part(command.bytes, "+OK");
    }
    buffer_free(&command);
    expect_part("ZC.QUERY 'SELECT * FROM default ORDER BY _key'\r\n", "its 16 MiB of memory");
    expect_part("ZC.QUERY 'SELECT * FROM default ORDER BY _key LIMIT 1'\r\n", "\"more\":false");
    expect_part("EVAL \"return #('x'):rep(1024):rep(5000)\" 0\r\n", "memory budget of 4096 KiB");
}
END_TEST

START_TEST(a_subscriber_that_does_not_read_is_dropped_sooner) {
    struct client reader = client_open(&rig);
    ask(&reader, "SUBSCRIBE c\r\n");
    reader.deaf = true;
    struct buffer command = {0};
    buffer_printf(&command, "*3\r\n$7\r\nPUBLISH\r\n$1\r\nc\r\n$%zu\r\n%0*d\r\n", MIB, (int)MIB, 0);
    size_t count = 0;
    for (; reader.needs.fate == CONNECTION_OPEN && count < 100; count++) {
        expect_part(command.bytes, ":1\r\n");
        client_serve(&reader);
    }
    ck_assert_uint_ge(count, 16);
    ck_assert_uint_le(count, 20);
    buffer_free(&command);
    client_close(&reader);
}
END_TEST

START_TEST(answers_kept_for_retries_stay_within_the_bound) {
    static uint8_t results[MIB];
    struct sessions *sessions = &rig.partition->sessions;
    Wire__Outcome outcome = WIRE__OUTCOME__INIT;
    outcome.results = (ProtobufCBinaryData){sizeof results, results};
    for (outcome.index = 1; outcome.index <= 20; outcome.index++) {
        outcome.session = outcome.index;
        sessions_remember(sessions, &outcome, NULL, rig.now.boot_us);
    }
    ck_assert_uint_le(sessions->bytes, 16 * MIB);
    ck_assert_uint_eq(sessions->horizon, 5);
}
END_TEST

START_TEST(a_pipeline_of_writes_is_answered_in_small_parts) {
    expect_part("SETRANGE k 16383 x\r\n", ":16384");
    struct buffer commands = {0};
    for (int i = 0; i < 100; i++) buffer_printf(&commands, "GETEX k PERSIST\r\nINCR n\r\n");
    client.deaf = true;
    client_send(&client, buffer_slice(&commands));
    buffer_free(&commands);
    ck_assert_uint_gt(client.connection->share.bytes, 0);
    ck_assert_uint_lt(client.connection->share.bytes, MIB / 2);
}
END_TEST

START_TEST(a_crowd_of_small_clients_that_do_not_read_is_thinned) {
    static struct client crowd[1500];
    expect_part("SETRANGE k 16383 x\r\n", ":16384");
    struct buffer commands = {0};
    for (int i = 0; i < 1000; i++) buffer_printf(&commands, "GET k\r\n");
    size_t count = 0;
    for (bool is_kept = true; is_kept && count < COUNT_OF(crowd); count++) {
        crowd[count] = client_open(&rig);
        crowd[count].deaf = true;
        client_send(&crowd[count], buffer_slice(&commands));
        is_kept = crowd[count].needs.fate == CONNECTION_OPEN;
    }
    ck_assert_uint_gt(rig.front->budget.bytes, 64 * MIB);
    ck_assert_uint_lt(rig.front->budget.bytes, 65 * MIB);
    expect_part("GET k\r\n", "$16384");
    ck_assert_int_eq(client.needs.fate, CONNECTION_OPEN);
    while (count) client_close(&crowd[--count]);
    buffer_free(&commands);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, start, stop);
    tcase_add_test(tests, bounds_shrink_only_with_little_memory_beside_the_data);
    tcase_add_test(tests, a_query_and_a_script_are_told_the_bound_in_force);
    tcase_add_test(tests, a_subscriber_that_does_not_read_is_dropped_sooner);
    tcase_add_test(tests, a_pipeline_of_writes_is_answered_in_small_parts);
    tcase_add_test(tests, a_crowd_of_small_clients_that_do_not_read_is_thinned);
    tcase_add_test(tests, answers_kept_for_retries_stay_within_the_bound);
}
