/* The socket behind one link: it resolves, connects, shakes hands, and then carries frames between
 * the node and the engine. It reports each failure to the engine, which then has it closed. */
#pragma once

#include <poll.h>

#include "client/src/engine/engine.h"
#include "client/src/io/lookup.h"
#include "proto/handshake.h"
#include "proto/tls/session.h"

struct conduit {
    struct list in_driver;
    struct engine *engine;
    struct client_link *link;
    enum {
        CONDUIT_RESOLVING,
        CONDUIT_CONNECTING,
        CONDUIT_SECURING,
        CONDUIT_SHAKING,
        CONDUIT_OPEN,
        CONDUIT_FAILED
    } state;

    struct lookup *lookup;
    struct addrinfo *endpoints, *untried;
    uint64_t connecting_since_us;
    int socket;

    struct tls_session *tls; /* NULL for plain TCP */
    struct buffer sealed_input, sealed_output;

    struct handshake handshake;
    struct buffer input;
    size_t awaited_bytes; /* the size of the frame that `input` starts */
};

/* How long conduit_receive may block, give or take the kernel's tick. */
enum { CONDUIT_WAIT_MS = 10 };

/* Takes the password and the cluster from `greeting`. NULL means no memory, and is reported. */
struct conduit *conduit_open(struct engine *engine, struct client_link *link, const char *address,
                             const struct handshake *greeting, struct tls_credentials *tls,
                             uint64_t now_us);
void conduit_close(struct conduit *conduit);

/* Sends what the socket takes without blocking. */
void conduit_send(struct conduit *conduit, uint64_t now_us);

/* True if it is open, and has nothing to send. */
bool conduit_only_listens(const struct conduit *conduit);

/* Waits for input and handles it, in one system call. Returns the time after the wait. */
uint64_t conduit_receive(struct conduit *conduit, bool waits);

/* Call conduit_attend after every poll, also when it brought no events. */
struct pollfd conduit_interest(const struct conduit *conduit);
void conduit_attend(struct conduit *conduit, short events, uint64_t now_us);
