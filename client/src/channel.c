#include "client/src/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/src/system.h"

enum { NEXT_ENDPOINT_AFTER_US = 500000 };

#define LEAST_READ_BYTES (32 * KIB)

static void fail(struct channel *channel, const char *cause, bool denied, uint64_t now_us) {
    channel->state = CHANNEL_FAILED;
    engine_link_failed(channel->engine, channel->link, cause, denied, now_us);
}

static void fail_with_error(struct channel *channel, int error, uint64_t now_us) {
    char text[128];
    fail(channel, strerror_r(error, text, sizeof text), false, now_us);
}

static void close_socket(struct channel *channel) {
    if (channel->socket >= 0) close(channel->socket);
    channel->socket = -1;
}

/* `error` is the previous endpoint's. */
static void connect_next(struct channel *channel, int error, uint64_t now_us) {
    channel->state = CHANNEL_CONNECTING;
    channel->connecting_since_us = now_us;
    while (channel->untried) {
        const struct addrinfo *endpoint = channel->untried;
        channel->untried = endpoint->ai_next;
        close_socket(channel);
        channel->socket =
            socket(endpoint->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        if (channel->socket >= 0 &&
            (connect(channel->socket, endpoint->ai_addr, endpoint->ai_addrlen) == 0 ||
             errno == EINPROGRESS))
            return;
        error = errno;
    }
    fail_with_error(channel, error, now_us);
}

static void dial(struct channel *channel, const char *text, uint64_t now_us) {
    struct address address;
    const char *complaint = address_parse(slice_of(text), DEFAULT_PORT, &address);
    if (complaint) {
        fail(channel, complaint, false, now_us);
        return;
    }
    channel->endpoints = channel->untried = lookup_numeric(&address);
    if (channel->endpoints) {
        connect_next(channel, 0, now_us);
        return;
    }
    channel->lookup = lookup_name(&address);
    if (!channel->lookup) fail_with_error(channel, errno, now_us);
}

struct channel *channel_open(struct engine *engine, struct client_link *link, const char *address,
                             const struct handshake *greeting, uint64_t now_us) {
    struct channel *channel = malloc(sizeof *channel);
    if (!channel) {
        engine_link_failed(engine, link, "out of memory", false, now_us);
        return NULL;
    }
    *channel =
        (struct channel){.engine = engine, .link = link, .socket = -1, .handshake = *greeting};
    list_init(&channel->in_driver);
    dial(channel, address, now_us);
    return channel;
}

void channel_close(struct channel *channel) {
    list_remove(&channel->in_driver);
    close_socket(channel);
    lookup_release(channel->lookup);
    if (channel->endpoints) freeaddrinfo(channel->endpoints);
    buffer_free(&channel->input);
    free(channel);
}

static bool has_output(const struct channel *channel) {
    return channel->link->output.length || channel->link->payload.length;
}

void channel_send(struct channel *channel, uint64_t now_us) {
    if (channel->state == CHANNEL_FAILED || !has_output(channel)) return;
    struct client_link *link = channel->link;
    struct iovec parts[] = {{link->output.bytes, link->output.length},
                            {(void *)link->payload.bytes, link->payload.length}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
    ssize_t sent = sendmsg(channel->socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0) {
        if (errno != EAGAIN && errno != EINTR) fail_with_error(channel, errno, now_us);
        return;
    }
    size_t from_output = MIN((size_t)sent, link->output.length);
    buffer_consume(&link->output, from_output);
    link->payload = slice_after(link->payload, (size_t)sent - from_output);
    if (has_output(channel)) engine_link_progress(channel->engine, link, now_us);
}

bool channel_only_listens(const struct channel *channel) {
    return channel->state == CHANNEL_OPEN && !has_output(channel);
}

static void follow_handshake(struct channel *channel, enum handshake_status status,
                             uint64_t now_us) {
    Wire__Refusal__Cause cause = channel->handshake.cause;
    if (status == HANDSHAKE_FAILED)
        fail(channel, channel->handshake.failure,
             cause == WIRE__REFUSAL__CAUSE__WRONG_PASSWORD ||
                 cause == WIRE__REFUSAL__CAUSE__WRONG_CLUSTER ||
                 cause == WIRE__REFUSAL__CAUSE__WRONG_VERSION,
             now_us);
    else
        channel->state = status == HANDSHAKE_DONE ? CHANNEL_OPEN : CHANNEL_SHAKING;
    channel_send(channel, now_us);
}

static void take_frames(struct channel *channel, uint64_t now_us) {
    struct slice rest = buffer_slice(&channel->input);
    while (channel->state != CHANNEL_FAILED) {
        bool open = channel->state == CHANNEL_OPEN;
        struct frame frame;
        enum frame_status status =
            frame_parse(rest, open ? MAX_FRAME_BYTES : MAX_HANDSHAKE_FRAME_BYTES, &frame);
        channel->awaited_bytes = frame.size;
        if (status == FRAME_PARTIAL) break;
        if (status != FRAME_WHOLE) {
            fail(channel, "what answers there does not speak zcache's protocol", false, now_us);
            return;
        }
        rest = slice_after(rest, frame.size);
        if (open)
            engine_link_frame(channel->engine, channel->link, &frame, now_us);
        else
            follow_handshake(channel,
                             handshake_step(&channel->handshake, &frame, &channel->link->output),
                             now_us);
    }
    if (rest.length == 0) {
        buffer_clear(&channel->input);
        return;
    }
    buffer_consume(&channel->input, channel->input.length - rest.length);
    engine_link_progress(channel->engine, channel->link, now_us);
}

uint64_t channel_receive(struct channel *channel, bool waits) {
    struct buffer *input = &channel->input;
    size_t missing = channel->awaited_bytes - MIN(input->length, channel->awaited_bytes);
    ssize_t received = -1;
    errno = ENOMEM;
    if (buffer_try_reserve(input, input->length ? missing : LEAST_READ_BYTES))
        received = recv(channel->socket, input->bytes + input->length,
                        input->capacity - input->length, waits ? 0 : MSG_DONTWAIT);
    int error = errno;
    uint64_t now_us = system_now_us();

    if (received > 0) {
        input->length += (size_t)received;
        take_frames(channel, now_us);
    } else if (received == 0) {
        fail(channel, "the node closed the connection", false, now_us);
    } else if (error != EAGAIN && error != EINTR) {
        fail_with_error(channel, error, now_us);
    }
    return now_us;
}

struct pollfd channel_interest(const struct channel *channel) {
    if (channel->state == CHANNEL_RESOLVING)
        return (struct pollfd){.fd = channel->lookup->descriptor, .events = POLLIN};
    bool writes = channel->state == CHANNEL_CONNECTING || has_output(channel);
    return (struct pollfd){.fd = channel->socket, .events = writes ? POLLIN | POLLOUT : POLLIN};
}

static void attend_lookup(struct channel *channel, uint64_t now_us) {
    struct lookup *lookup = channel->lookup;
    engine_link_progress(channel->engine, channel->link, now_us);
    if (!lookup->done) return;
    if (lookup->resolver_error) {
        fail(channel, gai_strerror(lookup->resolver_error), false, now_us);
        return;
    }
    channel->endpoints = channel->untried = lookup->endpoints;
    lookup->endpoints = NULL;
    channel->lookup = NULL;
    lookup_release(lookup);
    connect_next(channel, 0, now_us);
}

/* From here on the socket blocks, briefly, so that a lone caller needs no poll. */
static bool tune_socket(int socket) {
    int on = 1;
    struct timeval wait = {.tv_usec = CHANNEL_WAIT_MS * 1000};
    return setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0 &&
           setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on) == 0 &&
           setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &wait, sizeof wait) == 0 &&
           fcntl(socket, F_SETFL, 0) == 0;
}

static void attend_connecting(struct channel *channel, short events, uint64_t now_us) {
    if (!events) {
        if (channel->untried && now_us >= channel->connecting_since_us + NEXT_ENDPOINT_AFTER_US)
            connect_next(channel, ETIMEDOUT, now_us);
        return;
    }
    int error = 0;
    getsockopt(channel->socket, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    if (error)
        connect_next(channel, error, now_us);
    else if (!tune_socket(channel->socket) || !system_random(channel->handshake.nonce, NONCE_BYTES))
        fail_with_error(channel, errno, now_us);
    else
        follow_handshake(channel, handshake_call(&channel->handshake, &channel->link->output),
                         now_us);
}

void channel_attend(struct channel *channel, short events, uint64_t now_us) {
    if (channel->state == CHANNEL_RESOLVING) {
        attend_lookup(channel, now_us);
    } else if (channel->state == CHANNEL_CONNECTING) {
        attend_connecting(channel, events, now_us);
    } else if (channel->state != CHANNEL_FAILED) {
        if (events & ~POLLOUT) channel_receive(channel, false);
        if (events & POLLOUT) channel_send(channel, now_us);
    }
}
