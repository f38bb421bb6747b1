/* ZC.EVENTS on a partition that runs alone, with the time in the test's hands. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "server/cluster/node.h"
#include "server/ops/table.h"
#include "tests/unit/test.h"

enum { CURSOR_DIGITS = 64 };

#define PAGE_HEAD "*2\r\n$64\r\n"
#define BACKLOG_BYTES (256 * KIB)

struct command {
    struct call call;
    struct request request;
    struct slice words[16];
    char line[256];
};

static struct partition *node;
static struct instant now;
static char cursor[CURSOR_DIGITS + 1];
static struct buffer shown;

static void turn(uint64_t after_ms) {
    now.boot_us += after_ms * MS_US;
    now.wall_ms += after_ms;
    partition_turn(node, now);
    for (struct action action; partition_next_action(node, &action);) continue;
}

static void settle(uint64_t after_ms) {
    turn(after_ms);
    while (partition_wants_turn(node)) turn(0);
}

static void open_node(void) {
    now = (struct instant){SECOND_US, 1700000000000};
    node = partition_open(&(struct partition_config){.standalone = true,
                                                     .max_memory = 256 * MIB,
                                                     .backlog_bytes = BACKLOG_BYTES},
                          now);
    settle(0);
}

static void close_node(void) {
    partition_close(node);
    buffer_free(&shown);
}

static void submit(struct command *command, const char *cache, const struct slice *words,
                   size_t count) {
    command->request = (struct request){op_find(words[0]), words, count};
    command->call = (struct call){.batch = {slice_of(cache), &command->request, 1},
                                  .writes = request_writes(&command->request),
                                  .timeout_us = 3600 * SECOND_US,
                                  .reply.form = REPLY_RESP2};
    partition_submit(node, &command->call, now);
}

/* The command's words lie between spaces. */
PRINTF_LIKE(3, 4)
static void begin(struct command *command, const char *cache, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command->line, sizeof command->line, format, arguments);
    va_end(arguments);
    size_t count = 0;
    char *rest = command->line;
    do command->words[count++] = slice_of(strsep(&rest, " "));
    while (rest);
    submit(command, cache, command->words, count);
}

/* An error, or the strings of the reply, each before a space. A page's cursor is kept instead. */
static const char *finish(struct command *command) {
    ck_assert_msg(command->call.passage.finished, "no answer to %s", command->line);
    struct buffer *reply = &command->call.reply.columns.bytes;
    *buffer_reserve(reply, 1) = '\0';
    char *text = reply->bytes, *rest;
    if (strncmp(text, PAGE_HEAD, strlen(PAGE_HEAD)) == 0) {
        memcpy(cursor, text + strlen(PAGE_HEAD), CURSOR_DIGITS);
        text += strlen(PAGE_HEAD) + CURSOR_DIGITS;
    }
    shown.length = 0;
    for (char *line = strtok_r(text, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest))
        if (*line != '*' && *line != '$') buffer_printf(&shown, "%s ", line);
    *buffer_reserve(&shown, 1) = '\0';
    columns_free(&command->call.reply.columns);
    return shown.bytes;
}

static const char *run_in(const char *cache, const char *line) {
    struct command command;
    begin(&command, cache, "%s", line);
    settle(0);
    return finish(&command);
}

static void run(const char *line) {
    const char *reply = run_in("", line);
    ck_assert_msg(*reply != '-', "%s", reply);
}

static const char *events_in(const char *cache, const char *options) {
    char line[256];
    snprintf(line, sizeof line, "ZC.EVENTS %s%s", cursor, options);
    return run_in(cache, line);
}

#define EXPECT_EVENTS(options, expected) ck_assert_str_eq(events_in("", options), expected)

/* One record, of keys and values with random lengths. Notes the events that it should give. */
static void set_many(size_t count, struct buffer *expected) {
    uint64_t seed = count;
    struct slice *words = must_allocate((1 + 2 * count) * sizeof *words);
    char(*keys)[8] = must_allocate(count * sizeof *keys), value[200];
    memset(value, 'v', sizeof value);
    words[0] = SLICE("MSET");
    for (size_t i = 0; i < count; i++) {
        snprintf(keys[i], sizeof keys[i], "k%u", (unsigned)(i % 1000000));
        words[1 + 2 * i] = slice_of(keys[i]);
        words[2 + 2 * i] = (struct slice){value, 1 + random_below(&seed, sizeof value)};
        if (expected)
            buffer_printf(expected, "put %s %.*s ", keys[i], (int)words[2 + 2 * i].length, value);
    }
    struct command command = {0};
    submit(&command, "", words, 1 + 2 * count);
    settle(0);
    ck_assert_str_eq(finish(&command), "+OK ");
    free(keys);
    free(words);
}

