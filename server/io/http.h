/* The HTTP listener: libmicrohttpd on the node's loop, with an exchange behind each connection. */
#pragma once

#include <uv.h>

#include "server/front/lobby.h"
#include "server/http/http.h"
#include "server/io/acceptor.h"
#include "server/io/log.h"

struct http_host {
    struct http shared;
    struct MHD_Daemon *daemon; /* NULL while HTTP is off */
    struct buffer names;
    struct acceptor acceptor;
    uv_poll_t events;
    bool is_due; /* it wants to run before the loop sleeps */

    /* The connections that keep us waiting, and so can be closed to make room. */
    struct lobby strangers;
    struct list trusted; /* the oldest is first */
    size_t connection_count, max_connections;
    const char *arriving_from;
    struct log_ration complaints;
};

/* Logs why, if it cannot. Nothing is served before http_start, which needs the partition. */
bool http_listen(struct server *server);
void http_start(struct server *server);

void http_finish_call(struct server *server, struct call *call);

/* Reads and answers, if it is due. */
void http_run(struct server *server);

/* Once a second. */
void http_check(struct server *server);

/* After the last turn. */
void http_stop(struct server *server);
