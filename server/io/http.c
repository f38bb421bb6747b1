#include "server/io/http.h"

#include <fcntl.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <unistd.h>

#include "server/io/clock.h"
#include "server/io/machine.h"
#include "server/io/relay.h"
#include "server/io/server.h"

enum {
    LISTEN_BACKLOG = 1024,
    CLOSING_CONNECTIONS = 64, /* have made room, but the library has yet to notice */
    HEAD_BYTES = 32 * 1024,   /* the library clears this much for each request */
    SILENCE_S = 75,           /* longer than balancers keep an idle connection */
};

struct visitor {
    struct exchange *exchange;
    struct MHD_Connection *connection;
    bool has_sent_head; /* of the present request */
    bool is_trusted;    /* has sent a request with the password */

    /* While it keeps us waiting, it is in the lobby or among the trusted. */
    struct stay stay;
    struct list in_trusted;
    uint64_t awaited_since_loop_ms;
};

static void stop_awaiting(struct visitor *visitor) {
    lobby_leave(&visitor->stay);
    list_remove(&visitor->in_trusted);
}

/* It is the client's turn: to send a head or a body, or to read. */
static void await_client(struct server *server, struct visitor *visitor) {
    stop_awaiting(visitor);
    visitor->awaited_since_loop_ms = uv_now(&server->loop);
    if (visitor->is_trusted)
        list_append(&server->http.trusted, &visitor->in_trusted);
    else
        lobby_enter(&server->http.strangers, &visitor->stay);
}