START_TEST(each_change_is_one_event_and_a_new_ttl_is_none) {
    run("SET early 0");
    run("ZC.CACHE SET default MAX-ENTRIES 2");
    run("ZC.EVENTS NOW");
    run("DEL early absent");
    run("SET a 1");
    run("PEXPIRE a 50");
    run_in("1", "SET elsewhere 1");
    settle(5000);
    EXPECT_EVENTS("", "delete early put a expire a ");
    run("MSET b 2 c 3");
    run("ZC.RESTORE d 4 0 0");
    run("FLUSHDB");
    const char *events = events_in("", " VALUES");
    ck_assert_msg(strcmp(events, "put b 2 put c 3 evict b put d 4 clear ") == 0 ||
                      strcmp(events, "put b 2 put c 3 put d 4 evict b clear ") == 0,
                  "%s", events);
    run("MSET ab 1 ba 2");
    run("FLUSHALL");
    EXPECT_EVENTS(" PREFIX a", "put ab clear ");
    EXPECT_EVENTS("", "");
}
END_TEST

START_TEST(a_record_larger_than_the_backlog_comes_in_pages) {
    struct buffer expected = {0}, got = {0};
    run("ZC.EVENTS NOW");
    set_many(30000, &expected);
    size_t pages = 0;
    for (; *events_in("", " VALUES"); pages++) buffer_append(&got, buffer_slice(&shown));
    ck_assert_uint_ge(pages, 4);
    ck_assert(slice_equals(buffer_slice(&got), buffer_slice(&expected)));
    buffer_free(&expected);
    buffer_free(&got);
}
END_TEST

START_TEST(a_prefix_that_matches_little_is_sliced_too) {
    run("ZC.EVENTS NOW");
    set_many(12000, NULL);
    settle(10);
    EXPECT_EVENTS(" PREFIX k11999 WAIT 1000", "");
    EXPECT_EVENTS(" PREFIX k11999", "put k11999 ");
}
END_TEST

START_TEST(subscribers_share_one_turns_work) {
    struct command polls[6];
    run("ZC.EVENTS NOW");
    set_many(10000, NULL);
    for (size_t i = 0; i < COUNT_OF(polls); i++) begin(&polls[i], "", "ZC.EVENTS %s", cursor);
    turn(0);
    ck_assert(!polls[COUNT_OF(polls) - 1].call.passage.finished);
    settle(0);
    for (size_t i = 0; i < COUNT_OF(polls); i++)
        ck_assert(strncmp(finish(&polls[i]), "put k0 put k1 ", 14) == 0);
}
END_TEST

START_TEST(a_poll_sleeps_until_a_match_or_its_time) {
    struct command poll;
    run("ZC.EVENTS NOW");
    begin(&poll, "", "ZC.EVENTS %s PREFIX a WAIT 100", cursor);
    settle(50);
    run("SET b 1");
    settle(49);
    ck_assert(!poll.call.passage.finished);
    settle(1);
    ck_assert_str_eq(finish(&poll), "");

    begin(&poll, "", "ZC.EVENTS %s WAIT 100", cursor);
    settle(10);
    run("SET a 1");
    ck_assert_str_eq(finish(&poll), "put a ");
}
END_TEST

START_TEST(writes_in_quick_succession_come_as_a_batch) {
    struct command poll;
    run("ZC.EVENTS NOW");
    settle(10);
    run("SET a 1");
    EXPECT_EVENTS(" WAIT 100", "put a ");
    begin(&poll, "", "ZC.EVENTS %s WAIT 100", cursor);
    run("SET b 1");
    run("SET c 1");
    ck_assert_uint_le(partition_turn(node, now), now.boot_us + 2 * MS_US);
    settle(2);
    ck_assert_str_eq(finish(&poll), "put b put c ");
}
END_TEST

