#include <stdlib.h>

#include "tests/unit/client/script.h"

static void begin_at_the_leader(void) {
    begin(3, A);
}

static void take_all_down(void) {
    for (int i = 0; i < NODE_COUNT; i++) script.nodes[i].state = DOWN;
}

START_TEST(calls_that_wait_travel_together_and_no_write_overtakes_a_read) {
    struct call *read = SUBMIT(1000, GET("k"));
    pass_ms(0);
    struct call *first = SUBMIT(1000, INCREMENT("k")), *second = SUBMIT(1000, GET("x"), GET("y"));
    pass_ms(100);
    ck_assert_uint_eq(script.sendings, 1);

    answer();
    ck_assert(read->finished && !first->finished);
    ck_assert_str_eq(script.last.words, "INCRBY k 1;GET x;GET y;");
    ck_assert_uint_eq(script.last.ticket.answered_below, 2);
    answer();
    ck_assert_int_eq(first->results[0].integer, 2);
    ck_assert_int_eq(second->results[1].integer, 4);
    ck_assert_uint_eq(engine_turn(script.engine, script.now_us), UINT64_MAX);
}
END_TEST

START_TEST(a_request_names_one_cache) {
    submit(1000, "red", &(zc_op)GET("k"), 1);
    submit(1000, "blue", &(zc_op)GET("k"), 1);
    pass_ms(0);
    ck_assert_str_eq(script.last.cache, "red");
    ck_assert_uint_eq(script.last.count, 1);
    answer();
    ck_assert_str_eq(script.last.cache, "blue");
}
END_TEST

START_TEST(a_long_batch_is_cut_into_requests) {
    enum { COUNT = 2500 };
    zc_op *ops = calloc(COUNT, sizeof *ops);
    zc_result *results = calloc(COUNT, sizeof *results);
    struct call call = {.job = {ops, results, COUNT, "", .deadline_us = UINT64_MAX}};
    engine_submit(script.engine, &call.job, script.now_us);
    for (pass_ms(0); !call.finished; answer()) ck_assert_uint_le(script.last.count, 1024);
    ck_assert_uint_eq(script.sendings, 3);
    for (int i = 0; i < COUNT; i++) ck_assert_int_eq(results[i].integer, i + 1);
    free(ops);
    free(results);
}
END_TEST

START_TEST(a_resend_keeps_its_ticket_and_starts_at_the_first_unanswered_command) {
    struct call *call = SUBMIT(1000, INCREMENT("x"), INCREMENT("y"), GET("z"));
    pass_ms(0);
    Wire__Ticket first = script.last.ticket;
    SUBMIT(1000, GET("later"));
    script.nodes[A].index = script.nodes[B].index = 99;
    respond(WIRE__VERDICT__ANSWERED, 1);

    script.nodes[A].state = DOWN;
    cut_link();
    ck_assert_int_eq(script.last.node, B);
    ck_assert_str_eq(script.last.words, "INCRBY y 1;GET z;");
    ck_assert_uint_eq(script.last.ticket.session, first.session);
    ck_assert_uint_eq(script.last.ticket.seq, first.seq + 1);
    ck_assert_uint_eq(script.last.ticket.index, 10);
    answer();
    ck_assert_int_eq(status_of(call, 2), ZC_OK);
    ck_assert_uint_eq(script.last.ticket.index, 99);
}
END_TEST

START_TEST(at_the_deadline_only_a_write_that_was_sent_is_in_doubt) {
    struct call *sent = SUBMIT(1000, GET("k"), INCREMENT("k"));
    pass_ms(0);
    struct call *waiting = SUBMIT(1000, INCREMENT("k"));
    take_all_down();
    cut_link();
    pass_ms(999);
    ck_assert(!sent->finished);
    pass_ms(3);
    ck_assert_int_eq(status_of(sent, 0), ZC_NOT_APPLIED);
    ck_assert_int_eq(status_of(sent, 1), ZC_MAYBE_APPLIED);
    ck_assert_int_eq(status_of(waiting, 0), ZC_NOT_APPLIED);
    ck_assert_ptr_nonnull(strstr(sent->results[1].bytes.data, "refused"));
}
END_TEST

START_TEST(a_request_that_never_left_whole_is_not_in_doubt) {
    script.blocked = true;
    struct call *call = SUBMIT(1000, INCREMENT("k"));
    pass_ms(0);
    take_all_down();
    cut_link();
    pass_ms(1000);
    ck_assert_int_eq(status_of(call, 0), ZC_NOT_APPLIED);
}
END_TEST

START_TEST(a_write_that_was_not_applied_is_never_sent_again) {
    struct call *hasty = SUBMIT(100, INCREMENT("hasty"));
    struct call *patient = SUBMIT(5000, INCREMENT("patient"));
    pass_ms(0);
    ck_assert_uint_lt(script.last.timeout_ms, 100);
    pass_ms(script.last.timeout_ms);
    respond(WIRE__VERDICT__NOT_APPLIED, 2);
    ck_assert_int_eq(status_of(hasty, 0), ZC_NOT_APPLIED);
    pass_ms(20);
    ck_assert_str_eq(script.last.words, "INCRBY patient 1;");
    answer();
    ck_assert_int_eq(status_of(patient, 0), ZC_OK);
}
END_TEST

