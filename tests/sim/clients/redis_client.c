#include "tests/sim/clients/redis_client.h"

#include <stdlib.h>

#include "tests/sim/world.h"

enum { BALLAST_KEYS = 24 };

/* Its record travels in pieces. */
#define GIANT_BYTES (2 * MIB + KIB)

static void put_operation(struct buffer *output, enum history_kind kind,
                          const struct operation_words *words) {
    switch (kind) {
    case HISTORY_GET:
        RESP_PUT(output, "GET", words->key);
        break;
    case HISTORY_SET:
        RESP_PUT(output, "SET", words->key, words->value);
        break;
    case HISTORY_SET_IF_ABSENT:
        RESP_PUT(output, "SET", words->key, words->value, "NX");
        break;
    case HISTORY_COMPARE_AND_SET:
        RESP_PUT(output, "SET", words->key, words->value, "IFEQ", words->expected);
        break;
    case HISTORY_DELETE:
        RESP_PUT(output, "DEL", words->key);
        break;
    case HISTORY_INCREMENT:
        RESP_PUT(output, "INCR", words->key);
        break;
    }
}

/* No history judges these entries, but the copies must agree on them and on their expiry. */
static void put_ballast(struct world *world, struct buffer *output) {
    char key[] = {'b', (char)('a' + draw_below(world, BALLAST_KEYS)), '\0'};
    size_t length = draw_between(world, 1, world->settings.ballast_bytes);
    if (length > KIB && one_in(world, 200)) length = GIANT_BYTES;
    char *value = memset(must_allocate(length + 1), 'x', length);
    value[length] = '\0';
    RESP_PUT(output, "SET", key, value, one_in(world, 4) ? "PX" : NULL, "300");
    free(value);
}

/* A reader that soon asks again is the one that meets a deposed leader at the wrong moment. */
static uint64_t draw_patience_us(struct world *world, const struct errand *errand) {
    if (!errand->writes && !world->settings.gentle && one_in(world, 2))
        return draw_scale(world, 50 * MS_US, SECOND_US);
    return world->settings.request_timeout_us + SECOND_US;
}

/* The acknowledgements of MULTI and of the queued commands. */
static void await_exec(struct redis_client *client) {
    client->awaits = AWAITS_EXEC;
    client->resp.ignored_replies += 1 + client->extra_commands + client->errand.count;
}

/* With a PING or a WATCH, the node has to queue the transaction. */
static void begin_transaction(struct world *world, struct redis_client *client,
                              struct buffer *output) {
    const char *key = client->errand.words[0].key;
    client->watches = !client->errand.is_audit && one_in(world, 2);
    client->extra_commands = client->watches || one_in(world, 2);
    if (client->watches) {
        RESP_PUT(output, "WATCH", key);
        RESP_PUT(output, "GET", key);
        client->resp.ignored_replies++;
        client->awaits = AWAITS_WATCHED_READ;
    } else {
        await_exec(client);
    }
    RESP_PUT(output, "MULTI");
    if (client->watches)
        RESP_PUT(output, "GET", key);
    else if (client->extra_commands)
        RESP_PUT(output, "PING");
}

static void send_errand(struct world *world, struct redis_client *client) {
    struct errand *errand = &client->errand;
    workload_plan(world, client->process.machine, errand);
    resp_socket_open(world, &client->resp, &client->process, client->node);
    struct buffer output = {0};
    if (errand->writes && one_in(world, 2)) {
        put_ballast(world, &output);
        client->resp.ignored_replies++;
    }
    client->awaits = AWAITS_RESULTS;
    if (one_in(world, 4)) begin_transaction(world, client, &output);
    for (size_t i = 0; i < errand->count; i++)
        put_operation(&output, errand->operations[i].kind, &errand->words[i]);
    if (client->awaits != AWAITS_RESULTS) RESP_PUT(&output, "EXEC");
    socket_flush(world, client->resp.socket, &output);
    buffer_free(&output);
    after(world, draw_patience_us(world, errand), &client->timer);
}

