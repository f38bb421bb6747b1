/* A listening port. It accepts callers, takes them through the TLS handshake if the node has
 * certificates, and hands each over as a stream. */
#pragma once

#include "server/io/securing.h"

struct server;

struct acceptor {
    struct server *server;
    int backlog;
    securing_hint *ask_for_tls;
    void (*admit)(struct server *server, struct stream *stream); /* takes the stream */
    uv_tcp_t tcp;
};

/* The caller has set all but `tcp`. Returns 0, or libuv's error. */
int acceptor_listen(struct acceptor *acceptor, const struct sockaddr_storage *address);

/* Does nothing if it never listened, or has stopped already. */
void acceptor_stop(struct acceptor *acceptor);