/* The library then finds the connection ended, and closes it. */
static void dismiss(struct visitor *visitor) {
    stop_awaiting(visitor);
    shutdown(
        MHD_get_connection_info(visitor->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        SHUT_RDWR);
}

static void on_connection_change(void *context, struct MHD_Connection *connection, void **owner,
                                 enum MHD_ConnectionNotificationCode change) {
    struct server *server = context;
    struct http_host *http = &server->http;
    struct visitor *visitor = *owner;
    if (change == MHD_CONNECTION_NOTIFY_CLOSED) {
        http->connection_count--;
        stop_awaiting(visitor);
        exchange_close(visitor->exchange);
        free(visitor);
        return;
    }
    http->connection_count++;
    *owner = visitor = must_allocate_zeroed(1, sizeof *visitor);
    visitor->connection = connection;
    visitor->exchange = exchange_open(&http->shared, http->arriving_from, visitor);
    list_init(&visitor->in_trusted);
    await_client(server, visitor);
}

static struct visitor *visitor_of(struct MHD_Connection *connection) {
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static enum MHD_Result on_field(void *exchange, enum MHD_ValueKind kind, const char *name,
                                const char *value) {
    if (kind == MHD_HEADER_KIND)
        exchange_take_header(exchange, name, value ? value : "");
    else
        exchange_take_option(exchange, name, value ? value : "");
    return MHD_YES;
}

static enum MHD_Result send_response(struct visitor *visitor) {
    const struct http_response *ours = exchange_response(visitor->exchange);
    struct MHD_Response *response = MHD_create_response_from_buffer(
        ours->content.length, (void *)ours->content.bytes, MHD_RESPMEM_PERSISTENT);
    if (!response) return MHD_NO;
    for (size_t i = 0; i < ours->header_count; i++)
        MHD_add_response_header(response, ours->headers[i].name, ours->headers[i].value);
    enum MHD_Result result = MHD_queue_response(visitor->connection, ours->status, response);
    MHD_destroy_response(response);
    return result;
}

/* A response from here closes the connection, so all but the worst requests wait for their end. */
static enum MHD_Result take_head(struct server *server, struct visitor *visitor, const char *method,
                                 const char *path) {
    visitor->has_sent_head = true;
    MHD_get_connection_values(visitor->connection, MHD_HEADER_KIND | MHD_GET_ARGUMENT_KIND,
                              on_field, visitor->exchange);
    enum admission admission = exchange_admit(visitor->exchange, method, path);
    if (admission == ADMITTED_TRUSTED) {
        visitor->is_trusted = true;
        await_client(server, visitor);
    }
    return admission == ADMISSION_DENIED ? send_response(visitor) : MHD_YES;
}

static void resume(struct server *server, struct visitor *visitor) {
    MHD_resume_connection(visitor->connection);
    server->http.is_due = true;
}

/* Called for the head, for each piece of the body, at the end, and again after a suspension. */
static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *piece,
                                  size_t *piece_length, void **request) {
    (void)version;
    struct visitor *visitor = *request = visitor_of(connection);
    if (!visitor->has_sent_head) return take_head(server, visitor, method, path);
    if (*piece_length) {
        struct slice bytes = {piece, *piece_length};
        *piece_length = 0;
        return exchange_take_body(visitor->exchange, bytes) ? MHD_YES : MHD_NO;
    }
    enum progress progress = exchange_run(visitor->exchange, clock_now());
    if (progress == EXCHANGE_ANSWERED) {
        await_client(server, visitor);
    } else {
        stop_awaiting(visitor);
        MHD_suspend_connection(connection);
    }
    if (progress == EXCHANGE_YIELDS) resume(server, visitor);
    server_take_actions(server);
    return progress == EXCHANGE_ANSWERED ? send_response(visitor) : MHD_YES;
}

void http_finish_call(struct server *server, struct call *call) {
    resume(server, exchange_call_finished(call, clock_now()));
}

static void on_request_over(void *server, struct MHD_Connection *connection, void **request,
                            enum MHD_RequestTerminationCode cause) {
    (void)connection, (void)cause;
    struct visitor *visitor = *request;
    exchange_reset(visitor->exchange);
    visitor->has_sent_head = false;
    await_client(server, visitor);
}

/* Decoded too early, a key could hold no slash and no NUL. */
static size_t keep_escapes(void *context, struct MHD_Connection *connection, char *text) {
    (void)context, (void)connection;
    return strlen(text);
}

static bool make_room(struct http_host *http) {
    if (http->connection_count < http->max_connections) return true;
    struct stay *stay = lobby_oldest(&http->strangers);
    struct visitor *visitor = stay ? CONTAINER_OF(stay, struct visitor, stay)
                                   : LIST_FRONT(&http->trusted, struct visitor, in_trusted);
    if (visitor)
        dismiss(visitor);
    else if (log_ration_allows(&http->complaints))
        log_line("refused an HTTP connection: all %zu are busy", http->max_connections);
    return visitor;
}

/* Gives the stream up, for a socket that the library can own, or -1. */
static int take_socket(struct stream *stream) {
    if (stream->tls) return relay_open(stream);
    int descriptor = -1;
    uv_fileno((uv_handle_t *)&stream->tcp, &descriptor);
    descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    stream_close(stream);
    return descriptor;
}

static void admit(struct server *server, struct stream *stream) {
    struct http_host *http = &server->http;
    if (http->connection_count >= http->max_connections + CLOSING_CONNECTIONS / 2) {
        http->is_due = true;
        http_run(server);
    }
    struct sockaddr_storage address;
    int length = sizeof address;
    if (uv_tcp_getpeername(&stream->tcp, (struct sockaddr *)&address, &length) ||
        !make_room(http)) {
        stream_close(stream);
        return;
    }
    struct address_text caller = stream_remote_address(stream);
    int descriptor = take_socket(stream);
    if (descriptor < 0) return;
    http->arriving_from = caller.text;
    MHD_add_connection(http->daemon, descriptor, (struct sockaddr *)&address, (socklen_t)length);
    http->arriving_from = NULL;
    http->is_due = true;
}

static void ask_for_https(char first_byte, struct buffer *output) {
    (void)first_byte;
    buffer_printf(output, "HTTP/1.1 400 Bad Request\r\nConnection: close\r\n"
                          "Content-Type: application/json\r\n\r\n"
                          "{\"error\":\"bad_request\","
                          "\"message\":\"this node speaks only TLS; write https://\"}\n");
}

static void on_events(uv_poll_t *events, int error, int kinds) {
    (void)error, (void)kinds;
    CONTAINER_OF(events, struct http_host, events)->is_due = true;
}

void http_run(struct server *server) {
    struct http_host *http = &server->http;
    if (LIKELY(!http->is_due)) return;
    http->is_due = false;
    MHD_run(http->daemon);
    MHD_UNSIGNED_LONG_LONG wait_ms;
    if (MHD_get_timeout(http->daemon, &wait_ms) == MHD_YES && wait_ms == 0) http->is_due = true;
}

static void dismiss_slow_holders(struct server *server) {
    server->http.shared.was_crowded = false;
    LIST_EACH (visitor, &server->http.trusted, struct visitor, in_trusted)
        if (exchange_is_large(visitor->exchange) &&
            uv_now(&server->loop) - visitor->awaited_since_loop_ms >= CROWDED_STALL_US / 1000)
            dismiss(visitor);
}

void http_check(struct server *server) {
    if (!server->http.daemon) return;
    struct instant now = clock_now();
    LIST_EACH (visitor, &server->http.strangers.stays, struct visitor, stay.in_lobby)
        if (lobby_is_overstayed(&visitor->stay, now)) dismiss(visitor);
    if (server->http.shared.was_crowded) dismiss_slow_holders(server);
    server->http.is_due = true; /* for the library's own timeouts */
}

static bool open_daemon(struct server *server) {
    struct http_host *http = &server->http;
    http->max_connections = machine_allow_connections(server->config->tls.cert).http_connections;
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_CONNECTION_LIMIT, (intptr_t)http->max_connections + CLOSING_CONNECTIONS, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, HEAD_BYTES, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, SILENCE_S, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection_change, server},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_request_over, server},
        {MHD_OPTION_UNESCAPE_CALLBACK, (intptr_t)keep_escapes, NULL},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_NO_LISTEN_SOCKET;
    http->daemon = MHD_start_daemon(flags, 0, NULL, NULL, on_request, server, MHD_OPTION_ARRAY,
                                    options, MHD_OPTION_END);
    if (!http->daemon) log_line("cannot start the HTTP server; --http-port 0 does without it");
    return http->daemon;
}