START_TEST(a_cursor_behind_the_backlog_or_of_another_log_has_missed) {
    run("ZC.EVENTS NOW");
    for (int i = 0; i < 8; i++) set_many(1000, NULL);
    ck_assert_uint_lt(log_bytes_after(&node->log, node->log.base_index), 2 * BACKLOG_BYTES);
    EXPECT_EVENTS("", "missed ");
    run("SET a 1");
    EXPECT_EVENTS("", "put a ");
    cursor[0] = cursor[0] == '0' ? '1' : '0';
    EXPECT_EVENTS("", "missed ");
    EXPECT_EVENTS("", "");
}
END_TEST

START_TEST(a_drop_is_a_clear_and_a_namesake_has_missed) {
    run("ZC.CACHE CREATE stock");
    run_in("stock", "ZC.EVENTS NOW");
    run_in("stock", "SET a 1");
    run("ZC.CACHE DROP stock");
    ck_assert_str_eq(events_in("stock", " WAIT 100"), "put a clear ");
    ck_assert_ptr_nonnull(strstr(events_in("stock", ""), "-ERR the selected cache was dropped"));
    run("ZC.CACHE CREATE stock");
    ck_assert_str_eq(events_in("stock", ""), "missed ");
    run_in("stock", "SET b 1");
    ck_assert_str_eq(events_in("stock", ""), "put b ");
}
END_TEST

START_TEST(a_lone_node_keeps_a_log_only_for_subscribers) {
    struct command poll;
    run("SET a 1");
    ck_assert_uint_eq(node->log.records.capacity, 0);
    run("ZC.EVENTS NOW");
    begin(&poll, "", "ZC.EVENTS %s WAIT 1000000", cursor);
    settle(0);
    settle(500000);
    run("SET b 1");
    settle(2);
    ck_assert_str_eq(finish(&poll), "put b ");
    settle(59000);
    ck_assert(node_keeps_log(node));

    run("SET c 1 PX 5000");
    EXPECT_EVENTS("", "put c ");
    now.boot_us += 61 * SECOND_US;
    settle(0);
    ck_assert(!node_keeps_log(node));
    ck_assert_uint_eq(node->log.records.capacity, 0);
    settle(10000); /* an expiry takes no index, unlike a write */
    EXPECT_EVENTS("", "missed ");
    run("SET d 1");
    EXPECT_EVENTS("", "put d ");
}
END_TEST

START_TEST(wrong_words_are_refused_and_a_mangled_cursor_does_no_harm) {
    ck_assert_ptr_nonnull(strstr(run_in("", "ZC.EVENTS 0"), "invalid cursor"));
    ck_assert_ptr_nonnull(strstr(run_in("", "ZC.EVENTS NOW PREFIX"), "syntax error"));
    ck_assert_ptr_nonnull(strstr(run_in("", "ZC.EVENTS NOW WAIT -1"), "WAIT must be from 0"));
    run("ZC.EVENTS NOW");
    set_many(20, NULL);
    char start[sizeof cursor];
    memcpy(start, cursor, sizeof start);
    uint64_t seed = 1;
    size_t refusals = 0;
    for (int i = 0; i < 500; i++) {
        snprintf(cursor, sizeof cursor, "%.48s%08x%08x", start, (unsigned)random_below(&seed, 120),
                 (unsigned)random_below(&seed, 2500));
        refusals += strstr(events_in("", " VALUES"), "invalid cursor") != NULL;
    }
    ck_assert_uint_gt(refusals, 450);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, open_node, close_node);
    tcase_add_test(tests, each_change_is_one_event_and_a_new_ttl_is_none);
    tcase_add_test(tests, a_record_larger_than_the_backlog_comes_in_pages);
    tcase_add_test(tests, a_prefix_that_matches_little_is_sliced_too);
    tcase_add_test(tests, subscribers_share_one_turns_work);
    tcase_add_test(tests, a_poll_sleeps_until_a_match_or_its_time);
    tcase_add_test(tests, writes_in_quick_succession_come_as_a_batch);
    tcase_add_test(tests, a_cursor_behind_the_backlog_or_of_another_log_has_missed);
    tcase_add_test(tests, a_drop_is_a_clear_and_a_namesake_has_missed);
    tcase_add_test(tests, a_lone_node_keeps_a_log_only_for_subscribers);
    tcase_add_test(tests, wrong_words_are_refused_and_a_mangled_cursor_does_no_harm);
}
