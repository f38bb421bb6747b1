#include <stdio.h>
#include <stdlib.h>

#include "server/front/connection.h"
#include "tests/unit/front/resp_rig.h"

#define OK "+OK\r\n"
#define MESSAGE(text) "3\r\n$7\r\nmessage\r\n$1\r\nc\r\n$1\r\n" text "\r\n"
#define SUBSCRIBED "3\r\n$9\r\nsubscribe\r\n$1\r\nc\r\n:1\r\n"
#define UNSUBSCRIBED "3\r\n$11\r\nunsubscribe\r\n$1\r\nc\r\n:0\r\n"

static struct rig rig;
static struct client reader, other, writer;

static void start(void) {
    rig = rig_open((struct rig_options){0});
    reader = client_open(&rig);
    other = client_open(&rig);
    writer = client_open(&rig);
}

static void stop(void) {
    client_close(&reader);
    client_close(&other);
    client_close(&writer);
    ck_assert_uint_eq(rig.front->mail_bytes, 0);
    ck_assert_uint_eq(partition_topics(rig.partition)->subscriber_count, 0);
    rig_close(&rig);
}

static const char *pushed(struct client *client) {
    client_serve(client);
    return heard(client);
}

START_TEST(each_subscriber_gets_a_message_in_its_own_form) {
    ask(&other, "HELLO 3\r\n");
    ck_assert_str_eq(ask(&reader, "SUBSCRIBE c\r\n"), "*" SUBSCRIBED);
    ck_assert_str_eq(ask(&other, "SUBSCRIBE c\r\n"), ">" SUBSCRIBED);
    ask(&other, "PSUBSCRIBE ? d*\r\n");
    ck_assert_str_eq(ask(&writer, "PUBLISH c 1\r\nPUBLISH cc 2\r\n"), ":3\r\n:0\r\n");
    ck_assert_str_eq(pushed(&reader), "*" MESSAGE("1"));
    ck_assert_str_eq(pushed(&other),
                     ">" MESSAGE("1") ">4\r\n$8\r\npmessage\r\n$1\r\n?\r\n$1\r\nc\r\n$1\r\n1\r\n");
    ck_assert_ptr_null(reader.connection->workspace);
}
END_TEST

START_TEST(an_own_message_follows_the_reply_and_precedes_the_unsubscription) {
    ask(&reader, "HELLO 3\r\n");
    ck_assert_str_eq(ask(&reader, "PUBLISH c 0\r\nSUBSCRIBE c\r\nPUBLISH c 1\r\nUNSUBSCRIBE\r\n"
                                  "PUBLISH c 2\r\n"),
                     ":0\r\n>" SUBSCRIBED ":1\r\n>" MESSAGE("1") ">" UNSUBSCRIBED ":0\r\n");
}
END_TEST

/* With and without the log that a lone node keeps for ZC.EVENTS. */
START_TEST(a_script_that_is_rolled_back_publishes_nothing) {
    if (_i) ask(&writer, "ZC.EVENTS NOW\r\n");
    ask(&reader, "SUBSCRIBE c\r\n");
    ask(&writer, "PUBLISH c 1\r\n"
                 "EVAL \"redis.call('publish', 'c', 2) error('no')\" 0\r\n"
                 "EVAL \"redis.call('publish', 'c', 3)\" 0\r\n"
                 "EVAL_RO \"redis.call('publish', 'c', 4)\" 0\r\n");
    ck_assert_str_eq(pushed(&reader), "*" MESSAGE("1") "*" MESSAGE("3"));
}
END_TEST

START_TEST(reset_ends_subscriptions) {
    ask(&reader, "SUBSCRIBE c\r\nPSUBSCRIBE *\r\n");
    ck_assert_str_eq(ask(&writer, "PUBSUB CHANNELS\r\nPUBSUB NUMPAT\r\n"),
                     "*1\r\n$1\r\nc\r\n:1\r\n");
    ck_assert_str_eq(ask(&reader, "RESET\r\n"), "+RESET\r\n");
    ck_assert_str_eq(ask(&writer, "PUBSUB NUMSUB c\r\nPUBLISH c 1\r\n"),
                     "*2\r\n$1\r\nc\r\n:0\r\n:0\r\n");
}
END_TEST

START_TEST(more_channels_than_a_turn_can_list_are_each_listed_once) {
    enum { COUNT = 10000 };
    struct buffer command = {0};
    buffer_printf(&command, "*%d\r\n$9\r\nSUBSCRIBE\r\n", COUNT + 1);
    for (int i = 0; i < COUNT; i++) buffer_printf(&command, "$5\r\nc%04d\r\n", i);
    ask(&reader, command.bytes);
    buffer_free(&command);

    bool seen[COUNT] = {0};
    const char *list = ask(&writer, _i ? "EVAL \"return redis.call('pubsub', 'channels')\" 0\r\n"
                                       : "PUBSUB CHANNELS c*\r\n");
    ck_assert_int_eq(strtol(list + 1, NULL, 10), COUNT);
    for (const char *name = list; (name = strchr(name + 1, 'c'));)
        seen[strtol(name + 1, NULL, 10)] = true;
    ck_assert_ptr_null(memchr(seen, false, sizeof seen));
}
END_TEST

