#include "client/src/io/conduit.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/src/io/system.h"

enum { NEXT_ENDPOINT_AFTER_US = 500000, SEND_FLAGS = MSG_DONTWAIT | MSG_NOSIGNAL };

#define LEAST_READ_BYTES (32 * KIB)
#define MOST_COPIED_BYTES (4 * KIB)   /* a small payload joins its head, for a plain send */
#define MOST_SEALED_BYTES (256 * KIB) /* at a time */

static void fail(struct conduit *conduit, const char *cause, bool denied, uint64_t now_us) {
    conduit->state = CONDUIT_FAILED;
    engine_link_failed(conduit->engine, conduit->link, cause, denied, now_us);
}

static void fail_with_error(struct conduit *conduit, int error, uint64_t now_us) {
    char text[128];
    fail(conduit, strerror_r(error, text, sizeof text), false, now_us);
}

static void close_socket(struct conduit *conduit) {
    if (conduit->socket >= 0) close(conduit->socket);
    conduit->socket = -1;
}

/* `error` is the previous endpoint's. */
static void connect_next(struct conduit *conduit, int error, uint64_t now_us) {
    conduit->state = CONDUIT_CONNECTING;
    conduit->connecting_since_us = now_us;
    while (conduit->untried) {
        const struct addrinfo *endpoint = conduit->untried;
        conduit->untried = endpoint->ai_next;
        close_socket(conduit);
        conduit->socket =
            socket(endpoint->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        if (conduit->socket >= 0 &&
            (connect(conduit->socket, endpoint->ai_addr, endpoint->ai_addrlen) == 0 ||
             errno == EINPROGRESS))
            return;
        error = errno;
    }
    fail_with_error(conduit, error, now_us);
}

static void dial(struct conduit *conduit, const char *text, struct tls_credentials *tls,
                 uint64_t now_us) {
    struct address address;
    const char *complaint = address_parse(slice_of(text), DEFAULT_PORT, &address);
    if (complaint) {
        fail(conduit, complaint, false, now_us);
        return;
    }
    conduit->tls = tls ? tls_call(tls, address.host, false) : NULL;
    if (tls && !conduit->tls) {
        fail_with_error(conduit, ENOMEM, now_us);
        return;
    }
    conduit->endpoints = conduit->untried = lookup_numeric(&address);
    if (conduit->endpoints) {
        connect_next(conduit, 0, now_us);
        return;
    }
    conduit->lookup = lookup_name(&address);
    if (!conduit->lookup) fail_with_error(conduit, errno, now_us);
}

struct conduit *conduit_open(struct engine *engine, struct client_link *link, const char *address,
                             const struct handshake *greeting, struct tls_credentials *tls,
                             uint64_t now_us) {
    struct conduit *conduit = malloc(sizeof *conduit);
    if (!conduit) {
        engine_link_failed(engine, link, "out of memory", false, now_us);
        return NULL;
    }
    *conduit =
        (struct conduit){.engine = engine, .link = link, .socket = -1, .handshake = *greeting};
    list_init(&conduit->in_driver);
    dial(conduit, address, tls, now_us);
    return conduit;
}

void conduit_close(struct conduit *conduit) {
    list_remove(&conduit->in_driver);
    close_socket(conduit);
    lookup_release(conduit->lookup);
    if (conduit->endpoints) freeaddrinfo(conduit->endpoints);
    tls_close(conduit->tls);
    buffer_free(&conduit->sealed_input);
    buffer_free(&conduit->sealed_output);
    buffer_free(&conduit->input);
    free(conduit);
}

static bool has_output(const struct conduit *conduit) {
    return conduit->link->output.length || conduit->link->payload.length ||
           conduit->sealed_output.length;
}

static void join_small_payload(struct client_link *link) {
    if (link->payload.length > MOST_COPIED_BYTES ||
        !buffer_try_reserve(&link->output, link->payload.length))
        return;
    buffer_append(&link->output, link->payload);
    link->payload.length = 0;
}

static void consume_output(struct client_link *link, size_t count) {
    size_t from_output = MIN(count, link->output.length);
    buffer_consume(&link->output, from_output);
    link->payload = slice_after(link->payload, count - from_output);
}

static ssize_t send_plain(int socket, struct client_link *link) {
    if (link->payload.length == 0)
        return send(socket, link->output.bytes, link->output.length, SEND_FLAGS);
    struct iovec parts[] = {{link->output.bytes, link->output.length},
                            {(void *)link->payload.bytes, link->payload.length}};
    return sendmsg(socket, &(struct msghdr){.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)},
                   SEND_FLAGS);
}

