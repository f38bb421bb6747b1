#include "tests/sim/network/network.h"

#include <stdlib.h>

#include "tests/sim/world.h"

#define WAKE_US 20
#define LONGEST_RETRANSMISSION_US (200 * MS_US)

void network_init(struct network *network) {
    list_init(&network->sockets);
    list_init(&network->obstacles);
}

static bool is_in_the_way(const struct obstacle *obstacle, unsigned from, unsigned to) {
    return (obstacle->from & MACHINE(from) && obstacle->to & MACHINE(to)) ||
           (obstacle->both_ways && obstacle->from & MACHINE(to) && obstacle->to & MACHINE(from));
}

struct crossing network_path(struct world *world, unsigned from, unsigned to) {
    struct crossing path = {0};
    LIST_EACH (obstacle, &world->network.obstacles, struct obstacle, in_network) {
        if (!is_in_the_way(obstacle, from, to)) continue;
        bool flakes = obstacle->kind == OBSTACLE_FLAKY && one_in(world, 8);
        path.silent |= obstacle->kind == OBSTACLE_SILENCE;
        path.resets |= obstacle->kind == OBSTACLE_RESET || (flakes && one_in(world, 2));
        if (obstacle->kind == OBSTACLE_SLOW || flakes)
            path.delay_us += draw_between(world, obstacle->delay_us / 2, obstacle->delay_us);
    }
    return path;
}

static void part_from_peer(struct socket *socket) {
    if (socket->peer) socket->peer->peer = NULL;
    socket->peer = NULL;
}

static void socket_free(struct world *world, struct socket *socket) {
    part_from_peer(socket);
    timers_cancel(&world->timers, &socket->arrival);
    list_remove(&socket->in_network);
    list_remove(&socket->in_ready);
    buffer_free(&socket->input);
    buffer_free(&socket->flying);
    free(socket);
}

void network_free(struct world *world) {
    LIST_EACH (socket, &world->network.sockets, struct socket, in_network)
        socket_free(world, socket);
}

void socket_mark_ready(struct socket *socket) {
    if (list_is_empty(&socket->in_ready))
        list_append(&socket->owner->ready_sockets, &socket->in_ready);
}

static void tell_owner(struct world *world, struct socket *socket) {
    if (!socket->owner) return;
    socket_mark_ready(socket);
    within(world, WAKE_US, &socket->owner->wake);
}

/* The other end finds out when it next sends. */
static void reset(struct world *world, struct socket *socket) {
    if (!socket->owner) {
        socket_free(world, socket);
        return;
    }
    part_from_peer(socket);
    socket->ended = socket->was_reset = true;
    socket->flying.length = 0;
    tell_owner(world, socket);
}

static bool has_cargo(const struct socket *socket) {
    return !socket->was_reset && (socket->flying.length || socket->connecting || !socket->owner);
}

static void launch(struct world *world, struct socket *socket, uint64_t delay_us) {
    if (timer_is_set(&socket->arrival) || !has_cargo(socket)) return;
    uint64_t latency_us = world->settings.network_latency_us;
    delay_us += draw_between(world, latency_us / 4, latency_us);
    uint64_t detour_us = network_path(world, socket->from, socket->to).delay_us;
    socket->arriving_bytes = socket->flying.length;
    if (socket->arriving_bytes && (detour_us || world->settings.splits_frames) && one_in(world, 3))
        socket->arriving_bytes = draw_between(world, 1, socket->arriving_bytes);
    after(world, delay_us + detour_us, &socket->arrival);
}

static void deliver(struct world *world, struct socket *socket) {
    struct socket *peer = socket->peer;
    size_t count = MIN(socket->arriving_bytes, socket->flying.length);
    buffer_append(&peer->input, (struct slice){socket->flying.bytes, count});
    buffer_consume(&socket->flying, count);
    world_absorb(world, count);
    tell_owner(world, peer);
    if (socket->owner || socket->flying.length) {
        launch(world, socket, 0);
    } else {
        peer->ended = true;
        socket_free(world, socket);
    }
}