START_TEST(a_subscriber_that_does_not_read_is_dropped_alone) {
    ask(&reader, "SUBSCRIBE c\r\n");
    ask(&other, "SUBSCRIBE c\r\n");
    reader.deaf = true;
    struct buffer command = {0};
    buffer_printf(&command, "*3\r\n$7\r\nPUBLISH\r\n$1\r\nc\r\n$%zu\r\n%0*d\r\n", MIB, (int)MIB, 0);
    size_t count = 0;
    for (; reader.needs.fate == CONNECTION_OPEN && count < 100; count++) {
        ck_assert_str_eq(ask(&writer, command.bytes), ":2\r\n");
        ck_assert_uint_gt(strlen(pushed(&other)), MIB);
        client_serve(&reader);
    }
    ck_assert_int_eq(reader.needs.fate, CONNECTION_DROPPED);
    ck_assert_uint_ge(count, MAX_MAILBOX_BYTES / MIB);
    ck_assert_uint_le(count, MAX_MAILBOX_BYTES / MIB + 4);
    buffer_free(&command);
}
END_TEST

static const char *subscribe_to_many(size_t count, int name_bytes) {
    struct buffer command = {0};
    buffer_printf(&command, "*%zu\r\n$9\r\nSUBSCRIBE\r\n", count + 1);
    for (size_t i = 0; i < count; i++)
        buffer_printf(&command, "$%d\r\n%0*zu\r\n", name_bytes, name_bytes, i);
    const char *reply = ask(&reader, command.bytes);
    buffer_free(&command);
    return reply;
}

START_TEST(subscriptions_are_limited) {
    ck_assert_ptr_nonnull(strstr(subscribe_to_many(1, MAX_CHANNEL_BYTES + 1), "may have 64 KiB"));
    ck_assert_ptr_nonnull(strstr(subscribe_to_many(100001, 6), "100000 channels"));
    ck_assert_ptr_nonnull(strstr(subscribe_to_many(257, MAX_CHANNEL_BYTES), "16 MiB"));
    ck_assert_ptr_nonnull(strstr(subscribe_to_many(5000, 6), ":5000\r\n"));
}
END_TEST

START_TEST(patterns_that_take_too_long_refuse_the_message) {
    char command[16 * KIB];
    for (int i = 0; i < 40; i++) {
        snprintf(command, sizeof command, "PSUBSCRIBE *%0100dx%d\r\n", 0, i);
        ask(&reader, command);
    }
    snprintf(command, sizeof command, "PUBLISH %05000d 1\r\n", 0);
    ck_assert_ptr_nonnull(strstr(ask(&writer, command), "take too long"));
}
END_TEST

static const struct {
    const char *commands, *replies;
} silenced[] = {
    {"PING\r\nCLIENT REPLY OFF\r\nINCR n\r\nPING\r\nnope\r\nCLIENT REPLY ON\r\nINCR n\r\n",
     "+PONG\r\n" OK ":2\r\n"},
    {"CLIENT REPLY SKIP\r\nINCR n\r\nINCR n\r\n", ":2\r\n"},
    {"PING\r\nCLIENT REPLY SKIP\r\nECHO a\r\nECHO b\r\n", "+PONG\r\n$1\r\nb\r\n"},
    {"CLIENT REPLY SKIP\r\nCLIENT REPLY SKIP\r\nINCR n\r\nINCR n\r\n", ":2\r\n"},
    {"CLIENT REPLY OFF\r\nCLIENT REPLY SKIP\r\nPING\r\nPING\r\nRESET\r\n", "+RESET\r\n"},
    {"CLIENT REPLY OFF\r\nSUBSCRIBE c\r\nPING\r\n", "*" SUBSCRIBED},
    {"CLIENT REPLY MAYBE\r\n", "-ERR syntax error\r\n"},
};

START_TEST(client_reply_silences_replies_but_no_push) {
    ck_assert_str_eq(ask(&reader, silenced[_i].commands), silenced[_i].replies);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, start, stop);
    tcase_add_test(tests, each_subscriber_gets_a_message_in_its_own_form);
    tcase_add_test(tests, an_own_message_follows_the_reply_and_precedes_the_unsubscription);
    tcase_add_loop_test(tests, a_script_that_is_rolled_back_publishes_nothing, 0, 2);
    tcase_add_test(tests, reset_ends_subscriptions);
    tcase_add_loop_test(tests, more_channels_than_a_turn_can_list_are_each_listed_once, 0, 2);
    tcase_add_test(tests, a_subscriber_that_does_not_read_is_dropped_alone);
    tcase_add_test(tests, subscriptions_are_limited);
    tcase_add_test(tests, patterns_that_take_too_long_refuse_the_message);
    tcase_add_loop_test(tests, client_reply_silences_replies_but_no_push, 0, COUNT_OF(silenced));
}
