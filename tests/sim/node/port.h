/* One socket of a node: a connection of the front, or a link of the partition. */
#pragma once

#include "server/front/front.h"
#include "tests/sim/network/line.h"
#include "tests/sim/node/host.h"

struct port {
    struct list in_host;
    struct line line;
    struct connection *connection; /* one of these two is NULL */
    struct link *link;
};

void port_dial(struct world *world, struct host *host, struct link *link, const char *address);

/* Hands the socket's news to the front or the partition. */
void port_serve(struct world *world, struct host *host, struct socket *socket, struct instant now);

void port_send(struct world *world, struct port *port);
void port_close(struct world *world, struct port *port);
