#include "tests/unit/client/script.h"

static void send_one(uint64_t timeout_ms) {
    SUBMIT(timeout_ms, INCREMENT("k"));
    pass_ms(0);
}

/* Leaves the client on its chosen node, with a write unanswered. */
static void settle_and_send(uint64_t timeout_ms) {
    send_one(1000);
    answer();
    pass_ms(3000);
    send_one(timeout_ms);
}

START_TEST(dead_and_frozen_nodes_in_the_list_cost_no_time) {
    begin(3, C);
    script.nodes[A].state = FROZEN;
    script.nodes[B].state = DOWN;
    send_one(1000);
    ck_assert_int_eq(script.last.node, C);
    answer();
    pass_ms(3000);
    ck_assert_uint_eq(script.open_links, 1);
}
END_TEST

START_TEST(a_follower_serves_until_the_leader_is_found) {
    begin(1, B);
    send_one(1000);
    ck_assert_int_eq(script.last.node, A);
    answer();
    send_one(1000);
    ck_assert_int_eq(script.last.node, B);
    ck_assert_uint_eq(script.sendings, 2);
    ck_assert_uint_eq(script.open_links, 1);
}
END_TEST

START_TEST(a_leaders_address_that_leads_elsewhere_is_left_alone_and_seldom_tried) {
    begin(1, B);
    if (_i == 0) script.nodes[B].cluster_id = 1234;
    if (_i == 1) script.nodes[B].state = DENYING;
    if (_i == 2) script.nodes[B].state = FROZEN;
    for (int second = 0; second < 120; second++) {
        script.call_count = 0;
        script.calls[0].finished = false;
        send_one(1000);
        ck_assert_int_eq(script.last.node, A);
        answer();
        ck_assert_int_eq(status_of(&script.calls[0], 0), ZC_OK);
        pass_ms(1000);
    }
    ck_assert_uint_ge(script.nodes[B].dials, 3);
    ck_assert_uint_le(script.nodes[B].dials, 10);
}
END_TEST

START_TEST(a_frozen_leader_is_left_before_the_election_ends) {
    begin(1, A);
    settle_and_send(10000);
    script.nodes[A].state = FROZEN;
    pass_ms(450);
    ck_assert_int_eq(script.last.node, A);
    pass_ms(100);
    ck_assert_int_ne(script.last.node, A);
    pass_ms(500);
    ck_assert_uint_eq(script.sendings, 3);
}
END_TEST

START_TEST(a_cut_off_leader_is_left_soon_after_another_is_elected) {
    begin(3, A);
    settle_and_send(10000);
    pass_ms(1050);
    ck_assert_uint_eq(script.sendings, 2);
    elect(C, B);
    elect(C, C);
    pass_ms(60);
    ck_assert_int_eq(script.last.node, C);
}
END_TEST

START_TEST(short_timeouts_do_not_hide_a_cut_off_leader) {
    begin(3, A);
    send_one(1000);
    answer();
    elect(C, C);
    for (int i = 0; i < 4 && script.last.node == A; i++) {
        send_one(100);
        pass_ms(95);
        respond(WIRE__VERDICT__NOT_APPLIED, 1);
        pass_ms(10);
    }
    ck_assert_int_eq(script.last.node, C);
}
END_TEST

START_TEST(a_silent_link_to_a_live_node_is_replaced_ever_more_slowly) {
    begin(3, A);
    settle_and_send(60000);
    pass_ms(2900);
    ck_assert_uint_eq(script.sendings, 2);
    pass_ms(200);
    ck_assert_uint_eq(script.sendings, 3);
    ck_assert_int_eq(script.last.node, A);
    pass_ms(5000);
    ck_assert_uint_eq(script.sendings, 3);
    answer();
    ck_assert_uint_eq(script.open_links, 1);
}
END_TEST

START_TEST(with_no_leader_anywhere_a_write_stays_put_and_is_not_applied) {
    begin(3, NOBODY);
    send_one(10000);
    pass_ms(script.last.timeout_ms);
    respond(WIRE__VERDICT__NOT_APPLIED, 1);
    ck_assert_uint_eq(script.sendings, 1);
    ck_assert_int_eq(status_of(&script.calls[0], 0), ZC_NOT_APPLIED);
    ck_assert_ptr_nonnull(strstr(script.calls[0].results[0].bytes.data, "no leader"));
}
END_TEST

START_TEST(a_node_that_has_a_leader_is_preferred) {
    begin(1, C);
    script.nodes[A].leader = NOBODY;
    script.nodes[C].state = DOWN;
    send_one(1000);
    pass_ms(20);
    ck_assert_int_eq(script.last.node, B);
}
END_TEST

START_TEST(a_denial_fails_calls_at_once_unless_another_node_accepts) {
    begin(2, B);
    script.nodes[A].state = script.nodes[B].state = DENYING;
    send_one(10000);
    ck_assert_int_eq(status_of(&script.calls[0], 0), ZC_DENIED);
    ck_assert_str_eq(script.calls[0].results[0].bytes.data, "denied: a: bad password");

    script.nodes[B].state = UP;
    send_one(10000);
    answer();
    ck_assert_int_eq(status_of(&script.calls[1], 0), ZC_OK);
}
END_TEST

START_TEST(redialling_backs_off_but_finds_a_node_soon) {
    begin(1, A);
    script.nodes[A].state = DOWN;
    send_one(10000);
    pass_ms(5000);
    ck_assert_uint_le(script.nodes[A].dials, 35);
    script.nodes[A].state = UP;
    pass_ms(260);
    ck_assert_uint_eq(script.sendings, 1);
}
END_TEST

START_TEST(zookeeper_is_asked_again_only_when_no_known_node_answers) {
    begin(0, A);
    send_one(10000);
    pass_ms(100);
    ck_assert_uint_eq(script.discoveries, 1);
    engine_discovered(script.engine, node_names, 1, "", script.now_us);
    pass_ms(0);
    answer();

    pass_ms(1000);
    script.nodes[A].state = DOWN;
    send_one(10000);
    cut_link();
    ck_assert_uint_eq(script.discoveries, 1);

    script.nodes[B].state = script.nodes[C].state = DOWN;
    cut_link();
    pass_ms(200);
    ck_assert_uint_eq(script.discoveries, 2);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, end);
    tcase_add_loop_test(
        tests, a_leaders_address_that_leads_elsewhere_is_left_alone_and_seldom_tried, 0, 3);
    tcase_add_test(tests, dead_and_frozen_nodes_in_the_list_cost_no_time);
    tcase_add_test(tests, a_follower_serves_until_the_leader_is_found);
    tcase_add_test(tests, a_frozen_leader_is_left_before_the_election_ends);
    tcase_add_test(tests, a_cut_off_leader_is_left_soon_after_another_is_elected);
    tcase_add_test(tests, short_timeouts_do_not_hide_a_cut_off_leader);
    tcase_add_test(tests, a_silent_link_to_a_live_node_is_replaced_ever_more_slowly);
    tcase_add_test(tests, with_no_leader_anywhere_a_write_stays_put_and_is_not_applied);
    tcase_add_test(tests, a_node_that_has_a_leader_is_preferred);
    tcase_add_test(tests, a_denial_fails_calls_at_once_unless_another_node_accepts);
    tcase_add_test(tests, redialling_backs_off_but_finds_a_node_soon);
    tcase_add_test(tests, zookeeper_is_asked_again_only_when_no_known_node_answers);
}
