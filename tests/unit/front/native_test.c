#include <stdio.h>

#include "server/front/resp/inline.h"
#include "tests/unit/front/rig.h"

static struct rig rig;
static struct client client;
static struct decoder decoder;
static struct buffer outgoing, shown;

static void stop(void) {
    client_close(&client);
    rig_close(&rig);
    decoder_free(&decoder);
    buffer_free(&outgoing);
    buffer_free(&shown);
}

static void send_outgoing(void) {
    client_send(&client, buffer_slice(&outgoing));
    outgoing.length = 0;
}

static enum handshake_status greet(struct handshake handshake) {
    enum handshake_status status = handshake_call(&handshake, &outgoing);
    while (status == HANDSHAKE_GOING) {
        for (size_t i = 0; i < outgoing.length; i++)
            client_send(&client, (struct slice){outgoing.bytes + i, 1});
        outgoing.length = 0;
        struct frame frame;
        ck_assert_int_eq(frame_parse(buffer_slice(&client.received), KIB, &frame), FRAME_WHOLE);
        status = handshake_step(&handshake, &frame, &outgoing);
        buffer_consume(&client.received, frame.size);
    }
    return status;
}

static void show_response(const struct frame *frame) {
    const Wire__Response *response =
        decoder_unpack(&decoder, &wire__response__descriptor, frame->message);
    buffer_printf(&shown, "%d+%d", (int)response->seq, (int)response->count);
    if (response->verdict) buffer_printf(&shown, " verdict %d", response->verdict);
    struct columns_reader results = SHAPE_READER(response, frame->payload);
    for (size_t i = 0; results.number_count; i++) {
        uint64_t kind = columns_take_number(&results);
        bool is_text =
            kind == WIRE__KIND__STATUS || kind == WIRE__KIND__ERROR || kind == WIRE__KIND__BYTES;
        struct slice text = is_text ? columns_take_bytes(&results) : SLICE("");
        uint64_t number = is_text ? 0 : columns_take_number(&results);
        if (response->count > 4 && i + 1 < response->count) continue;
        if (is_text)
            buffer_printf(&shown, " %.*s", (int)MIN(text.length, (size_t)9), text.bytes);
        else
            buffer_printf(&shown, kind == WIRE__KIND__NIL ? " nil" : " %d", (int)number);
    }
    ck_assert(columns_read_exactly(&results));
}

static void show_invalidate(const struct frame *frame) {
    const Wire__Invalidate *message =
        decoder_unpack(&decoder, &wire__invalidate__descriptor, frame->message);
    buffer_printf(&shown, "%svoid%s", message->after_response ? "then " : "",
                  message->all ? " all" : "");
    struct columns_reader keys = SHAPE_READER(message, frame->payload);
    while (keys.number_count) {
        struct slice key = columns_take_bytes(&keys);
        buffer_printf(&shown, " %.*s", (int)key.length, key.bytes);
    }
    ck_assert(columns_read_exactly(&keys));
}

/* The frames that have come. A Response is SEQ+COUNT and its results, or only the last of many. */
static const char *heard(void) {
    shown.length = 0;
    buffer_printf(&shown, "%s", "");
    for (struct frame frame; client.received.length; buffer_consume(&client.received, frame.size)) {
        ck_assert_int_eq(frame_parse(buffer_slice(&client.received), MAX_FRAME_BYTES, &frame),
                         FRAME_WHOLE);
        if (frame.type == FRAME_ROUTE) {
            const Wire__Route *route =
                decoder_unpack(&decoder, &wire__route__descriptor, frame.message);
            buffer_printf(&shown, "route '%s'", route->leader_address);
        } else if (frame.type == FRAME_REFUSAL) {
            const Wire__Refusal *refusal =
                decoder_unpack(&decoder, &wire__refusal__descriptor, frame.message);
            buffer_printf(&shown, "refusal %d", refusal->cause);
            ck_assert_int_eq(client.needs.fate, CONNECTION_FINISHED);
        } else if (frame.type == FRAME_INVALIDATE) {
            show_invalidate(&frame);
        } else {
            ck_assert_int_eq(frame.type, FRAME_RESPONSE);
            show_response(&frame);
        }
        buffer_printf(&shown, "; ");
    }
    return shown.bytes;
}

static void dial(struct rig_options options) {
    rig = rig_open(options);
    client = client_open(&rig);
}

