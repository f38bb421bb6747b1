#include "server/io/clients.h"

#include <stdlib.h>

#include "server/io/clock.h"
#include "server/io/log.h"
#include "server/io/parting.h"
#include "server/io/peers.h"
#include "server/io/sending.h"

enum {
    LISTEN_BACKLOG = 4096,
    RUN_SLICE_US = 2000,
    RUNS_PER_CLOCK_READ = 4,
    LINGER_MS = 30000,
};

struct client {
    struct server *server;
    struct stream *stream;
    struct connection *connection;
    enum { CLIENT_WAITING, CLIENT_DUE, CLIENT_RAN } state;
    bool has_input_to_run;
    struct list in_all;
    struct list in_queue; /* due, ran, watched or none */
};

static void enqueue(struct client *client, struct list *queue) {
    list_remove(&client->in_queue);
    list_append(queue, &client->in_queue);
}

static void make_due(struct client *client) {
    if (client->state == CLIENT_DUE) return;
    client->state = CLIENT_DUE;
    enqueue(client, &client->server->clients.due);
}

/* One read a turn, and none while the last is still being worked off. */
static struct room on_room(void *owner, bool insists) {
    struct client *client = owner;
    return client->has_input_to_run && !insists ? (struct room){0}
                                                : connection_room(client->connection);
}

static void on_received(void *owner, size_t count) {
    struct client *client = owner;
    connection_received(client->connection, count);
    client->has_input_to_run = true;
    make_due(client);
}

static void on_input_ended(void *owner, int error) {
    (void)error;
    struct client *client = owner;
    connection_input_ended(client->connection);
    make_due(client);
}

static void on_sent(void *owner) {
    make_due(owner);
}

static const struct stream_events client_events = {on_room, on_received, on_input_ended, on_sent};

void clients_finish_call(struct call *call) {
    struct client *client = connection_call_finished(call);
    if (client) make_due(client);
}

static void make_notified_due(struct server *server) {
    for (struct client *client; (client = front_next_notified(server->front));) make_due(client);
}

/* The caller has given the stream up, or away. */
static void free_client(struct client *client) {
    connection_close(client->connection);
    list_remove(&client->in_all);
    list_remove(&client->in_queue);
    free(client);
}

void clients_make_room(struct server *server) {
    static const char why[] = "too many wait to be let in, and it has waited longest";
    for (;;) {
        struct strangers strangers = front_strangers(server->front);
        if (strangers.count + server->securer.count <= strangers.room) return;
        if (server->securer.count > strangers.count) {
            securer_drop_oldest(&server->securer, why);
        } else {
            struct client *client = strangers.oldest;
            clients_complain(server, client->stream, why);
            stream_reset(client->stream);
            free_client(client);
        }
    }
}

static void admit(struct server *server, struct stream *stream) {
    struct client *client = must_allocate_zeroed(1, sizeof *client);
    uint8_t nonce[NONCE_BYTES];
    random_fill(nonce, sizeof nonce);
    client->server = server;
    client->connection = connection_open(server->front, nonce, client);
    client->stream = stream;
    stream->events = &client_events;
    stream->owner = client;
    list_append(&server->clients.all, &client->in_all);
    list_init(&client->in_queue);

    int descriptor = -1;
    uv_fileno((uv_handle_t *)&client->stream->tcp, &descriptor);
    connection_identify(client->connection, stream_remote_address(client->stream).text,
                        stream_local_address(client->stream).text, descriptor, clock_now());
    make_due(client);
}

void clients_complain(struct server *server, const struct stream *stream, const char *complaint) {
    if (log_ration_allows(&server->clients.complaints))
        log_line("closed the connection from %s: %s", stream_remote_address(stream).text,
                 complaint);
}

static void ask_for_tls(char first_byte, struct buffer *output) {
    Wire__Refusal refusal = WIRE__REFUSAL__INIT;
    refusal.cause = WIRE__REFUSAL__CAUSE__NEEDS_TLS;
    refusal.message = "this node speaks only TLS; turn it on in the client";
    if ((uint8_t)first_byte == FRAME_MAGIC)
        frame_write(output, FRAME_REFUSAL, &refusal.base, SLICE(""));
    else
        buffer_printf(output, "-ERR %s\r\n", refusal.message);
}

