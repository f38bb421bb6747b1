/* cacheload: one RESP load generator for every server, so that figures compare. One thread drives
 * all connections; each sends a batch, and the next once the whole batch is answered. */
#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "proto/tls/session.h"
#include "tests/bench/template.h"

enum { PATIENCE_MS = 10000, FRAMING_BYTES = 200 };

#define MISS SLICE("$-1\r\n")

struct exchange {
    struct template request, reply;
};

struct request {
    struct exchange *exchange;
    uint64_t keys[TEMPLATE_KEYS];
};

struct connection {
    int socket;
    bool blocked;
    struct request *requests;
    size_t sent, answered;
    struct buffer in, out;
    struct tls_session *tls;
    size_t out_done;
    uint64_t started_ns;
};

struct generator {
    struct run run;
    struct tally tally;
    int poller;
    struct tls_credentials *tls;
    struct buffer scratch;
    uint64_t random_state, filled;
    struct exchange get, set, given;
};

static struct exchange exchange_of(const char *request, const char *reply,
                                   const struct settings *settings) {
    return (struct exchange){template_of_request(request, settings),
                             template_of_reply(reply, settings)};
}

static void make_exchanges(struct generator *generator) {
    const struct settings *settings = &generator->run.settings;
    struct buffer set = {0};
    buffer_printf(&set, "SET {key0} {value0}");
    if (settings->expires_wall_ms) buffer_printf(&set, " PXAT %" PRIu64, settings->expires_wall_ms);
    generator->set = exchange_of(set.bytes, "+OK", settings);
    buffer_free(&set);
    generator->get = exchange_of("GET {key0}", "{value0}", settings);
    if (settings->request)
        generator->given = exchange_of(settings->request, settings->reply, settings);
}

static void watch(struct generator *generator, struct connection *connection, int change) {
    struct epoll_event event = {EPOLLIN | (connection->blocked ? EPOLLOUT : 0),
                                {.ptr = connection}};
    epoll_ctl(generator->poller, change, connection->socket, &event);
}

static void flush(struct generator *generator, struct connection *connection) {
    struct slice rest = slice_after(buffer_slice(&connection->out), connection->out_done);
    ssize_t count = send(connection->socket, rest.bytes, rest.length, MSG_DONTWAIT);
    if (count < 0 && errno != EAGAIN) die("the server closed a connection");
    if (count > 0) connection->out_done += (size_t)count;

    bool was_blocked = connection->blocked;
    connection->blocked = connection->out_done < connection->out.length;
    if (connection->blocked != was_blocked) watch(generator, connection, EPOLL_CTL_MOD);
}

static struct exchange *next_exchange(struct generator *generator) {
    const struct settings *settings = &generator->run.settings;
    if (settings->request) return &generator->given;
    return settings->fill || pick_set(settings, &generator->random_state) ? &generator->set
                                                                          : &generator->get;
}

static bool next_request(struct generator *generator, struct request *request) {
    const struct settings *settings = &generator->run.settings;
    if (settings->fill && generator->filled >= settings->key_count) return false;
    request->exchange = next_exchange(generator);
    for (size_t i = 0; i < MAX(request->exchange->request.key_count, 1); i++)
        request->keys[i] = settings->fill ? settings->first_key + generator->filled++
                                          : pick_key(settings, &generator->random_state);
    return true;
}

static void seal_output(struct generator *generator, struct connection *connection) {
    struct buffer plain = connection->out;
    connection->out = generator->scratch;
    connection->out.length = 0;
    generator->scratch = plain;
    if (!tls_seal(connection->tls, buffer_slice(&plain), &connection->out))
        die("%s", tls_failure(connection->tls));
}

static void receive(struct connection *connection, struct buffer *input, size_t room) {
    ssize_t count = read(connection->socket, buffer_reserve(input, room), room);
    if (count <= 0) die("the server closed a connection");
    input->length += (size_t)count;
}

static struct slice receive_sealed(struct generator *generator, struct connection *connection) {
    generator->scratch.length = 0;
    receive(connection, &generator->scratch, 64 * KIB);
    return buffer_slice(&generator->scratch);
}

/* Returns false if nothing is left to send. */
static bool send_batch(struct generator *generator, struct connection *connection) {
    connection->sent = connection->answered = connection->out.length = connection->out_done = 0;
    for (; connection->sent < generator->run.settings.depth; connection->sent++) {
        struct request *request = &connection->requests[connection->sent];
        if (!next_request(generator, request)) break;
        buffer_append(&connection->out, template_fill(&request->exchange->request, request->keys));
    }
    if (connection->tls) seal_output(generator, connection);
    connection->started_ns = latency_now_ns();
    if (connection->sent) flush(generator, connection);
    return connection->sent > 0;
}