static void start(struct rig_options options) {
    dial(options);
    ck_assert_int_eq(greet((struct handshake){0}), HANDSHAKE_DONE);
    ck_assert_str_eq(heard(), options.leaderless ? "route ''; " : "route 'one:7420'; ");
}

struct sending {
    uint64_t session, seq;
    bool from_another_cluster;
    size_t repeats;
    uint32_t timeout_ms;
    const char *cache;
};

/* Semicolons part the commands. */
static void write_request(const char *commands, struct sending sending) {
    struct columns columns = {0};
    struct buffer words = {0};
    for (size_t i = 0; i < MAX(sending.repeats, (size_t)1); i++) {
        char copy[256], *rest = copy;
        snprintf(copy, sizeof copy, "%s", commands);
        for (char *line; (line = strsep(&rest, ";")); words.length = 0) {
            inline_split(line, strlen(line), &words);
            columns_put_number(&columns, words.length / sizeof(struct slice));
            for (size_t k = 0; k < words.length / sizeof(struct slice); k++)
                columns_put_bytes(&columns, ((struct slice *)words.bytes)[k]);
        }
    }
    struct position position = partition_route(rig.partition).position;
    Wire__Ticket ticket = WIRE__TICKET__INIT;
    ticket.session = sending.session;
    ticket.seq = sending.seq;
    ticket.cluster_id = position.cluster_id + sending.from_another_cluster;
    ticket.index = position.index;
    Wire__Request request = WIRE__REQUEST__INIT;
    request.ticket = &ticket;
    request.timeout_ms = sending.timeout_ms;
    if (sending.cache) request.cache = (char *)sending.cache;
    SHAPE_SET(&request, &columns);
    frame_write(&outgoing, FRAME_REQUEST, &request.base, buffer_slice(&columns.bytes));
    columns_free(&columns);
    buffer_free(&words);
}

static const char *ask(const char *commands, struct sending sending) {
    write_request(commands, sending);
    send_outgoing();
    return heard();
}

START_TEST(frames_are_answered_in_order_at_every_split) {
    start((struct rig_options){0});
    write_request("SET k 1;INCR k;PING;nope;GET k", (struct sending){.seq = 10});
    frame_write(&outgoing, FRAME_LOCATE, &((Wire__Locate)WIRE__LOCATE__INIT).base, SLICE(""));
    write_request("GET k", (struct sending){.seq = 15, .cache = "2"});
    for (size_t cut = 0; cut <= outgoing.length; cut++) {
        client_send(&client, (struct slice){outgoing.bytes, cut});
        client_send(&client, slice_after(buffer_slice(&outgoing), cut));
        ck_assert_str_eq(heard(),
                         "10+2 OK 2; 12+2 PONG ERR unkno; 14+1 2; route 'one:7420'; 15+1 nil; ");
    }
}
END_TEST

START_TEST(a_long_request_is_cut_from_its_start_and_a_retry_applies_nothing_twice) {
    start((struct rig_options){0});
    write_request("INCR n", (struct sending){.session = 9, .seq = 5, .repeats = 2500});
    for (int sending = 0; sending < 2; sending++) {
        client_send(&client, buffer_slice(&outgoing));
        ck_assert_str_eq(heard(), "5+1024 1024; 1029+1024 2048; 2053+452 2500; ");
    }
}
END_TEST

START_TEST(nothing_runs_after_a_stale_ticket) {
    start((struct rig_options){0});
    struct sending stale = {.session = 9, .seq = 48, .from_another_cluster = true};
    ck_assert_str_eq(ask("INCR n;PING;INCR n", stale), "48+3 verdict 3; ");
    ck_assert_str_eq(ask("GET n", (struct sending){0}), "0+1 nil; ");
}
END_TEST

START_TEST(one_timeout_and_one_verdict_cover_the_rest_of_a_request) {
    start((struct rig_options){.leaderless = true});
    ck_assert_str_eq(ask("PING;SET k 1", (struct sending){.repeats = 2000, .timeout_ms = 300}),
                     "0+1 PONG; ");
    client_wait(&client, 300 * 1000 - 1);
    ck_assert_str_eq(heard(), "");
    client_wait(&client, 1);
    ck_assert_str_eq(heard(), "1+3999 verdict 1; ");
}
END_TEST