static const char *listen_advice(int error) {
    if (error == UV_EADDRINUSE)
        return "; stop the program that has the port, or choose another --port";
    if (error == UV_EADDRNOTAVAIL) return "; --bind must name an address of this machine";
    if (error == UV_EACCES) return "; choose a --port above 1023";
    return "";
}

bool clients_listen(struct server *server) {
    struct clients *clients = &server->clients;
    list_init(&clients->all);
    list_init(&clients->due);
    list_init(&clients->ran);
    list_init(&clients->watched);
    clients->acceptor = (struct acceptor){
        .server = server, .backlog = LISTEN_BACKLOG, .ask_for_tls = ask_for_tls, .admit = admit};

    const struct config *config = server->config;
    int error = acceptor_listen(&clients->acceptor, &config->listen_address);
    if (error)
        log_line("cannot listen on %s: %s%s", config->listen_text.text, uv_strerror(error),
                 listen_advice(error));
    return !error;
}

static void send_loans(struct client *client) {
    struct connection *connection = client->connection;
    const struct loans *loans = connection_loans(connection);
    if (LIKELY(!loans)) return;
    connection_end_loans(connection, stream_offer(client->stream, connection_output(connection),
                                                  OUTPUT_PARTS, loans));
}

struct instant clients_run(struct server *server, struct instant now) {
    struct clients *clients = &server->clients;
    uint64_t end_boot_us = now.boot_us + RUN_SLICE_US;
    make_notified_due(server);
    for (unsigned runs = 1;
         !list_is_empty(&clients->due) && now.boot_us < end_boot_us && !clients->ran_heavy;
         runs++) {
        struct client *client = CONTAINER_OF(clients->due.next, struct client, in_queue);
        client->state = CLIENT_RAN;
        enqueue(client, &clients->ran);
        clients->ran_heavy = connection_run(client->connection, now);
        send_loans(client);
        server_take_actions(server);
        if (clients->ran_heavy || runs % RUNS_PER_CLOCK_READ == 0) now = clock_now();
    }
    return now;
}

static void keep_open(struct client *client, struct connection_needs needs) {
    stream_read(client->stream, needs.input);
    client->has_input_to_run = needs.round_now;
    client->state = CLIENT_WAITING;
    if (needs.round_now)
        make_due(client);
    else if (needs.round_soon)
        enqueue(client, &client->server->clients.watched);
    else
        list_remove(&client->in_queue);
}

static void flush(struct client *client, struct instant now) {
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a client leaves its queue before it is freed */
    struct stream *stream = client->stream;
    stream_send(stream, connection_output(client->connection), OUTPUT_PARTS);
    if (stream->write_error) connection_output_failed(client->connection);
    struct connection_needs needs =
        connection_settle(client->connection, stream_unsent_bytes(stream), now);
    if (needs.complaint) clients_complain(client->server, stream, needs.complaint);

    switch (needs.fate) {
    case CONNECTION_OPEN:
        keep_open(client, needs);
        return;
    case CONNECTION_FINISHED:
        if (needs.is_stranger)
            stream_dismiss(stream, NULL, 0, &client->server->clients.dismissals);
        else
            stream_finish(stream, NULL, 0, true, LINGER_MS);
        break;
    case CONNECTION_DROPPED:
        stream_reset(stream);
        break;
    case CONNECTION_PEER:
        peers_adopt(client->server, stream);
        break;
    }
    free_client(client);
}

void clients_flush(struct server *server, struct instant now) {
    struct list *ran = &server->clients.ran;
    while (!list_is_empty(ran)) flush(CONTAINER_OF(ran->next, struct client, in_queue), now);
    server->clients.ran_heavy = false;

    /* The leader is to hear at once of the connections that closed. */
    server_take_actions(server);
    peers_flush(server);
    make_notified_due(server);
    struct client *client = front_next_due(server->front, now);
    if (client) make_due(client);
}

void clients_check(struct server *server) {
    LIST_EACH (client, &server->clients.watched, struct client, in_queue) make_due(client);
}

void clients_close_all(struct server *server, uint64_t timeout_ms) {
    LIST_EACH (client, &server->clients.all, struct client, in_all) {
        stream_finish(client->stream, connection_output(client->connection), OUTPUT_PARTS, false,
                      timeout_ms);
        free_client(client);
    }
}