static void hang_up(struct world *world, struct redis_client *client, const char *cause) {
    if (errand_is_open(&client->errand)) {
        judge_error(world, client->process.machine, client->resp.opened_us, cause);
        errand_abandon(world, &client->errand);
        after(world, workload_rest_us(world), &client->timer);
    }
    resp_socket_close(world, &client->resp);
}

static void on_timer(struct world *world, struct timer *timer) {
    struct redis_client *client = CONTAINER_OF(timer, struct redis_client, timer);
    if (errand_is_open(&client->errand))
        hang_up(world, client, "no reply");
    else
        send_errand(world, client);
}

static void take_error(struct world *world, struct redis_client *client, const char *text) {
    bool is_refusal = slice_starts_with(slice_of(text), SLICE("CLUSTERDOWN "));
    if (!resp_is_outage(text)) world_fail(world, "a Redis client got a strange error: %s", text);
    judge_error(world, client->process.machine, client->errand.operations[0].start_us, text);
    errand_fail(world, &client->errand, is_refusal ? HISTORY_NOT_APPLIED : HISTORY_MAYBE_APPLIED);
}

static void take_result(struct world *world, struct errand *errand, const char *text) {
    int64_t number = text ? strtoll(text, NULL, 10) : 0;
    bool deletes = errand->operations[errand->settled].kind == HISTORY_DELETE;
    errand_answer(world, errand, deletes ? number != 0 : text != NULL, number);
}

static int64_t value_of(const char *text) {
    return text ? strtoll(text, NULL, 10) : ABSENT;
}

static void take_exec(struct world *world, struct redis_client *client, struct resp_reply reply) {
    struct errand *errand = &client->errand;
    if (reply.type == '-') {
        while (errand_is_open(errand)) take_error(world, client, reply.text);
    } else if (reply.word_count == client->extra_commands + errand->count) {
        if (client->watches && client->has_watched_value &&
            value_of(reply.text) != client->watched_value)
            world_fail(world, "EXEC ran although its watched key had changed");
        for (size_t i = client->extra_commands; i < reply.word_count; i++)
            take_result(world, errand, reply.words[i]);
    } else if (client->watches && !reply.text) {
        while (errand_is_open(errand)) errand_fail(world, errand, HISTORY_NOT_APPLIED);
    } else {
        world_fail(world, "EXEC gave %zu results", reply.word_count);
    }
}

static void take_reply(struct world *world, struct redis_client *client, struct resp_reply reply) {
    struct errand *errand = &client->errand;
    if (!errand_is_open(errand)) {
        world_fail(world, "a Redis client got a reply to nothing");
        return;
    }
    if (client->awaits == AWAITS_WATCHED_READ) {
        client->has_watched_value = reply.type != '-';
        client->watched_value = value_of(reply.text);
        await_exec(client);
    } else if (client->awaits == AWAITS_EXEC) {
        take_exec(world, client, reply);
    } else if (reply.text && reply.type == '-') {
        take_error(world, client, reply.text);
    } else {
        take_result(world, errand, reply.text);
    }
    if (!errand_is_open(errand)) after(world, workload_rest_us(world), &client->timer);
}

static void on_wake(struct world *world, struct timer *timer) {
    struct redis_client *client = CONTAINER_OF(timer, struct redis_client, process.wake);
    if (!process_take_ready(&client->process)) return;
    struct resp_reply reply;
    while (resp_socket_read(&client->resp, &reply)) take_reply(world, client, reply);
    if (client->resp.socket->ended) hang_up(world, client, "the connection ended");
}

void redis_client_init(struct world *world, struct redis_client *client, unsigned node) {
    *client = (struct redis_client){.node = node, .timer.fire = on_timer};
    process_init(&client->process, FIRST_REDIS_CLIENT + node, on_wake);
    after(world, workload_rest_us(world), &client->timer);
}