START_TEST(node_commands_work_but_not_those_of_a_redis_connection) {
    start((struct rig_options){0});
    ck_assert_str_eq(ask("INFO memory;ZC.STATUS;HELLO 3;SELECT 1", (struct sending){0}),
                     "0+1 # Memory\r; 1+1 {\"leader\"; 2+2 ERR 'hell ERR 'sele; ");
}
END_TEST

static const struct {
    struct slice bytes;
    const char *expected;
} broken[] = {
#define BYTES(literal) \
    { literal, sizeof literal - 1 }
    {BYTES("PING\r\n"), "refusal 0; "},
    {BYTES("\xfa\x07\0\0\0\0\0\0\0\0"), "refusal 0; "},              /* no command */
    {BYTES("\xfa\x07\2\0\0\0\0\0\0\0\xff\xff"), "refusal 0; "},      /* not protobuf */
    {BYTES("\xfa\x07\4\0\0\0\1\0\0\0\x22\2\1\x09x"), "refusal 0; "}, /* a length that lies */
    {BYTES("\xfa\x22\0\0\0\0\0\0\0\0"), "refusal 0; "},              /* a node's frame */
    {BYTES("\xfa\x07\xff\xff\xff\xff\xff\xff\xff\xff"), "refusal 4; "},
};

START_TEST(a_broken_frame_gets_a_refusal) {
    start((struct rig_options){0});
    client_send(&client, broken[_i].bytes);
    ck_assert_str_eq(heard(), broken[_i].expected);
}
END_TEST

START_TEST(a_request_before_the_handshake_is_refused) {
    dial((struct rig_options){.password = "secret"});
    ck_assert_str_eq(ask("SET k 1", (struct sending){0}), "refusal 0; ");
    ck_assert_uint_eq(dataset_stats(partition_dataset(rig.partition)).entries, 0);
}
END_TEST

START_TEST(a_stranger_may_send_only_a_small_frame) {
    dial((struct rig_options){.password = "secret"});
    client_send(&client, SLICE("\xfa\x01\0\0\0\0\0\0\1\0"));
    ck_assert_str_eq(heard(), "refusal 4; ");
}
END_TEST

START_TEST(a_node_becomes_a_link_only_with_the_password) {
    dial((struct rig_options){.password = "secret"});
    ck_assert_int_eq(greet((struct handshake){.password = "wrong", .peer = true}),
                     HANDSHAKE_FAILED);
    ck_assert_int_eq(client.needs.fate, CONNECTION_FINISHED);
    client_close(&client);

    client = client_open(&rig);
    ck_assert_int_eq(greet((struct handshake){.password = "secret", .peer = true}), HANDSHAKE_DONE);
    ck_assert_int_eq(client.needs.fate, CONNECTION_PEER);
    ck_assert_str_eq(heard(), "");
}
END_TEST

START_TEST(the_read_only_password_admits_a_client_but_never_a_node) {
    dial((struct rig_options){.password = "secret", .readonly_password = "look"});
    ck_assert_int_eq(greet((struct handshake){.password = "look", .peer = true}), HANDSHAKE_FAILED);
    ck_assert_int_eq(client.needs.fate, CONNECTION_FINISHED);
    client_close(&client);

    client = client_open(&rig);
    ck_assert_int_eq(greet((struct handshake){.password = "look"}), HANDSHAKE_DONE);
    ck_assert_int_eq(client.needs.fate, CONNECTION_OPEN);
}
END_TEST

START_TEST(a_full_node_refuses_clients_but_not_nodes) {
    dial((struct rig_options){.max_clients = 1});
    client = client_open(&rig);
    ck_assert_int_eq(greet((struct handshake){0}), HANDSHAKE_DONE);
    ck_assert_str_eq(heard(), "refusal 5; ");
    client_close(&client);

    client = client_open(&rig);
    ck_assert_int_eq(greet((struct handshake){.peer = true}), HANDSHAKE_DONE);
    ck_assert_int_eq(client.needs.fate, CONNECTION_PEER);
}
END_TEST

START_TEST(a_handshake_that_stalls_is_dropped_but_an_idle_client_is_not) {
    start((struct rig_options){0});
    struct client stalled = client_open(&rig);
    client_send(&stalled, SLICE("\xfa"));
    client_wait(&stalled, STRANGER_STAY_US);
    client_wait(&client, CLIENT_STALL_US);
    ck_assert_int_eq(stalled.needs.fate, CONNECTION_DROPPED);
    ck_assert_int_eq(client.needs.fate, CONNECTION_OPEN);
    client_close(&stalled);
}
END_TEST

