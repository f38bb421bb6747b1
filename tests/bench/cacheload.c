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

#include "proto/base/buffer.h"
#include "tests/bench/driver.h"

enum { PATIENCE_MS = 10000, FRAMING_BYTES = 200 };

/* A message that gets a key's number patched in, at up to two offsets. Zero means nowhere. */
struct pattern {
    struct buffer text;
    size_t key_at, value_at;
};

struct request {
    uint64_t key;
    bool is_set;
};

struct connection {
    int socket;
    bool blocked;
    struct request *requests;
    size_t sent, answered;
    struct buffer in, out;
    size_t out_done;
    uint64_t started_ns;
};

struct generator {
    struct run run;
    struct tally tally;
    int poller;
    uint64_t random_state, filled;
    struct pattern get, set, hit, miss, stored;
};

static void add_word(struct pattern *pattern, const char *word) {
    buffer_printf(&pattern->text, "$%zu\r\n%s\r\n", strlen(word), word);
}

static void add_key(struct pattern *pattern) {
    char *key = key_new();
    add_word(pattern, key);
    pattern->key_at = pattern->text.length - strlen("\r\n") - DIGITS;
    free(key);
}

static void add_value(struct pattern *pattern, const struct settings *settings) {
    char *value = value_new(settings);
    add_word(pattern, value);
    pattern->value_at = pattern->text.length - strlen("\r\n") - settings->value_bytes;
    free(value);
}

static void make_patterns(struct generator *generator) {
    const struct settings *settings = &generator->run.settings;
    buffer_printf(&generator->get.text, "*2\r\n");
    add_word(&generator->get, "GET");
    add_key(&generator->get);

    buffer_printf(&generator->set.text, "*%d\r\n", settings->expires_wall_ms ? 5 : 3);
    add_word(&generator->set, "SET");
    add_key(&generator->set);
    add_value(&generator->set, settings);
    if (settings->expires_wall_ms) {
        char when[24];
        snprintf(when, sizeof when, "%" PRIu64, settings->expires_wall_ms);
        add_word(&generator->set, "PXAT");
        add_word(&generator->set, when);
    }

    add_value(&generator->hit, settings);
    buffer_printf(&generator->miss.text, "$-1\r\n");
    buffer_printf(&generator->stored.text, "+OK\r\n");
}

static struct slice patched(struct pattern *pattern, uint64_t key) {
    if (pattern->key_at) write_digits(pattern->text.bytes + pattern->key_at, key);
    if (pattern->value_at) write_digits(pattern->text.bytes + pattern->value_at, key);
    return buffer_slice(&pattern->text);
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

static bool next_request(struct generator *generator, struct request *request) {
    const struct settings *settings = &generator->run.settings;
    if (settings->fill) {
        if (generator->filled == settings->key_count) return false;
        *request = (struct request){settings->first_key + generator->filled++, true};
    } else {
        request->key = pick_key(settings, &generator->random_state);
        request->is_set = pick_set(settings, &generator->random_state);
    }
    return true;
}

/* Returns false if nothing is left to send. */
static bool send_batch(struct generator *generator, struct connection *connection) {
    connection->sent = connection->answered = connection->out.length = connection->out_done = 0;
    struct request request;
    while (connection->sent < generator->run.settings.depth && next_request(generator, &request)) {
        buffer_append(&connection->out,
                      patched(request.is_set ? &generator->set : &generator->get, request.key));
        connection->requests[connection->sent++] = request;
    }
    connection->started_ns = latency_now_ns();
    if (connection->sent) flush(generator, connection);
    return connection->sent > 0;
}

/* Returns false if the reply is not whole yet. A wrong one ends the program. */
static bool take_reply(struct generator *generator, struct request request, struct slice *input) {
    if (input->length < strlen("$-")) return false;
    bool missed = !request.is_set && slice_starts_with(*input, SLICE("$-"));
    struct pattern *pattern = missed ? &generator->miss : &generator->hit;
    struct slice expected = patched(request.is_set ? &generator->stored : pattern, request.key);
    if (memcmp(input->bytes, expected.bytes, MIN(input->length, expected.length)) != 0)
        die("wrong reply: %.*s", (int)MIN(input->length, 80), input->bytes);
    if (input->length < expected.length) return false;

    *input = slice_after(*input, expected.length);
    generator->tally.operations++;
    generator->tally.misses += missed;
    return true;
}

/* Returns true once the whole batch is answered. */
static bool read_replies(struct generator *generator, struct connection *connection) {
    const struct settings *settings = &generator->run.settings;
    size_t room = settings->depth * (settings->value_bytes + FRAMING_BYTES);
    ssize_t count = read(connection->socket, buffer_reserve(&connection->in, room), room);
    if (count <= 0) die("the server closed a connection");
    connection->in.length += (size_t)count;

    struct slice input = buffer_slice(&connection->in);
    while (connection->answered < connection->sent &&
           take_reply(generator, connection->requests[connection->answered], &input))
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
}

int main(int argument_count, char **arguments) {
    struct generator generator = {.run.settings = settings_read(argument_count, arguments),
                                  .poller = epoll_create1(0)};
    make_patterns(&generator);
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
