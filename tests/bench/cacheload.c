/* cacheload: one load generator for every server, so that figures compare. One thread drives
 * all connections; each sends a batch, and the next once the whole batch is answered.
 * At a fixed rate a batch instead leaves when it is due, on any idle connection, and its time
 * runs from then even if none was idle: a stall counts against all that it holds up. */
#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "proto/tls/session.h"
#include "tests/bench/dialect.h"

enum { PATIENCE_MS = 10000, FRAMING_BYTES = 200 };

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
    struct connection *next_idle;
};

struct generator {
    struct run run;
    struct tally tally;
    int poller, timer;
    struct tls_credentials *tls;
    struct buffer scratch;
    uint64_t random_state, filled, batches;
    struct dialect dialect;
    struct connection *idle;
    size_t busy;
};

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
    if (settings->request) return &generator->dialect.given;
    return settings->fill || pick_set(settings, &generator->random_state) ? &generator->dialect.set
                                                                          : &generator->dialect.get;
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

static void add_request(struct connection *connection, struct request request) {
    connection->requests[connection->sent++] = request;
    buffer_append(&connection->out, template_fill(&request.exchange->request, request.keys));
}

/* Returns false if nothing is left to send. */
static bool send_batch(struct generator *generator, struct connection *connection) {
    struct dialect *dialect = &generator->dialect;
    connection->sent = connection->answered = connection->out.length = connection->out_done = 0;
    bool writes = false;
    struct request request = {0};
    while (connection->sent < generator->run.settings.depth && next_request(generator, &request)) {
        add_request(connection, request);
        writes |= request.exchange == &dialect->set;
    }
    if (writes && dialect->wait.request.text.length)
        add_request(connection, (struct request){.exchange = &dialect->wait});
    if (connection->tls) seal_output(generator, connection);
    connection->started_ns = latency_now_ns();
    if (connection->sent) flush(generator, connection);
    return connection->sent > 0;
}

/* Returns false if the reply is not whole yet. A wrong one ends the program. */
static bool take_reply(struct generator *generator, const struct request *request,
                       struct slice *input) {
    struct slice miss = generator->dialect.miss;
    bool may_miss = request->exchange == &generator->dialect.get;
    if (may_miss && input->length < miss.length) return false;
    bool missed = may_miss && slice_starts_with(*input, miss);
    if (missed)
        *input = slice_after(*input, miss.length);
    else if (!template_take_reply(&request->exchange->reply, request->keys, input))
        return false;
    generator->tally.operations += request->exchange != &generator->dialect.wait;
    generator->tally.misses += missed;
    return true;
}

/* Returns true once the whole batch is answered. */
static bool read_replies(struct generator *generator, struct connection *connection) {
    const struct settings *settings = &generator->run.settings;
    size_t room =
        settings->depth *
        (MAX(settings->value_bytes, generator->dialect.given.reply.text.length) + FRAMING_BYTES);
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

static void make_idle(struct generator *generator, struct connection *connection) {
    connection->next_idle = generator->idle;
    generator->idle = connection;
}

static void serve(struct generator *generator, struct epoll_event event) {
    struct connection *connection = event.data.ptr;
    if (event.events & EPOLLOUT) flush(generator, connection);
    if (event.events == EPOLLOUT || !read_replies(generator, connection)) return;

    const struct settings *settings = &generator->run.settings;
    uint64_t now_ns = latency_now_ns();
    latencies_add(&generator->tally.round_trips, now_ns - connection->started_ns);
    bool goes_on = !settings->rate && (settings->fill || !run_is_over(&generator->run, now_ns));
    if (goes_on && send_batch(generator, connection)) return;
    generator->busy--;
    make_idle(generator, connection);
}

/* Returns whether more batches will fall due. */
static bool send_due_batches(struct generator *generator) {
    for (;; generator->batches++) {
        uint64_t due_ns =
            run_due_ns(&generator->run, generator->batches * generator->run.settings.depth);
        struct connection *connection = generator->idle;
        bool over = run_is_over(&generator->run, due_ns);
        if (over || !connection || due_ns > latency_now_ns()) {
            struct itimerspec alarm = {.it_value = timespec_of(over || !connection ? 0 : due_ns)};
            timerfd_settime(generator->timer, TFD_TIMER_ABSTIME, &alarm, NULL);
            return !over;
        }
        generator->idle = connection->next_idle;
        generator->busy += send_batch(generator, connection);
        connection->started_ns = due_ns;
    }
}

static void serve_until_over(struct generator *generator) {
    while ((generator->run.settings.rate && send_due_batches(generator)) || generator->busy) {
        struct epoll_event events[256];
        int ready = epoll_wait(generator->poller, events, COUNT_OF(events), PATIENCE_MS);
        if (ready == 0) die("no reply for %d ms", PATIENCE_MS);
        for (int i = 0; i < ready; i++)
            if (events[i].data.ptr) serve(generator, events[i]);
    }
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
    connection->requests = must_allocate_zeroed(settings->depth + 1, sizeof *connection->requests);
    watch(generator, connection, EPOLL_CTL_ADD);
    if (generator->tls) shake_hands(generator, connection);
}

int main(int argument_count, char **arguments) {
    struct generator generator = {.run.settings = settings_read(argument_count, arguments),
                                  .poller = epoll_create1(0),
                                  .timer = timerfd_create(CLOCK_MONOTONIC, 0)};
    generator.dialect = dialect_of(&generator.run.settings);
    epoll_ctl(generator.poller, EPOLL_CTL_ADD, generator.timer,
              &(struct epoll_event){.events = EPOLLIN});
    struct tls_settings tls = {.ca = generator.run.settings.ca};
    struct tls_failure failure;
    generator.tls = tls.ca ? tls_credentials_load(&tls, &failure) : NULL;
    if (tls.ca && !generator.tls) die("%s", failure.text);
    size_t count = generator.run.settings.connections;
    struct connection *connections = must_allocate_zeroed(count, sizeof *connections);
    for (size_t i = 0; i < count; i++) open_connection(&generator, &connections[i]);

    run_start(&generator.run);
    for (size_t i = 0; i < count; i++) {
        if (generator.run.settings.rate)
            make_idle(&generator, &connections[i]);
        else
            generator.busy += send_batch(&generator, &connections[i]);
    }
    serve_until_over(&generator);
    run_report(&generator.run, &generator.tally);
    return 0;
}