static bool seal_next_slice(struct conduit *conduit) {
    struct client_link *link = conduit->link;
    struct slice head = buffer_slice(&link->output), payload = link->payload;
    payload.length = MIN(payload.length, MOST_SEALED_BYTES);
    if (!tls_seal(conduit->tls, head, &conduit->sealed_output) ||
        !tls_seal(conduit->tls, payload, &conduit->sealed_output))
        return false;
    consume_output(link, head.length + payload.length);
    return true;
}

static ssize_t send_sealed(struct conduit *conduit) {
    struct buffer *sealed = &conduit->sealed_output;
    if (sealed->length == 0 && !seal_next_slice(conduit)) {
        errno = ENOMEM;
        return -1;
    }
    return send(conduit->socket, sealed->bytes, sealed->length, SEND_FLAGS);
}

void conduit_send(struct conduit *conduit, uint64_t now_us) {
    if (conduit->state == CONDUIT_FAILED || !has_output(conduit)) return;
    struct client_link *link = conduit->link;
    join_small_payload(link);
    ssize_t sent = conduit->tls ? send_sealed(conduit) : send_plain(conduit->socket, link);
    if (sent < 0) {
        if (errno != EAGAIN && errno != EINTR) fail_with_error(conduit, errno, now_us);
        return;
    }
    if (conduit->tls)
        buffer_consume(&conduit->sealed_output, (size_t)sent);
    else
        consume_output(link, (size_t)sent);
    if (has_output(conduit)) engine_link_progress(conduit->engine, link, now_us);
}

bool conduit_only_listens(const struct conduit *conduit) {
    return conduit->state == CONDUIT_OPEN && !has_output(conduit);
}

static void follow_handshake(struct conduit *conduit, enum handshake_status status,
                             uint64_t now_us) {
    Wire__Refusal__Cause cause = conduit->handshake.cause;
    if (status == HANDSHAKE_FAILED)
        fail(conduit, conduit->handshake.failure,
             cause == WIRE__REFUSAL__CAUSE__WRONG_PASSWORD ||
                 cause == WIRE__REFUSAL__CAUSE__WRONG_CLUSTER ||
                 cause == WIRE__REFUSAL__CAUSE__NEEDS_TLS ||
                 cause == WIRE__REFUSAL__CAUSE__WRONG_VERSION,
             now_us);
    else
        conduit->state = status == HANDSHAKE_DONE ? CONDUIT_OPEN : CONDUIT_SHAKING;
    conduit_send(conduit, now_us);
}

static void take_frames(struct conduit *conduit, uint64_t now_us) {
    struct slice rest = buffer_slice(&conduit->input);
    while (conduit->state != CONDUIT_FAILED) {
        bool open = conduit->state == CONDUIT_OPEN;
        struct frame frame;
        enum frame_status status =
            frame_parse(rest, open ? MAX_FRAME_BYTES : MAX_HANDSHAKE_FRAME_BYTES, &frame);
        conduit->awaited_bytes = frame.size;
        if (status == FRAME_PARTIAL) break;
        if (status != FRAME_WHOLE) {
            fail(conduit, "what answers there does not speak zcache's protocol", false, now_us);
            return;
        }
        rest = slice_after(rest, frame.size);
        if (open)
            engine_link_frame(conduit->engine, conduit->link, &frame, now_us);
        else
            follow_handshake(conduit,
                             handshake_step(&conduit->handshake, &frame, &conduit->link->output),
                             now_us);
    }
    if (rest.length == 0) {
        buffer_clear(&conduit->input);
        return;
    }
    buffer_consume(&conduit->input, conduit->input.length - rest.length);
    engine_link_progress(conduit->engine, conduit->link, now_us);
}

static void greet(struct conduit *conduit, uint64_t now_us) {
    follow_handshake(conduit, handshake_call(&conduit->handshake, &conduit->link->output), now_us);
}

/* Leaves in `sealed` what follows the handshake. */
static void secure(struct conduit *conduit, struct slice *sealed, uint64_t now_us) {
    conduit->state = CONDUIT_SECURING;
    enum tls_status status = tls_shake(conduit->tls, sealed, &conduit->sealed_output);
    if (status == TLS_FAILED) {
        if (conduit->sealed_output.length) send_sealed(conduit); /* for the node's log */
        fail(conduit, tls_failure(conduit->tls), true, now_us);
        return;
    }
    engine_link_progress(conduit->engine, conduit->link, now_us);
    if (status == TLS_DONE) greet(conduit, now_us);
    conduit_send(conduit, now_us);
}

