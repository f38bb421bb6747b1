/* Batches coming in as columns, and results going out in each form. */
#include "proto/base/bounds.h"
#include "proto/client.pb-c.h"
#include "server/ops/wire.h"
#include "tests/unit/ops/leader.h"

START_TEST(a_batch_survives_encoding) {
    struct request requests[] = {request_of(WORDS(SLICE("get"), SLICE("a\0b"))),
                                 request_of(WORDS(SLICE("get\0"))),
                                 request_of(WORDS(SLICE("SET"), SLICE(""), SLICE("v")))};
    ck_assert_ptr_null(requests[1].op);
    struct commands commands = {0};
    for (size_t count = COUNT_OF(requests); count > 0; count--) {
        struct columns columns = {0};
        struct batch sent = {.requests = requests, .count = count};
        size_t payload_length = commands_encode_shape(&sent, &columns);
        commands_encode_payload(&sent, &columns.bytes);
        ck_assert_uint_eq(payload_length, columns.bytes.length);
        struct batch batch;
        ck_assert_ptr_null(commands_decode(&commands, columns_read(&columns), &batch));
        ck_assert_uint_eq(batch.count, count);
        ck_assert(commands.writes == (count == 3));
        for (size_t i = 0; i < count; i++) {
            ck_assert_ptr_eq(batch.requests[i].op, requests[i].op);
            ck_assert_uint_eq(batch.requests[i].arg_count, requests[i].arg_count);
            for (size_t k = 0; k < requests[i].arg_count; k++)
                ck_assert(slice_equals(batch.requests[i].args[k], requests[i].args[k]));
        }
        columns_free(&columns);
    }
    commands_free(&commands);
}
END_TEST

START_TEST(malformed_columns_are_named) {
    static const struct {
        uint64_t numbers[4];
        size_t count;
        const char *complaint;
    } cases[] = {
        {{0}, 0, "no command"},
        {{1, 3, 0}, 3, "no words"},
        {{2, 3}, 2, "fewer words"},
        {{MAX_COMMAND_ARGS + 1, 3}, 2, "more than"},
        {{1, 2}, 2, "add up"},
        {{1, 4}, 2, "add up"},
        {{2, UINT64_MAX, 4}, 3, "add up"},
    };
    struct commands commands = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct columns_reader reader = {cases[i].numbers, cases[i].count, SLICE("GET"), false};
        const char *complaint = commands_decode(&commands, reader, &(struct batch){0});
        ck_assert(complaint && strstr(complaint, cases[i].complaint));
    }
    commands_free(&commands);
}
END_TEST

static struct reply every_result(enum reply_form form) {
    struct reply reply = {.form = form};
    reply_map(&reply, 1);
    reply_bytes(&reply, SLICE("a\0"));
    reply_array(&reply, 5);
    reply_nil(&reply);
    reply_ok(&reply);
    reply_integer(&reply, -10);
    reply_text(&reply, SLICE("hi"));
    reply_error(&reply, "ERR %s", "a\r\nb");
    return reply;
}

static void assert_bytes(struct reply reply, struct slice expected) {
    ck_assert(slice_equals(buffer_slice(&reply.columns.bytes), expected));
    columns_free(&reply.columns);
}

START_TEST(results_take_the_form_of_their_client) {
    assert_bytes(every_result(REPLY_RESP2),
                 SLICE("*2\r\n$2\r\na\0\r\n*5\r\n$-1\r\n+OK\r\n:-10\r\n$2\r\nhi\r\n-ERR a  b\r\n"));
    assert_bytes(
        every_result(REPLY_RESP3),
        SLICE("%1\r\n$2\r\na\0\r\n*5\r\n_\r\n+OK\r\n:-10\r\n=6\r\ntxt:hi\r\n-ERR a  b\r\n"));

    struct reply native = every_result(REPLY_NATIVE);
    const uint64_t shape[][2] = {{WIRE__KIND__MAP, 1},    {WIRE__KIND__BYTES, 2},
                                 {WIRE__KIND__ARRAY, 5},  {WIRE__KIND__NIL, 0},
                                 {WIRE__KIND__STATUS, 2}, {WIRE__KIND__INTEGER, -10},
                                 {WIRE__KIND__BYTES, 2},  {WIRE__KIND__ERROR, 8}};
    ck_assert(slice_equals(buffer_slice(&native.columns.numbers),
                           (struct slice){(const char *)shape, sizeof shape}));
    assert_bytes(native, SLICE("a\0OKhiERR a  b"));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_batch_survives_encoding);
    tcase_add_test(tests, malformed_columns_are_named);
    tcase_add_test(tests, results_take_the_form_of_their_client);
}
