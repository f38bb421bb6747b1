/* Which writes leave an outcome for their retries (L5). */
#include "server/cluster/node.h"
#include "server/ops/table.h"
#include "tests/unit/test.h"

static const struct instant now = {SECOND_US, 1700000000000};

/* The leader of a cluster with no other member. */
static struct partition *open_leader(void) {
    struct partition *node =
        partition_open(&(struct partition_config){.standalone = true, .max_memory = 64 * MIB}, now);
    partition_turn(node, now);
    node->config.standalone = false;
    return node;
}

/* Returns how many records the command took. */
static uint64_t run(struct partition *node, struct ticket ticket, const char *name,
                    const char *expected) {
    const struct slice words[] = {slice_of(name), SLICE("key"), SLICE("value")};
    struct request request = {op_find(words[0]), words, COUNT_OF(words)};
    struct call call = {.batch = {SLICE(""), &request, 1},
                        .writes = true,
                        .ticket = ticket,
                        .timeout_us = SECOND_US,
                        .reply.form = REPLY_RESP2};
    uint64_t earlier_index = node->log.last_index;
    partition_submit(node, &call, now);
    leader_turn(node);
    for (struct action action; partition_next_action(node, &action);) continue;
    ck_assert(call.passage.finished);
    ck_assert(slice_equals(buffer_slice(&call.reply.columns.bytes), slice_of(expected)));
    columns_free(&call.reply.columns);
    return node->log.last_index - earlier_index;
}

START_TEST(a_write_that_changes_nothing_needs_no_record) {
    struct partition *node = open_leader();
    const struct ticket lent = {0};
    ck_assert_uint_eq(run(node, lent, "setnx", ":1\r\n"), 1);
    ck_assert_uint_gt(node->sessions.bytes, 0);
    ck_assert_uint_eq(run(node, lent, "setnx", ":0\r\n"), 0);
    ck_assert_uint_eq(run(node, lent, "del", ":1\r\n"), 1);
    ck_assert_uint_eq(run(node, lent, "del", ":0\r\n"), 0);
    ck_assert_uint_eq(run(node, lent, "publish", ":0\r\n"), 1);
    partition_close(node);
}
END_TEST

START_TEST(under_a_clients_own_ticket_it_still_runs_only_once) {
    struct partition *node = open_leader();
    const struct ticket own = {.session = 7, .seq = 1, .since = {node->view.cluster_id, 0}};
    ck_assert_uint_eq(run(node, own, "del", ":0\r\n"), 1);
    run(node, (struct ticket){0}, "setnx", ":1\r\n");
    ck_assert_uint_eq(run(node, own, "del", ":0\r\n"), 0);
    run(node, (struct ticket){0}, "setnx", ":0\r\n");
    partition_close(node);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_write_that_changes_nothing_needs_no_record);
    tcase_add_test(tests, under_a_clients_own_ticket_it_still_runs_only_once);
}
