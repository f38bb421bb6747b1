/* The socket behind one link: it resolves, connects, shakes hands, and then carries frames between
 * the node and the engine. It reports each failure to the engine, which then has it closed. */
#pragma once

#include <poll.h>

#include "client/src/engine.h"
#include "client/src/lookup.h"
#include "proto/handshake.h"

struct channel {
    struct list in_driver;
    struct engine *engine;
    struct client_link *link;
    enum {
        CHANNEL_RESOLVING,
        CHANNEL_CONNECTING,
        CHANNEL_SHAKING,
        CHANNEL_OPEN,
        CHANNEL_FAILED
    } state;

    struct lookup *lookup;
    struct addrinfo *endpoints, *untried;
    uint64_t connecting_since_us;
    int socket;

    struct handshake handshake;
    struct buffer input;
    size_t awaited_bytes; /* the size of the frame that `input` starts */
};

/* How long channel_receive may block, give or take the kernel's tick. */
enum { CHANNEL_WAIT_MS = 10 };

/* Takes the password and the cluster from `greeting`. NULL means no memory, and is reported. */
struct channel *channel_open(struct engine *engine, struct client_link *link, const char *address,
                             const struct handshake *greeting, uint64_t now_us);
void channel_close(struct channel *channel);

/* Sends what the socket takes without blocking. */
void channel_send(struct channel *channel, uint64_t now_us);

/* True if it is open, and has nothing to send. */
bool channel_only_listens(const struct channel *channel);

/* Waits for input and handles it, in one system call. Returns the time after the wait. */
uint64_t channel_receive(struct channel *channel, bool waits);

/* Call channel_attend after every poll, also when it brought no events. */
struct pollfd channel_interest(const struct channel *channel);
void channel_attend(struct channel *channel, short events, uint64_t now_us);