static void take_sealed(struct conduit *conduit, uint64_t now_us) {
    struct slice sealed = buffer_slice(&conduit->sealed_input);
    conduit->sealed_input.length = 0;
    if (conduit->state == CONDUIT_SECURING) secure(conduit, &sealed, now_us);
    if (conduit->state == CONDUIT_FAILED || sealed.length == 0) return;

    enum tls_status status = tls_unseal(conduit->tls, sealed, &conduit->input);
    engine_link_progress(conduit->engine, conduit->link, now_us);
    take_frames(conduit, now_us);
    if (status == TLS_DONE)
        fail(conduit, "the node closed the connection", false, now_us);
    else if (status == TLS_FAILED) /* under TLS 1.3, this is how a certificate is refused */
        fail(conduit, tls_failure(conduit->tls), conduit->state == CONDUIT_SHAKING, now_us);
}

uint64_t conduit_receive(struct conduit *conduit, bool waits) {
    struct buffer *input = conduit->tls ? &conduit->sealed_input : &conduit->input;
    size_t missing = conduit->awaited_bytes - MIN(input->length, conduit->awaited_bytes);
    ssize_t received = -1;
    errno = ENOMEM;
    if (buffer_try_reserve(input, input->length ? missing : LEAST_READ_BYTES))
        received = recv(conduit->socket, input->bytes + input->length,
                        input->capacity - input->length, waits ? 0 : MSG_DONTWAIT);
    int error = errno;
    uint64_t now_us = system_now_us();

    if (received > 0) {
        input->length += (size_t)received;
        if (conduit->tls)
            take_sealed(conduit, now_us);
        else
            take_frames(conduit, now_us);
    } else if (received == 0) {
        fail(conduit, "the node closed the connection", false, now_us);
    } else if (error != EAGAIN && error != EINTR) {
        fail_with_error(conduit, error, now_us);
    }
    return now_us;
}

struct pollfd conduit_interest(const struct conduit *conduit) {
    if (conduit->state == CONDUIT_RESOLVING)
        return (struct pollfd){.fd = conduit->lookup->descriptor, .events = POLLIN};
    bool writes = conduit->state == CONDUIT_CONNECTING || has_output(conduit);
    return (struct pollfd){.fd = conduit->socket, .events = writes ? POLLIN | POLLOUT : POLLIN};
}

static void attend_lookup(struct conduit *conduit, uint64_t now_us) {
    struct lookup *lookup = conduit->lookup;
    engine_link_progress(conduit->engine, conduit->link, now_us);
    if (!lookup->done) return;
    if (lookup->resolver_error) {
        fail(conduit, gai_strerror(lookup->resolver_error), false, now_us);
        return;
    }
    conduit->endpoints = conduit->untried = lookup->endpoints;
    lookup->endpoints = NULL;
    conduit->lookup = NULL;
    lookup_release(lookup);
    connect_next(conduit, 0, now_us);
}

/* From here on the socket blocks, briefly, so that a lone caller needs no poll. */
static bool tune_socket(int socket) {
    int on = 1;
    struct timeval wait = {.tv_usec = CONDUIT_WAIT_MS * 1000};
    return setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0 &&
           setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on) == 0 &&
           setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &wait, sizeof wait) == 0 &&
           fcntl(socket, F_SETFL, 0) == 0;
}

static void attend_connecting(struct conduit *conduit, short events, uint64_t now_us) {
    if (!events) {
        if (conduit->untried && now_us >= conduit->connecting_since_us + NEXT_ENDPOINT_AFTER_US)
            connect_next(conduit, ETIMEDOUT, now_us);
        return;
    }
    int error = 0;
    getsockopt(conduit->socket, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    if (error)
        connect_next(conduit, error, now_us);
    else if (!tune_socket(conduit->socket) || !system_random(conduit->handshake.nonce, NONCE_BYTES))
        fail_with_error(conduit, errno, now_us);
    else if (conduit->tls)
        secure(conduit, &(struct slice){0}, now_us);
    else
        greet(conduit, now_us);
}

void conduit_attend(struct conduit *conduit, short events, uint64_t now_us) {
    if (conduit->state == CONDUIT_RESOLVING) {
        attend_lookup(conduit, now_us);
    } else if (conduit->state == CONDUIT_CONNECTING) {
        attend_connecting(conduit, events, now_us);
    } else if (conduit->state != CONDUIT_FAILED) {
        if (events & ~POLLOUT) conduit_receive(conduit, false);
        if (events & POLLOUT) conduit_send(conduit, now_us);
    }
}
