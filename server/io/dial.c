#include "server/io/dial.h"

#include <stdio.h>
#include <stdlib.h>

struct dial {
    uv_loop_t *loop;
    struct securer *securer;
    struct address address;
    dial_done *done; /* NULL once cancelled */
    void *owner;
    uv_getaddrinfo_t lookup;
    struct addrinfo *addresses, *untried;
    struct stream *stream; /* while connecting */
    uv_connect_t connect;
    struct securing *securing; /* after that */
    bool refused;
    uv_timer_t ending; /* puts a failure off until dial_start has returned */
    char failure[sizeof(struct tls_failure)];
};

static void on_closed(uv_handle_t *ending) {
    struct dial *dial = CONTAINER_OF(ending, struct dial, ending);
    uv_freeaddrinfo(dial->addresses);
    free(dial);
}

static void end(struct dial *dial, struct stream *stream) {
    if (dial->done) dial->done(dial->owner, stream, dial->failure, dial->refused);
    uv_close((uv_handle_t *)&dial->ending, on_closed);
}

static void on_failed(uv_timer_t *ending) {
    end(CONTAINER_OF(ending, struct dial, ending), NULL);
}

static void give_up(struct dial *dial, const char *what, const char *why) {
    snprintf(dial->failure, sizeof dial->failure, "%s%s", what, why);
    uv_timer_start(&dial->ending, on_failed, 0, 0);
}

static void on_connected(uv_connect_t *connect, int error);

/* `error` is the last attempt's. */
static void try_next_address(struct dial *dial, int error) {
    while (dial->untried && dial->done) {
        const struct sockaddr *address = dial->untried->ai_addr;
        dial->untried = dial->untried->ai_next;
        dial->stream = stream_open(dial->loop, NULL, NULL);
        error = uv_tcp_connect(&dial->connect, &dial->stream->tcp, address, on_connected);
        if (!error) return;
        stream_close(dial->stream);
        dial->stream = NULL;
    }
    give_up(dial, "", uv_strerror(error));
}

static void on_secured(void *owner, struct stream *stream, const char *failure) {
    struct dial *dial = owner;
    dial->securing = NULL;
    dial->refused = failure;
    if (failure)
        give_up(dial, "", failure);
    else
        end(dial, stream);
}

static void on_connected(uv_connect_t *connect, int error) {
    struct dial *dial = CONTAINER_OF(connect, struct dial, connect);
    struct stream *stream = dial->stream;
    dial->stream = NULL;
    if (error || !dial->done) {
        stream_close(stream);
        try_next_address(dial, error ? error : UV_ECANCELED);
        return;
    }
    stream_tune(stream);
    if (dial->securer->credentials)
        dial->securing = securing_call(dial->securer, stream, dial->address.host, on_secured, dial);
    else
        end(dial, stream);
}

static void on_resolved(uv_getaddrinfo_t *lookup, int error, struct addrinfo *addresses) {
    struct dial *dial = CONTAINER_OF(lookup, struct dial, lookup);
    dial->addresses = dial->untried = addresses;
    if (error)
        give_up(dial, "its name does not resolve: ", uv_strerror(error));
    else
        try_next_address(dial, UV_ECANCELED);
}

static void resolve(struct dial *dial, const struct address *address) {
    char port[sizeof "65535"];
    snprintf(port, sizeof port, "%u", address->port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM,
                             .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV};
    struct addrinfo *numeric;
    if (getaddrinfo(address->host, port, &hints, &numeric) == 0) {
        on_resolved(&dial->lookup, 0, numeric);
        return;
    }
    hints.ai_flags = AI_NUMERICSERV;
    int error = uv_getaddrinfo(dial->loop, &dial->lookup, on_resolved, address->host, port, &hints);
    if (error) on_resolved(&dial->lookup, error, NULL);
}

struct dial *dial_start(uv_loop_t *loop, struct securer *securer, const char *address,
                        dial_done *done, void *owner) {
    struct dial *dial = must_allocate(sizeof *dial);
    *dial = (struct dial){.loop = loop, .securer = securer, .done = done, .owner = owner};
    uv_timer_init(loop, &dial->ending);

    const char *complaint = address_parse(slice_of(address), DEFAULT_PORT, &dial->address);
    if (complaint)
        give_up(dial, "what it advertises ", complaint);
    else
        resolve(dial, &dial->address);
    return dial;
}

/* A lookup or a connect that is under way calls back, and ends the dial. */
void dial_cancel(struct dial *dial) {
    dial->done = NULL;
    if (dial->securing) {
        securing_cancel(dial->securing);
        end(dial, NULL);
    } else if (dial->stream) {
        stream_close(dial->stream);
    } else if (!uv_is_active((uv_handle_t *)&dial->ending)) {
        uv_cancel((uv_req_t *)&dial->lookup);
    }
}
