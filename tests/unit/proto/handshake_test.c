#include "proto/handshake.h"
#include "tests/unit/test.h"

struct side {
    struct handshake handshake;
    enum handshake_status status;
    struct buffer sent;
    size_t delivered;
};

static struct side caller, node;

static void finish(void) {
    buffer_free(&caller.sent);
    buffer_free(&node.sent);
}

static void begin(const char *given, const char *wanted, const char *cluster) {
    finish();
    caller = (struct side){.handshake = {.password = given, .cluster = cluster, .nonce = {1}}};
    node = (struct side){.handshake = {.password = wanted, .cluster = "blue", .nonce = {2}}};
    handshake_answer(&node.handshake);
    caller.status = handshake_call(&caller.handshake, &caller.sent);
}

static bool deliver(struct side *from, struct side *to) {
    struct frame frame;
    struct slice rest = slice_after(buffer_slice(&from->sent), from->delivered);
    if (frame_parse(rest, MAX_HANDSHAKE_FRAME_BYTES, &frame) != FRAME_WHOLE) return false;
    from->delivered += frame.size;
    to->status = handshake_step(&to->handshake, &frame, &to->sent);
    return true;
}

static void converse(void) {
    while (deliver(&caller, &node) && deliver(&node, &caller)) continue;
}

static void expect_failure(const struct side *side, Wire__Refusal__Cause cause, const char *words) {
    ck_assert_int_eq(side->status, HANDSHAKE_FAILED);
    ck_assert_int_eq(side->handshake.cause, cause);
    ck_assert_msg(strstr(side->handshake.failure, words), "%s", side->handshake.failure);
}

START_TEST(sides_that_agree_finish_without_sending_the_password) {
    const char *password = _i & 1 ? "open sesame" : NULL;
    begin(password, password, _i & 2 ? "blue" : NULL);
    converse();
    ck_assert_int_eq(caller.status, HANDSHAKE_DONE);
    ck_assert_int_eq(node.status, HANDSHAKE_DONE);
    ck_assert_ptr_null(memmem(caller.sent.bytes, caller.sent.length, "sesame", 6));
    ck_assert_ptr_null(memmem(node.sent.bytes, node.sent.length, "sesame", 6));
}
END_TEST

START_TEST(each_password_mistake_is_named) {
    begin("wrong", "right", NULL);
    converse();
    expect_failure(&node, WIRE__REFUSAL__CAUSE__WRONG_PASSWORD, "password is wrong");
    expect_failure(&caller, WIRE__REFUSAL__CAUSE__WRONG_PASSWORD, "password is wrong");

    begin(NULL, "right", NULL);
    converse();
    expect_failure(&caller, WIRE__REFUSAL__CAUSE__WRONG_PASSWORD, "none was given");

    begin("right", NULL, NULL);
    converse();
    expect_failure(&caller, WIRE__REFUSAL__CAUSE__WRONG_PASSWORD, "the node has none");
}
END_TEST

START_TEST(a_node_that_echoes_the_callers_proof_is_refused) {
    begin("right", "unknown", NULL);
    deliver(&caller, &node);
    deliver(&node, &caller);
    deliver(&caller, &caller);
    expect_failure(&caller, WIRE__REFUSAL__CAUSE__WRONG_PASSWORD, "could not prove");
}
END_TEST

START_TEST(an_empty_proof_does_not_pass_for_a_password) {
    begin(NULL, "right", NULL);
    deliver(&caller, &node);
    Wire__Proof proof = WIRE__PROOF__INIT;
    frame_write(&caller.sent, FRAME_PROOF, &proof.base, SLICE(""));
    deliver(&caller, &node);
    expect_failure(&node, WIRE__REFUSAL__CAUSE__WRONG_PASSWORD, "password is wrong");
}
END_TEST

START_TEST(the_proof_covers_both_nonces_and_the_hello) {
    begin("right", "right", "blue");
    deliver(&caller, &node);
    if (_i == 0) node.handshake.nonce[5] ^= 1;
    if (_i == 1) node.handshake.their_nonce[5] ^= 1;
    if (_i == 2) node.handshake.peer = true;
    if (_i == 3) node.handshake.asked_cluster[0] = '\0';
    deliver(&node, &caller);
    deliver(&caller, &node);
    expect_failure(&node, WIRE__REFUSAL__CAUSE__WRONG_PASSWORD, "password is wrong");
}
END_TEST

START_TEST(another_cluster_is_refused_in_printable_words) {
    begin(NULL, NULL, "red\x1b[2J\n");
    converse();
    expect_failure(&node, WIRE__REFUSAL__CAUSE__WRONG_CLUSTER, "\"blue\", not to \"red?[2J?\"");
    expect_failure(&caller, WIRE__REFUSAL__CAUSE__WRONG_CLUSTER, "\"blue\"");
}
END_TEST

START_TEST(another_version_is_refused) {
    begin(NULL, NULL, NULL);
    caller.sent.length = 0;
    Wire__Hello hello = WIRE__HELLO__INIT;
    hello.version = PROTOCOL_VERSION + 1;
    frame_write(&caller.sent, FRAME_HELLO, &hello.base, SLICE(""));
    converse();
    expect_failure(&caller, WIRE__REFUSAL__CAUSE__WRONG_VERSION, "caller version 2");
}
END_TEST

START_TEST(a_proof_cannot_come_before_the_hello) {
    begin(NULL, NULL, NULL);
    caller.sent.bytes[1] = FRAME_PROOF;
    converse();
    expect_failure(&node, WIRE__REFUSAL__CAUSE__BROKEN_FRAME, "unexpected");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, finish);
    tcase_add_loop_test(tests, sides_that_agree_finish_without_sending_the_password, 0, 4);
    tcase_add_test(tests, each_password_mistake_is_named);
    tcase_add_test(tests, a_node_that_echoes_the_callers_proof_is_refused);
    tcase_add_test(tests, an_empty_proof_does_not_pass_for_a_password);
    tcase_add_loop_test(tests, the_proof_covers_both_nonces_and_the_hello, 0, 4);
    tcase_add_test(tests, another_cluster_is_refused_in_printable_words);
    tcase_add_test(tests, another_version_is_refused);
    tcase_add_test(tests, a_proof_cannot_come_before_the_hello);
}
