/* Client connections, native and RESP: bytes in, calls and bytes out. Reads no clock, opens no
 * socket and draws no random number, so a simulator can be the host.
 *
 * The host reports events with the functions under "Events". After any of them it does a round:
 * connection_run, take what it can of connection_output, connection_settle. Running submits calls,
 * so the host then takes the partition's actions. */
#pragma once

#include "proto/handshake.h"
#include "proto/json/json.h"
#include "server/cluster/partition.h"

/* A client is dropped when it takes none of its replies for this long, or sends no more of a large
 * command. */
#define CLIENT_STALL_US ((uint64_t)30 * 1000 * 1000)

/* The leader names each by a slot, of which a node has 2^20. */
enum { MAX_CLIENTS = 1000000 };

/* A stranger has not yet proved the password or finished the native handshake. More of them fit
 * than wait in the listen queue, so that a burst of real clients does not push itself out. */
enum { MAX_STRANGERS = 8192, STRANGERS_AT_A_FULL_NODE = 32, MAX_STRANGER_COMMANDS = 64 };
#define MAX_STRANGER_BYTES (32 * KIB)
#define STRANGER_STAY_US ((uint64_t)10 * 1000 * 1000)

/* The bound on what all clients hold in buffers, and how long one may stall above it. */
#define CLIENT_BUFFER_BYTES (512 * MIB)
#define LEAST_CLIENT_BUFFER_BYTES (64 * MIB)
#define CROWDED_STALL_US ((uint64_t)2 * 1000 * 1000)

static inline size_t client_buffer_bytes_for(uint64_t max_memory) {
    return MIN(MAX(max_memory / 2, LEAST_CLIENT_BUFFER_BYTES), CLIENT_BUFFER_BYTES);
}

/* Ids then stay below 2^53, where JavaScript's numbers are exact. */
#define CLIENT_ID_BASES ((uint64_t)1 << 52)

/* What the connections of one partition share. */
struct front;
struct connection;

struct process_usage {
    uint64_t user_us, system_us, resident_bytes;
};

/* The strings must outlive the front. */
struct front_config {
    const char *password, *readonly_password; /* NULL for none */
    const char *cluster;
    uint64_t request_timeout_us; /* for RESP, and for a Request that names none */
    size_t max_clients;          /* 0 for MAX_CLIENTS */
    size_t max_buffer_bytes;     /* 0 for CLIENT_BUFFER_BYTES */
    struct headroom headroom;
    /* Client ids count on from here. Make it random, below CLIENT_ID_BASES, so that an id from
     * another node or an earlier run names no client of this one. */
    uint64_t client_id_base;

    /* Only for INFO and CONFIG GET. */
    const char *node_id;        /* may be NULL */
    uint64_t (*clock_us)(void); /* gives boot_us; these two may be NULL */
    struct process_usage (*usage)(void);
    uint16_t port;
    int process_id;
};

struct front *front_open(const struct front_config *config, struct partition *partition,
                         struct instant now);

const struct front_config *front_configuration(const struct front *front);

/* Frees the connections that are left, too. The partition must not see their calls again. */
void front_close(struct front *front);

/* About once a second: frees the spare buffers that nobody has needed since the last time. */
void front_trim(struct front *front);

/* Ask after each turn's rounds. Returns the `host` of a connection that needs a round because of
 * what others did with the buffer memory, or NULL. */
void *front_next_due(struct front *front, struct instant now);

/* Ask after taking the partition's actions and after closing a connection, until it returns NULL.
 * Returns the `host` of a connection that needs a round to tell its client of changes. */
void *front_next_notified(struct front *front);

/* After accepting a socket, the host closes the oldest strangers until they fit the room. It counts
 * in those that it has not shown to the front yet. */
struct strangers {
    size_t count, room;
    void *oldest; /* its `host`, if there is any */
};
struct strangers front_strangers(const struct front *front);

/* The process and its clients: in Prometheus's text format, and in short as a JSON object. */
void front_write_metrics(const struct front *front, struct instant now, struct buffer *text);
void front_describe(const struct front *front, struct json_writer *json);

/* `nonce` is random. */
struct connection *connection_open(struct front *front, const uint8_t nonce[NONCE_BYTES],
                                   void *host);

/* Optional, and at most once: what CLIENT LIST and the slow log say of it. Copies the strings. */
void connection_identify(struct connection *connection, const char *address,
                         const char *local_address, int descriptor, struct instant now);

/* At any time. Commands not yet submitted never run. A call in flight goes on, and its
 * ACTION_FINISH must still be reported. The partition may have actions afterwards. */
void connection_close(struct connection *connection);

/* Events */

struct room {
    char *bytes;
    size_t length;
};

/* Where to put the next input; never empty. Say how much came, even none, before the next round. */
struct room connection_room(struct connection *connection);
void connection_received(struct connection *connection, size_t count);

/* The commands that came before the end still run. */
void connection_input_ended(struct connection *connection);

/* Nobody will see the replies. Writes still run, and the host discards the output. */
void connection_output_failed(struct connection *connection);

/* For ACTION_FINISH. Returns the `host` of the call's connection, or NULL if that was closed. */
void *connection_call_finished(struct call *call);

/* A round */

/* Does a bounded amount of work. `now` was read after the input arrived. True if it moved so
 * many bytes that the host should run no other connection in this turn. */
bool connection_run(struct connection *connection, struct instant now);

/* Two buffers, to send in order, so that a large reply need not be copied behind a small one. The
 * host takes bytes from the front of them, or swaps them for empty ones. */
enum { OUTPUT_PARTS = 2 };
struct buffer *connection_output(struct connection *connection);

/* Large values that belong in the output, but still lie in the store; or NULL. Right after
 * connection_run, before any other event or action, the host sends what it can and says how much.
 */
const struct loans *connection_loans(const struct connection *connection);
void connection_end_loans(struct connection *connection, size_t sent_bytes);

struct connection_needs {
    /* Unless it is open, the host closes the connection now. */
    enum connection_fate {
        CONNECTION_OPEN,
        CONNECTION_FINISHED, /* all is sent; see that unread input does not reset the socket */
        CONNECTION_DROPPED,  /* end the socket at once */
        CONNECTION_PEER,     /* a node has passed the handshake: the socket is now a link */
    } fate;
    const char *complaint; /* with a fate: what the operator should hear about this client */
    bool is_stranger;      /* with a fate: it never became a client */
    bool input;            /* keep reading */
    bool round_now;        /* more can run, once others have had their turn */
    bool round_soon;       /* a deadline is running: do a round about once a second */
};

/* `unsent_bytes` were taken from the output, but are not yet in the kernel. When they get there,
 * that is an event too. */
struct connection_needs connection_settle(struct connection *connection, size_t unsent_bytes,
                                          struct instant now);
