/* A host for real connections on a real partition, with buffers for sockets and a clock that only
 * the test moves. */
#pragma once

#include "server/cluster/timing.h"
#include "server/front/front.h"
#include "tests/unit/test.h"

#define REQUEST_TIMEOUT_US (10 * SECOND_US)

struct rig {
    struct partition *partition;
    struct front *front;
    struct instant now;
};

struct rig_options {
    const char *password, *readonly_password;
    bool leaderless; /* a node whose ZooKeeper never answers */
    size_t max_clients, max_buffer_bytes;
    struct headroom headroom;
};

struct client {
    struct rig *rig;
    struct connection *connection;
    struct connection_needs needs;
    bool deaf;              /* takes no more than one write, which stays unsent */
    size_t unsent_bytes;    /* the end of `received` */
    struct buffer received; /* and not yet expected */
};

static inline struct rig rig_open(struct rig_options options) {
    struct rig rig = {.now = {.boot_us = 100 * SECOND_US, .wall_ms = 1700000000000}};
    struct partition_config partition = {.node_id = "one",
                                         .address = "one:7420",
                                         .standalone = !options.leaderless,
                                         .cluster_size = 3,
                                         .max_memory = 256 * MIB,
                                         .headroom = options.headroom,
                                         .failure_timeout_us = SECOND_US,
                                         .random_seed = 1};
    rig.partition = partition_open(&partition, rig.now);
    struct front_config front = {.password = options.password,
                                 .readonly_password = options.readonly_password,
                                 .cluster = "default",
                                 .request_timeout_us = REQUEST_TIMEOUT_US,
                                 .max_clients = options.max_clients,
                                 .max_buffer_bytes = options.max_buffer_bytes,
                                 .headroom = options.headroom};
    rig.front = front_open(&front, rig.partition, rig.now);
    return rig;
}

static inline void rig_close(struct rig *rig) {
    partition_close(rig->partition);
    front_close(rig->front);
}

/* Returns how many calls finished. */
static inline size_t rig_turn(struct rig *rig) {
    size_t finished = 0;
    do {
        partition_turn(rig->partition, rig->now);
        for (struct action action; partition_next_action(rig->partition, &action);) {
            if (action.kind != ACTION_FINISH) continue;
            connection_call_finished(action.call);
            finished++;
        }
    } while (partition_wants_turn(rig->partition));
    return finished;
}

static inline struct client client_open(struct rig *rig) {
    static const uint8_t nonce[NONCE_BYTES] = {7};
    return (struct client){.rig = rig,
                           .connection = connection_open(rig->front, nonce, rig),
                           .needs = {.input = true}};
}

static inline void client_close(struct client *client) {
    connection_close(client->connection);
    buffer_free(&client->received);
}

static inline void client_round(struct client *client) {
    connection_run(client->connection, client->rig->now);
    if (connection_loans(client->connection)) connection_end_loans(client->connection, 0);
    struct buffer *output = connection_output(client->connection);
    if (!client->deaf) client->unsent_bytes = 0;
    for (size_t i = 0; i < OUTPUT_PARTS && !client->unsent_bytes; i++) {
        buffer_append(&client->received, buffer_slice(&output[i]));
        if (client->deaf) client->unsent_bytes = output[i].length;
        output[i].length = 0;
    }
    client->needs = connection_settle(client->connection, client->unsent_bytes, client->rig->now);
}

/* Does all that can be done without more input or time. */
static inline void client_serve(struct client *client) {
    do client_round(client);
    while (client->needs.fate == CONNECTION_OPEN &&
           (rig_turn(client->rig) || client->needs.round_now));
}

/* Returns how much the connection would take. */
static inline size_t client_send(struct client *client, struct slice bytes) {
    size_t sent = 0;
    while (sent < bytes.length && client->needs.fate == CONNECTION_OPEN && client->needs.input) {
        struct room room = connection_room(client->connection);
        size_t count = MIN(room.length, bytes.length - sent);
        memcpy(room.bytes, bytes.bytes + sent, count);
        connection_received(client->connection, count);
        sent += count;
        client_serve(client);
    }
    return sent;
}

static inline void client_wait(struct client *client, uint64_t duration_us) {
    client->rig->now.boot_us += duration_us;
    client_serve(client);
}

static inline struct buffer repeated(struct slice text, size_t count) {
    struct buffer all = {0};
    for (size_t i = 0; i < count; i++) buffer_append(&all, text);
    return all;
}