static void arrive(struct world *world, struct timer *timer);

static struct socket *socket_open(struct world *world, struct process *owner, unsigned to) {
    struct socket *socket = must_allocate(sizeof *socket);
    *socket =
        (struct socket){.owner = owner, .from = owner->machine, .to = to, .arrival.fire = arrive};
    list_init(&socket->in_ready);
    list_append(&world->network.sockets, &socket->in_network);
    return socket;
}

static void arrive(struct world *world, struct timer *timer) {
    struct socket *socket = CONTAINER_OF(timer, struct socket, arrival);
    struct crossing out = network_path(world, socket->from, socket->to);
    struct crossing back = {0};
    if (!socket->peer) back = network_path(world, socket->to, socket->from);
    if (!out.resets && (out.silent || back.silent)) return; /* until network_clear */

    struct process *listener = socket->connecting ? world->network.listeners[socket->to] : NULL;
    if (listener && !out.resets && !back.resets) {
        socket->peer = socket_open(world, listener, socket->from);
        socket->peer->peer = socket;
        socket->connecting = false;
    }
    if (out.resets || !socket->peer)
        reset(world, socket);
    else
        deliver(world, socket);
}

void network_obstruct(struct world *world, struct obstacle *obstacle) {
    list_append(&world->network.obstacles, &obstacle->in_network);
}

void network_clear(struct world *world, struct obstacle *obstacle) {
    list_remove(&obstacle->in_network);
    LIST_EACH (socket, &world->network.sockets, struct socket, in_network)
        if (is_in_the_way(obstacle, socket->from, socket->to) ||
            is_in_the_way(obstacle, socket->to, socket->from))
            launch(world, socket, draw_scale(world, 100, LONGEST_RETRANSMISSION_US));
}

struct socket *socket_dial(struct world *world, struct process *owner, unsigned node) {
    struct socket *socket = socket_open(world, owner, node);
    socket->connecting = true;
    return socket;
}

void socket_send(struct world *world, struct socket *socket, struct slice bytes) {
    if (socket->was_reset || bytes.length == 0) return;
    buffer_append(&socket->flying, bytes);
    launch(world, socket, 0);
}

void socket_flush(struct world *world, struct socket *socket, struct buffer *output) {
    socket_send(world, socket, buffer_slice(output));
    output->length = 0;
}

void socket_close(struct world *world, struct socket *socket) {
    list_remove(&socket->in_ready);
    socket->owner = NULL;
    if (socket->peer)
        launch(world, socket, 0);
    else
        socket_free(world, socket);
}

void process_init(struct process *process, unsigned machine,
                  void (*wake)(struct world *world, struct timer *timer)) {
    *process = (struct process){.machine = machine, .wake.fire = wake};
    list_init(&process->ready_sockets);
}

struct socket *process_take_ready(struct process *process) {
    struct socket *socket = LIST_FRONT(&process->ready_sockets, struct socket, in_ready);
    if (socket) list_remove(&socket->in_ready);
    return socket;
}

void process_favor_latest(struct process *process) {
    struct list *latest = process->ready_sockets.previous;
    if (latest == process->ready_sockets.next) return;
    list_remove(latest);
    list_append(process->ready_sockets.next, latest);
}

void process_end(struct world *world, struct process *process, enum ending ending) {
    timers_cancel(&world->timers, &process->wake);
    LIST_EACH (socket, &world->network.sockets, struct socket, in_network) {
        if (socket->owner != process) continue;
        if (ending == ENDING_KILLED && one_in(world, 2))
            socket->flying.length = draw_between(world, 0, socket->flying.length);
        if (ending == ENDING_POWER_CUT)
            socket_free(world, socket);
        else
            socket_close(world, socket);
    }
}
