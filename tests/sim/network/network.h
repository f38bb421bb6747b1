/* TCP between the machines. Each connection delivers its bytes in order, in pieces of any size,
 * after any delay, or is reset. Nothing gets past a silent path until that heals. */
#pragma once

#include "proto/base/list.h"
#include "tests/sim/machines.h"
#include "tests/sim/timers.h"

/* Whatever owns sockets. Its `wake` timer is set when one of them has news. */
struct process {
    unsigned machine;
    struct timer wake;
    struct list ready_sockets;
};

struct socket {
    struct buffer input; /* the owner takes bytes from the front */
    bool ended;          /* no more input will come */
    void *user;          /* the owner's own; NULL on a socket that was just accepted */

    /* The network's own. */
    struct list in_network, in_ready;
    struct process *owner; /* NULL once it is closed */
    struct socket *peer;   /* NULL before it is connected, and once that end is gone */
    unsigned from, to;
    bool connecting, was_reset;
    struct buffer flying;
    size_t arriving_bytes;
    struct timer arrival;
};

struct obstacle {
    struct list in_network;
    enum obstacle_kind { OBSTACLE_SILENCE, OBSTACLE_RESET, OBSTACLE_SLOW, OBSTACLE_FLAKY } kind;
    unsigned from, to; /* sets of machines */
    bool both_ways;
    uint64_t delay_us; /* the most, if it is slow or flaky */
};

/* What the obstacles add up to, for one packet. */
struct crossing {
    bool silent, resets;
    uint64_t delay_us;
};

struct network {
    struct list sockets, obstacles;
    struct process *listeners[MOST_NODES];
};

void network_init(struct network *network);
void network_free(struct world *world);

void network_obstruct(struct world *world, struct obstacle *obstacle);
void network_clear(struct world *world, struct obstacle *obstacle);
struct crossing network_path(struct world *world, unsigned from, unsigned to);

void process_init(struct process *process, unsigned machine,
                  void (*wake)(struct world *world, struct timer *timer));

/* The next socket with news, or NULL. */
struct socket *process_take_ready(struct process *process);

/* A real loop gets its sockets in any order. */
void process_favor_latest(struct process *process);

/* How a process's connections end with it. */
enum ending {
    ENDING_CLEAN,     /* all that it sent still arrives */
    ENDING_KILLED,    /* what it sent last may never have left */
    ENDING_POWER_CUT, /* and the other ends are not told */
};

void process_end(struct world *world, struct process *process, enum ending ending);

struct socket *socket_dial(struct world *world, struct process *owner, unsigned node);
void socket_send(struct world *world, struct socket *socket, struct slice bytes);
void socket_close(struct world *world, struct socket *socket);

/* Sends all of `output`, and empties it. */
void socket_flush(struct world *world, struct socket *socket, struct buffer *output);

/* What has been sent, but has not arrived. */
static inline size_t socket_backlog(const struct socket *socket) {
    return socket->flying.length;
}

/* The other end is gone without a word, as a keepalive probe would find out. */
static inline bool socket_is_orphaned(const struct socket *socket) {
    return !socket->peer && !socket->connecting;
}

/* Has process_take_ready return it again. */
void socket_mark_ready(struct socket *socket);