START_TEST(a_verdict_on_a_resend_does_not_clear_an_earlier_doubt) {
    struct call *call = SUBMIT(100, INCREMENT("k"));
    pass_ms(0);
    cut_link();
    pass_ms(95);
    respond(WIRE__VERDICT__NOT_APPLIED, 1);
    pass_ms(10);
    ck_assert_int_eq(status_of(call, 0), ZC_MAYBE_APPLIED);
}
END_TEST

START_TEST(a_doubtful_batch_is_resent_whole_after_one_of_its_calls_expired) {
    struct call *hasty = SUBMIT(100, INCREMENT("x")), *patient = SUBMIT(5000, INCREMENT("y"));
    pass_ms(110);
    ck_assert_int_eq(status_of(hasty, 0), ZC_MAYBE_APPLIED);
    respond(WIRE__VERDICT__MAYBE_APPLIED, 2);
    pass_ms(20);
    ck_assert_str_eq(script.last.words, "INCRBY x 1;INCRBY y 1;");
    answer();
    ck_assert_int_eq(patient->results[0].integer, 2);
}
END_TEST

START_TEST(a_stale_ticket_is_renewed_if_nothing_can_have_run) {
    struct call *call = SUBMIT(1000, INCREMENT("k"));
    pass_ms(0);
    script.nodes[A].cluster_id = 88;
    script.nodes[A].index = 3;
    respond(WIRE__VERDICT__STALE_TICKET, 1);
    ck_assert_uint_eq(script.last.ticket.cluster_id, 88);
    ck_assert_uint_eq(script.last.ticket.index, 3);
    answer();
    ck_assert_int_eq(status_of(call, 0), ZC_OK);
}
END_TEST

START_TEST(a_stale_resend_leaves_writes_in_doubt_and_retries_the_reads_behind_them) {
    struct call *call = SUBMIT(1000, GET("k"), INCREMENT("k"), GET("after"));
    pass_ms(0);
    cut_link();
    pass_ms(20);
    script.nodes[A].index = 5000;
    respond(WIRE__VERDICT__STALE_TICKET, 3);
    ck_assert_str_eq(script.last.words, "GET after;");
    answer();
    ck_assert_int_eq(status_of(call, 0), ZC_NOT_APPLIED);
    ck_assert_int_eq(status_of(call, 1), ZC_MAYBE_APPLIED);
    ck_assert_int_eq(status_of(call, 2), ZC_OK);
}
END_TEST

START_TEST(a_write_after_a_long_idle_is_not_left_in_doubt_by_a_failover) {
    SUBMIT(1000, GET("k"));
    pass_ms(0);
    answer();
    pass_ms(3600 * 1000);
    struct call *call = SUBMIT(1000, INCREMENT("k"));
    pass_ms(0);
    ck_assert_uint_eq(script.last.ticket.cluster_id, 0);
    cut_link();
    pass_ms(20);
    script.nodes[A].index = 5000;
    respond(WIRE__VERDICT__STALE_TICKET, 1);
    ck_assert_uint_eq(script.last.ticket.index, 5000);
    answer();
    ck_assert_int_eq(status_of(call, 0), ZC_OK);
}
END_TEST

START_TEST(a_response_that_lies_ends_the_link_and_the_batch_is_resent) {
    uint64_t shapes[][2] = {
        {WIRE__KIND__BYTES, 9}, {WIRE__KIND__MAP, UINT64_MAX / 2 + 1}, {99, 0}, {0}, {0}};
    struct call *call = SUBMIT(1000, GET("k"));
    pass_ms(0);
    Wire__Response response = WIRE__RESPONSE__INIT;
    response.seq = _i == 3 ? 2 : 1;
    response.count = _i == 4 ? 2 : 1;
    response.shape = shapes[_i];
    response.n_shape = 2;
    tell(script.last.link, FRAME_RESPONSE, &response.base, SLICE("short"));
    pass_ms(20);
    ck_assert(!call->finished);
    ck_assert_uint_eq(script.sendings, 2);
    answer();
    ck_assert_int_eq(status_of(call, 0), ZC_OK);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, begin_at_the_leader, end);
    tcase_add_loop_test(tests, a_response_that_lies_ends_the_link_and_the_batch_is_resent, 0, 5);
    tcase_add_test(tests, calls_that_wait_travel_together_and_no_write_overtakes_a_read);
    tcase_add_test(tests, a_request_names_one_cache);
    tcase_add_test(tests, a_write_after_a_long_idle_is_not_left_in_doubt_by_a_failover);
    tcase_add_test(tests, a_long_batch_is_cut_into_requests);
    tcase_add_test(tests, a_resend_keeps_its_ticket_and_starts_at_the_first_unanswered_command);
    tcase_add_test(tests, at_the_deadline_only_a_write_that_was_sent_is_in_doubt);
    tcase_add_test(tests, a_request_that_never_left_whole_is_not_in_doubt);
    tcase_add_test(tests, a_write_that_was_not_applied_is_never_sent_again);
    tcase_add_test(tests, a_verdict_on_a_resend_does_not_clear_an_earlier_doubt);
    tcase_add_test(tests, a_doubtful_batch_is_resent_whole_after_one_of_its_calls_expired);
    tcase_add_test(tests, a_stale_ticket_is_renewed_if_nothing_can_have_run);
    tcase_add_test(tests, a_stale_resend_leaves_writes_in_doubt_and_retries_the_reads_behind_them);
}