/* Returns false if the reply is not whole yet. A wrong one ends the program. */
static bool take_reply(struct generator *generator, const struct request *request,
                       struct slice *input) {
    bool may_miss = request->exchange == &generator->get;
    if (may_miss && input->length < MISS.length) return false;
    bool missed = may_miss && slice_starts_with(*input, MISS);
    if (missed)
        *input = slice_after(*input, MISS.length);
    else if (!template_take_reply(&request->exchange->reply, request->keys, input))
        return false;
    generator->tally.operations++;
    generator->tally.misses += missed;
    return true;
}

/* Returns true once the whole batch is answered. */
static bool read_replies(struct generator *generator, struct connection *connection) {
    const struct settings *settings = &generator->run.settings;
    size_t room = settings->depth *
                  (MAX(settings->value_bytes, generator->given.reply.text.length) + FRAMING_BYTES);
    if (!connection->tls)
        receive(connection, &connection->in, room);
    else if (tls_unseal(connection->tls, receive_sealed(generator, connection), &connection->in) !=
             TLS_GOING)
        die("the server ended TLS");

    struct slice input = buffer_slice(&connection->in);
    while (connection->answered < connection->sent &&
           take_reply(generator, &connection->requests[connection->answered], &input))
        connection->answered++;
    buffer_consume(&connection->in, connection->in.length - input.length);
    return connection->answered == connection->sent;
}

/* Returns false once the connection has done its share. */
static bool serve(struct generator *generator, struct epoll_event event) {
    struct connection *connection = event.data.ptr;
    if (event.events & EPOLLOUT) flush(generator, connection);
    if (event.events == EPOLLOUT || !read_replies(generator, connection)) return true;

    uint64_t now_ns = latency_now_ns();
    latencies_add(&generator->tally.round_trips, now_ns - connection->started_ns);
    if (!generator->run.settings.fill && run_is_over(&generator->run, now_ns)) return false;
    return send_batch(generator, connection);
}

static void shake_hands(struct generator *generator, struct connection *connection) {
    connection->tls = tls_call(generator->tls, "127.0.0.1", false);
    for (struct slice input = {0};; input = receive_sealed(generator, connection)) {
        connection->out.length = connection->out_done = 0;
        enum tls_status status = tls_shake(connection->tls, &input, &connection->out);
        if (status == TLS_FAILED) die("%s", tls_failure(connection->tls));
        flush(generator, connection);
        if (status == TLS_DONE) return;
    }
}

static void open_connection(struct generator *generator, struct connection *connection) {
    const struct settings *settings = &generator->run.settings;
    struct sockaddr_in server = {.sin_family = AF_INET,
                                 .sin_port = htons(settings_first_port(settings)),
                                 .sin_addr = {htonl(INADDR_LOOPBACK)}};
    connection->socket = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(connection->socket, (struct sockaddr *)&server, sizeof server) != 0)
        die("cannot connect: %s", strerror(errno));
    setsockopt(connection->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    connection->requests = must_allocate_zeroed(settings->depth, sizeof *connection->requests);
    watch(generator, connection, EPOLL_CTL_ADD);
    if (generator->tls) shake_hands(generator, connection);
}

int main(int argument_count, char **arguments) {
    struct generator generator = {.run.settings = settings_read(argument_count, arguments),
                                  .poller = epoll_create1(0)};
    make_exchanges(&generator);
    struct tls_settings tls = {.ca = generator.run.settings.ca};
    struct tls_failure failure;
    generator.tls = tls.ca ? tls_credentials_load(&tls, &failure) : NULL;
    if (tls.ca && !generator.tls) die("%s", failure.text);
    size_t count = generator.run.settings.connections, busy = 0;
    struct connection *connections = must_allocate_zeroed(count, sizeof *connections);
    for (size_t i = 0; i < count; i++) open_connection(&generator, &connections[i]);

    run_start(&generator.run);
    for (size_t i = 0; i < count; i++) busy += send_batch(&generator, &connections[i]);
    while (busy) {
        struct epoll_event events[256];
        int ready = epoll_wait(generator.poller, events, COUNT_OF(events), PATIENCE_MS);
        if (ready == 0) die("no reply for %d ms", PATIENCE_MS);
        for (int i = 0; i < ready; i++) busy -= !serve(&generator, events[i]);
    }
    run_report(&generator.run, &generator.tally);
    return 0;
}
