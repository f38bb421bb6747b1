/* The HTTP interface without its transport: requests in, calls and responses out. Reads no clock
 * and opens no socket. docs/http.md describes the routes.
 *
 * For each request the host reports the headers and options, admits it, reports the body, runs it,
 * sends the response and resets the exchange. Running submits calls, so the host then takes the
 * partition's actions. */
#pragma once

#include "server/front/front.h"

/* What all exchanges may hold in bodies. Above it, large ones are refused. */
#define HTTP_BUFFER_BYTES (256 * MIB)

/* What the exchanges of one node share. The host fills it in, and the strings outlive it. */
struct http {
    struct partition *partition;
    struct front *front;
    const char *hosts; /* the names by which the node may be called, with commas */
    struct headroom headroom;

    size_t held_bytes;
    /* A request was refused for want of memory. The host drops slow holders, and clears this. */
    bool was_crowded;
};

/* One connection's current request and its response. */
struct exchange;

struct http_response {
    unsigned status;
    struct slice content;
    struct http_header {
        const char *name;
        const char *value;
    } headers[10];
    size_t header_count;
};

/* `caller` is the client's address, and is copied. */
struct exchange *exchange_open(struct http *http, const char *caller, void *host);

/* Neither of these while it waits for a call. */
void exchange_reset(struct exchange *exchange);
void exchange_close(struct exchange *exchange);

/* An option is one name=value of the query string. It and the path are still percent-encoded. */
void exchange_take_header(struct exchange *exchange, const char *name, const char *value);
void exchange_take_option(struct exchange *exchange, const char *name, const char *value);

enum admission {
    ADMITTED_TRUSTED,  /* it has given the password, if there is one */
    ADMITTED_STRANGER, /* to a route that needs none, or only to be refused */
    ADMISSION_DENIED,  /* send the response now, and read no more */
};
enum admission exchange_admit(struct exchange *exchange, const char *method, const char *path);

/* False if the request is refused and its body goes on and on: close the connection. */
bool exchange_take_body(struct exchange *exchange, struct slice piece);

/* Makes one call at most. Run it again until it is answered. */
enum progress {
    EXCHANGE_ANSWERED,
    EXCHANGE_WAITS,  /* for exchange_call_finished */
    EXCHANGE_YIELDS, /* so that others have their turn */
};
enum progress exchange_run(struct exchange *exchange, struct instant now);

/* For the ACTION_FINISH of a call that is `over_http`. Returns the `host` of its exchange. */
void *exchange_call_finished(struct call *call, struct instant now);

/* Whether it holds enough to count against others. */
bool exchange_is_large(const struct exchange *exchange);

/* It lasts until the reset. */
const struct http_response *exchange_response(const struct exchange *exchange);
