#include "server/io/acceptor.h"

#include "server/io/clients.h"

static void on_secured(void *owner, struct stream *stream, const char *failure) {
    struct acceptor *acceptor = owner;
    if (failure)
        clients_complain(acceptor->server, stream, failure);
    else
        acceptor->admit(acceptor->server, stream);
}

static void on_connection(uv_stream_t *tcp, int error) {
    struct acceptor *acceptor = tcp->data;
    struct server *server = acceptor->server;
    struct stream *stream = error ? NULL : stream_accept(tcp);
    if (stream && server->securer.credentials)
        securing_answer(&server->securer, stream, acceptor->ask_for_tls, on_secured, acceptor);
    else if (stream)
        acceptor->admit(server, stream);
    clients_make_room(server);
}

int acceptor_listen(struct acceptor *acceptor, const struct sockaddr_storage *address) {
    uv_tcp_init(&acceptor->server->loop, &acceptor->tcp);
    acceptor->tcp.data = acceptor;
    int error = uv_tcp_bind(&acceptor->tcp, (const struct sockaddr *)address, 0);
    if (error) return error;
    return uv_listen((uv_stream_t *)&acceptor->tcp, acceptor->backlog, on_connection);
}

void acceptor_stop(struct acceptor *acceptor) {
    uv_handle_t *tcp = (uv_handle_t *)&acceptor->tcp;
    if (acceptor->server && !uv_is_closing(tcp)) uv_close(tcp, NULL);
}
