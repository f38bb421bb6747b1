/* The socket behind each of the partition's links. It is always read, whatever waits to be sent. */
#pragma once

#include "server/io/server.h"

/* Resolves the address afresh, off the loop, then connects and does the handshake. */
void peers_dial(struct server *server, struct link *link, const char *address);

/* Takes over a socket whose caller has passed the handshake as a node. */
void peers_adopt(struct server *server, struct stream *stream);

/* Sends what it can of the link's output first. */
void peers_close(struct link *link);
void peers_close_all(struct server *server);

/* Tells the partition of the links that have failed since the last turn. */
void peers_report_failures(struct server *server);

/* One write for each link that has output. */
void peers_flush(struct server *server);

/* Right after the partition's turn: see `struct link`. */
void peers_send_loans(struct server *server);