bool http_listen(struct server *server) {
    const struct config *config = server->config;
    struct http_host *http = &server->http;
    if (!config->http_port) return true;
    lobby_init(&http->strangers);
    list_init(&http->trusted);
    /* libuv accepts, and not the library, as it copes with running out of descriptors. */
    http->acceptor = (struct acceptor){
        .server = server, .backlog = LISTEN_BACKLOG, .ask_for_tls = ask_for_https, .admit = admit};

    struct sockaddr_storage address = config->listen_address;
    /* An IPv6 address has its port in the same place. */
    ((struct sockaddr_in *)&address)->sin_port = htons((uint16_t)config->http_port);
    int error = acceptor_listen(&http->acceptor, &address);
    if (error)
        log_line("cannot listen for HTTP on %s: %s; choose another --http-port, or 0 for none",
                 config->http_text.text, uv_strerror(error));
    return !error && open_daemon(server);
}

static void list_names(const struct config *config, struct buffer *names) {
    struct address advertised;
    char machine[UV_MAXHOSTNAMESIZE] = "";
    address_parse(slice_of(config->identity.address), 0, &advertised);
    gethostname(machine, sizeof machine - 1);
    buffer_printf(names, "localhost,%s,%s,%s,%s", config->bind, advertised.host, machine,
                  config->http_hosts ? config->http_hosts : "");
}

void http_start(struct server *server) {
    const struct config *config = server->config;
    struct http_host *http = &server->http;
    if (!http->daemon) return;
    list_names(config, &http->names);
    http->shared = (struct http){.partition = server->partition,
                                 .front = server->front,
                                 .hosts = http->names.bytes,
                                 .headroom = server->config->headroom};
    uv_poll_init(&server->loop, &http->events,
                 MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    uv_poll_start(&http->events, UV_READABLE, on_events);
    log_line("serving %s on %s", config->tls.cert ? "HTTPS" : "HTTP", config->http_text.text);
}

/* The daemon ends with the process: the partition may still point at its exchanges. */
void http_stop(struct server *server) {
    if (!server->http.daemon) return;
    uv_close((uv_handle_t *)&server->http.events, NULL);
}
