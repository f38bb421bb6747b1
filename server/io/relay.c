#include "server/io/relay.h"

#include <stdlib.h>

#include "server/io/parting.h"
#include "server/io/sending.h"

#define READ_BYTES (64 * KIB)

/* For the caller to take what waits for it. */
enum { PATIENCE_MS = 30000 };

struct side {
    struct relay *relay;
    struct side *other;
    struct stream *stream;
    struct buffer input; /* on its way to the other side */
};

struct relay {
    struct side outer, inner;
    uv_timer_t patience;
};

static void on_closed(uv_handle_t *patience) {
    struct relay *relay = CONTAINER_OF(patience, struct relay, patience);
    buffer_free(&relay->outer.input);
    buffer_free(&relay->inner.input);
    free(relay);
}

/* The outer stream has been given up. */
static void end(struct relay *relay) {
    stream_close(relay->inner.stream);
    uv_close((uv_handle_t *)&relay->patience, on_closed);
}

static void on_stalled(uv_timer_t *patience) {
    struct relay *relay = CONTAINER_OF(patience, struct relay, patience);
    stream_reset(relay->outer.stream);
    end(relay);
}

/* A side is read only while the other keeps up. */
static void pass_on(struct side *from) {
    struct stream *to = from->other->stream;
    stream_send(to, &from->input, 1);
    if (from->input.length == 0) buffer_free(&from->input);
    stream_read(from->stream, !stream_unsent_bytes(to));
}

static void settle(struct relay *relay) {
    struct stream *outer = relay->outer.stream, *inner = relay->inner.stream;
    pass_on(&relay->outer);
    pass_on(&relay->inner);
    if (inner->input_ended || outer->write_error) {
        stream_finish(outer, &relay->inner.input, 1, true, PATIENCE_MS);
        end(relay);
        return;
    }
    uv_os_fd_t descriptor;
    if (outer->input_ended && !stream_unsent_bytes(inner) &&
        !uv_fileno((uv_handle_t *)&inner->tcp, &descriptor))
        shutdown(descriptor, SHUT_WR);
    if (!stream_unsent_bytes(outer))
        uv_timer_stop(&relay->patience);
    else if (!uv_is_active((uv_handle_t *)&relay->patience))
        uv_timer_start(&relay->patience, on_stalled, PATIENCE_MS, 0);
}

static struct room on_room(void *owner, bool insists) {
    (void)insists;
    struct side *side = owner;
    return (struct room){buffer_reserve(&side->input, READ_BYTES), READ_BYTES};
}

static void on_received(void *owner, size_t count) {
    struct side *side = owner;
    side->input.length += count;
    settle(side->relay);
}

static void on_input_ended(void *owner, int error) {
    (void)error;
    settle(((struct side *)owner)->relay);
}

static void on_sent(void *owner) {
    struct side *side = owner;
    if (side == &side->relay->outer) uv_timer_stop(&side->relay->patience);
    settle(side->relay);
}

static const struct stream_events events = {on_room, on_received, on_input_ended, on_sent};

int relay_open(struct stream *outer) {
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair) != 0) {
        stream_close(outer);
        return -1;
    }
    struct relay *relay = must_allocate_zeroed(1, sizeof *relay);
    struct stream *inner = stream_open(outer->tcp.loop, &events, &relay->inner);
    uv_tcp_open(&inner->tcp, pair[0]);
    outer->events = &events;
    outer->owner = &relay->outer;
    relay->outer = (struct side){relay, &relay->inner, .stream = outer};
    relay->inner = (struct side){relay, &relay->outer, .stream = inner};
    uv_unref((uv_handle_t *)&outer->tcp); /* a stopping node does not wait for idle callers */
    uv_unref((uv_handle_t *)&inner->tcp);
    uv_timer_init(outer->tcp.loop, &relay->patience);
    settle(relay);
    return pair[1];
}
