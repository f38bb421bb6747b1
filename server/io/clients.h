/* The port for native and Redis clients, and the socket behind each of the front's connections. */
#pragma once

#include "server/io/server.h"

/* Logs why, if it cannot. */
bool clients_listen(struct server *server);

/* Closes the strangers that are too many, with those in a TLS handshake. It follows each accept,
 * since the loop accepts all who wait before it does anything else. */
void clients_make_room(struct server *server);

/* Logs, within a ration, why a caller's connection is being closed. */
void clients_complain(struct server *server, const struct stream *stream, const char *complaint);

void clients_finish_call(struct call *call);

/* Runs the clients that are due, for a few milliseconds at most. Returns a later `now`. */
struct instant clients_run(struct server *server, struct instant now);

/* Writes the replies of those that ran. */
void clients_flush(struct server *server, struct instant now);

/* Once a second. */
void clients_check(struct server *server);

void clients_close_all(struct server *server, uint64_t timeout_ms);
