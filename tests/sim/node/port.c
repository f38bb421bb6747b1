#include "tests/sim/node/port.h"

#include <stdlib.h>

#include "tests/sim/world.h"

static struct port *port_open(struct host *host) {
    struct port *port = must_allocate_zeroed(1, sizeof *port);
    list_append(&host->ports, &port->in_host);
    return port;
}

void port_close(struct world *world, struct port *port) {
    socket_close(world, port->line.socket);
    list_remove(&port->in_host);
    free(port);
}

void port_send(struct world *world, struct port *port) {
    if (port->link->output.length) socket_flush(world, port->line.socket, &port->link->output);
}

static void attach(struct port *port, struct link *link) {
    port->link = link;
    link->host = port;
}

void port_dial(struct world *world, struct host *host, struct link *link, const char *address) {
    struct port *port = port_open(host);
    attach(port, link);
    line_dial(world, &port->line, &host->process, address);
    port->line.socket->user = port;
}

static struct port *port_accept(struct world *world, struct host *host, struct socket *socket) {
    struct port *port = port_open(host);
    uint8_t nonce[NONCE_BYTES];
    draw_bytes(world, nonce, sizeof nonce);
    port->connection = connection_open(host->front, nonce, port);
    port->line.socket = socket;
    return socket->user = port;
}

static void feed_connection(struct connection *connection, struct socket *socket) {
    if (socket->input.length) {
        struct room room = connection_room(connection);
        size_t count = MIN(room.length, socket->input.length);
        memcpy(room.bytes, socket->input.bytes, count);
        buffer_consume(&socket->input, count);
        connection_received(connection, count);
    }
    if (socket->ended && socket->input.length == 0) connection_input_ended(connection);
    if (socket->was_reset) connection_output_failed(connection);
}

static void serve_connection(struct world *world, struct host *host, struct port *port,
                             struct instant now) {
    struct connection *connection = port->connection;
    struct socket *socket = port->line.socket;
    feed_connection(connection, socket);
    connection_run(connection, now);
    if (connection_loans(connection)) connection_end_loans(connection, 0);
    for (size_t i = 0; i < OUTPUT_PARTS; i++)
        socket_flush(world, socket, &connection_output(connection)[i]);

    struct connection_needs needs = connection_settle(connection, 0, now);
    if (needs.fate == CONNECTION_OPEN) {
        if (needs.round_now || socket->input.length) socket_mark_ready(socket);
        return;
    }
    connection_close(connection);
    port->connection = NULL;
    if (needs.fate == CONNECTION_PEER) {
        attach(port, partition_link_accepted(host->partition, now));
        socket_mark_ready(socket);
    } else {
        port_close(world, port);
    }
}

static void serve_link(struct world *world, struct host *host, struct port *port,
                       struct instant now) {
    struct frame frame;
    for (;;) {
        switch (line_read(world, &port->line, &frame)) {
        case LINE_OPENED:
            partition_link_opened(host->partition, port->link, now);
            break;
        case LINE_FRAME:
            partition_link_frame(host->partition, port->link, &frame, now);
            if (frame.type == FRAME_RECORD || frame.type == FRAME_COPY)
                nemesis_notice(world, frame.type == FRAME_COPY ? MOMENT_COPY : MOMENT_RECORD,
                               host->process.machine);
            break;
        case LINE_PARTIAL:
            partition_link_progress(host->partition, port->link, now);
            return;
        case LINE_ENDED:
            partition_link_closed(host->partition, port->link, "the connection ended", now);
            port_close(world, port);
            return;
        case LINE_QUIET:
            return;
        }
    }
}

void port_serve(struct world *world, struct host *host, struct socket *socket, struct instant now) {
    struct port *port = socket->user ? socket->user : port_accept(world, host, socket);
    if (port->connection)
        serve_connection(world, host, port, now);
    else
        serve_link(world, host, port, now);
}
