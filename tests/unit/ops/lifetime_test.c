/* Where a TTL rule applies. tests/unit/script has what rules can do. */
#include "tests/unit/ops/leader.h"

static struct leader *open_with_rule(const char *rule) {
    struct leader *leader = leader_open_unbounded();
    ck_assert_str_eq(run(leader, "ZC.CACHE SET 0 DEFAULT-TTL 7s PARAM n=10 TTL-RULE %s", rule),
                     "+OK\r\n");
    return leader;
}

START_TEST(the_rule_applies_wherever_the_default_ttl_would) {
    struct leader *leader = open_with_rule("value*params.n");
    const struct {
        const char *write;
        int ttl_s;
    } steps[] = {
        {"SET k 1", 10},       {"GETSET k 2", 20},      {"MSET j 1 k 3", 30},
        {"INCR k", 30},        {"SET k 9 KEEPTTL", 30}, {"SET k 0 EX 4", 4},
        {"SETEX k 5 0", 5},    {"SET k 0", -2},         {"SETNX k 4", 40},
        {"MSET k 1 k -1", -2}, {"DECR k", -2},          {"INCRBY k 5", 50},
        {"SET k text", 7},     {"SET k text NX", 7},    {"MSET k text", 7},
        {"GETSET k 0", -2},    {"MSETNX k 6", 60},      {"ZC.RESTORE k 0 0 0", -1},
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        ck_assert(run(leader, "%s", steps[i].write)[0] != '-');
        ck_assert_msg(integer_in(run(leader, "TTL k")) == steps[i].ttl_s, "%s", steps[i].write);
    }
    EXPECT_PART(leader, "ZC.CACHE LIST 0", "\"rule_errors\":2,\"last_rule_error\":\"");
    leader_close(leader);
}
END_TEST

START_TEST(a_successor_runs_the_rule_with_the_latest_parameters) {
    struct leader *leader = open_with_rule("value*params.n"), *successor = leader_open_unbounded();
    EXPECT(leader, "SET k 1", "+OK");
    EXPECT(leader, "ZC.CACHE SET 0 PARAM n=100", "+OK");
    EXPECT(leader, "SET j 1", "+OK");
    ship_effects(leader, successor->context.dataset);
    EXPECT(successor, "TTL j", ":100");
    EXPECT(successor, "SET k 2", "+OK");
    EXPECT(successor, "TTL k", ":200");
    leader_close(leader);
    leader_close(successor);
}
END_TEST

START_TEST(a_costly_rule_takes_many_turns_and_each_failure_counts_once) {
    struct leader *leader = leader_open_unbounded();
    run_words(leader, WORDS(SLICE("ZC.CACHE"), SLICE("SET"), SLICE("0"), SLICE("TTL-RULE"),
                            SLICE("(function() while true do end end)()")));
    EXPECT(leader, "MSET a 1 b 1 c 1 d 1 e 1 f 1", "+OK");
    ck_assert_uint_ge(leader->turns, 3);
    EXPECT_PART(leader, "ZC.CACHE LIST 0", "\"entries\":6,");
    EXPECT_PART(leader, "ZC.CACHE LIST 0", "\"rule_errors\":6,");

    struct request set = request_of(WORDS(SLICE("SET"), SLICE("k"), SLICE("v")));
    struct request sets[] = {set, set, set, set};
    ck_assert_uint_lt(leader_turn(leader, sets, COUNT_OF(sets), &(struct task *){NULL}), 3);
    leader_close(leader);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_rule_applies_wherever_the_default_ttl_would);
    tcase_add_test(tests, a_successor_runs_the_rule_with_the_latest_parameters);
    tcase_add_test(tests, a_costly_rule_takes_many_turns_and_each_failure_counts_once);
}