static const char *track(bool by_keys, size_t count, uint64_t length, struct slice payload) {
    uint64_t lengths[MAX_PREFIXES + 1];
    for (size_t i = 0; i < count; i++) lengths[i] = length;
    Wire__Track message = WIRE__TRACK__INIT;
    message.by_keys = by_keys;
    message.shape = lengths;
    message.n_shape = count;
    frame_write(&outgoing, FRAME_TRACK, &message.base, payload);
    send_outgoing();
    return heard();
}

static const char *heard_after_another_sends(const char *commands) {
    struct client writer = client_open(&rig);
    client_send(&writer, slice_of(commands));
    client_close(&writer);
    if (front_next_notified(rig.front)) client_serve(&client);
    return heard();
}

START_TEST(a_client_hears_of_the_keys_that_it_read_and_of_its_prefixes) {
    start((struct rig_options){0});
    ck_assert_str_eq(track(true, 2, 2, SLICE("p:q:")), "");
    ck_assert_str_eq(ask("GET k", (struct sending){0}), "0+1 nil; ");
    ck_assert_str_eq(heard_after_another_sends("MSET k 1 other 1 q:1 1\r\n"), "void k q:1; ");
    ck_assert_str_eq(heard_after_another_sends("SET k 2\r\n"), "");
    ck_assert_str_eq(heard_after_another_sends("FLUSHALL\r\n"), "void all; ");
    ck_assert_str_eq(track(false, 0, 0, SLICE("")), "");
    ck_assert_str_eq(heard_after_another_sends("SET q:1 2\r\n"), "");
}
END_TEST

START_TEST(a_change_that_follows_a_read_comes_just_ahead_of_their_response) {
    start((struct rig_options){0});
    track(true, 0, 0, SLICE(""));
    ck_assert_str_eq(ask("GET k;SET k 1", (struct sending){0}), "then void k; 0+2 nil OK; ");
}
END_TEST

static const struct {
    size_t count, length, payload_length;
} broken_tracks[] = {{1, 3, 2},
                     {1, 3, 4},
                     {MAX_PREFIXES + 1, 1, MAX_PREFIXES + 1},
                     {1, MAX_PREFIX_BYTES + 1, MAX_PREFIX_BYTES + 1}};

START_TEST(a_broken_track_gets_a_refusal) {
    static const char zeros[MAX_PREFIX_BYTES + 1];
    start((struct rig_options){0});
    ck_assert_str_eq(track(false, broken_tracks[_i].count, broken_tracks[_i].length,
                           (struct slice){zeros, broken_tracks[_i].payload_length}),
                     "refusal 0; ");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, stop);
    tcase_add_loop_test(tests, a_broken_frame_gets_a_refusal, 0, COUNT_OF(broken));
    tcase_add_loop_test(tests, a_broken_track_gets_a_refusal, 0, COUNT_OF(broken_tracks));
    tcase_add_test(tests, a_client_hears_of_the_keys_that_it_read_and_of_its_prefixes);
    tcase_add_test(tests, a_change_that_follows_a_read_comes_just_ahead_of_their_response);
    tcase_add_test(tests, frames_are_answered_in_order_at_every_split);
    tcase_add_test(tests, a_long_request_is_cut_from_its_start_and_a_retry_applies_nothing_twice);
    tcase_add_test(tests, nothing_runs_after_a_stale_ticket);
    tcase_add_test(tests, one_timeout_and_one_verdict_cover_the_rest_of_a_request);
    tcase_add_test(tests, node_commands_work_but_not_those_of_a_redis_connection);
    tcase_add_test(tests, a_request_before_the_handshake_is_refused);
    tcase_add_test(tests, a_stranger_may_send_only_a_small_frame);
    tcase_add_test(tests, a_node_becomes_a_link_only_with_the_password);
    tcase_add_test(tests, the_read_only_password_admits_a_client_but_never_a_node);
    tcase_add_test(tests, a_full_node_refuses_clients_but_not_nodes);
    tcase_add_test(tests, a_handshake_that_stalls_is_dropped_but_an_idle_client_is_not);
}
