/* What a route's handler works with. A handler either responds, or calls the leader and names the
 * handler that goes on with the results. */
#pragma once

#include "proto/json/json.h"
#include "server/http/http.h"
#include "server/ops/wire.h"

#define TYPE_JSON "application/json"
#define TYPE_TEXT "text/plain; charset=utf-8"

/* An exchange that holds less is never refused for want of memory. */
#define LARGE_EXCHANGE_BYTES (64 * KIB)

enum http_status {
    HTTP_OK = 200,
    HTTP_CREATED = 201,
    HTTP_NO_CONTENT = 204,
    HTTP_NOT_MODIFIED = 304,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_METHOD_NOT_ALLOWED = 405,
    HTTP_CONFLICT = 409,
    HTTP_PRECONDITION_FAILED = 412,
    HTTP_CONTENT_TOO_LARGE = 413,
    HTTP_UNAVAILABLE = 503,
    HTTP_MAYBE_APPLIED = 504,
    HTTP_INSUFFICIENT_STORAGE = 507,
};

enum header {
    HEADER_AUTHORIZATION,
    HEADER_CONTENT_LENGTH,
    HEADER_CONTENT_RANGE,
    HEADER_FETCH_SITE,
    HEADER_HOST,
    HEADER_IF_MATCH,
    HEADER_IF_NONE_MATCH,
    HEADER_ORIGIN,
    HEADER_COUNT,
};

typedef void http_handler(struct exchange *exchange);

struct exchange {
    struct http *http;
    void *host;
    char *caller;

    /* Emptied between requests. */
    struct buffer headers[HEADER_COUNT]; /* see exchange_header */
    struct buffer path, option_name, option_value, body;
    struct buffer output;  /* a handler may build its content here */
    struct buffer scratch; /* a handler's own */
    struct columns words;  /* of the commands for the next call */
    struct commands commands;
    struct call call;

    /* Zeroed between requests. */
    struct request_state {
        const struct http_route *route;
        struct slice cache; /* the route's {cache}, decoded; empty if it has none */
        struct slice name;  /* its other parameter */
        size_t option_count;
        bool is_trusted, only_reads;
        size_t body_bytes; /* also those that were discarded */
        size_t held_bytes;

        struct instant now;
        size_t command_at; /* where the open command's count of words is */
        size_t unanswered; /* commands */
        http_handler *then;
        bool tolerates_outage, has_sent_words, has_written;
        unsigned attempts;
        int64_t ttl_ms; /* of the entry that was read; negative for none */

        struct json_writer *json;
        struct http_response response;
        const char *policy; /* a Content-Security-Policy in place of the one that forbids all */
        char etag[36], header_text[48];
    } state;
};

/* The request. Both give NULL for what is absent. A route has at most one option. */
const char *exchange_header(const struct exchange *exchange, enum header header);
const char *exchange_option(const struct exchange *exchange);

/* Counts what it holds now. False if that is too much, and then it has responded. */
bool exchange_weigh(struct exchange *exchange);

static inline bool exchange_has_responded(const struct exchange *exchange) {
    return exchange->state.response.status != 0;
}

/* Commands for the next call. Words are copied. */
void exchange_command(struct exchange *exchange, struct slice name);
void exchange_word(struct exchange *exchange, struct slice word);
void exchange_number(struct exchange *exchange, uint64_t number);

/* Runs the commands in the route's cache, and then `then`: see results.h. That may come more than
 * once, while `state.unanswered` is not 0. If no leader answers, the response is an error. */
void exchange_call(struct exchange *exchange, http_handler *then);

/* The same, but `then` runs also if no leader answers in time, and must look at `call.verdict`. */
void exchange_try_call(struct exchange *exchange, uint64_t timeout_us, http_handler *then);

/* The one result is the status as JSON, which needs no leader. */
void exchange_ask_status(struct exchange *exchange, http_handler *then);

/* These borrow until the reset: from `output`, from the results, or from constants. `type` is NULL
 * with no content. */
void respond(struct exchange *exchange, enum http_status status, const char *type,
             struct slice content);
void respond_header(struct exchange *exchange, const char *name, const char *value);

/* Writes to `output`, which respond_json then sends. */
struct json_writer *exchange_json(struct exchange *exchange);
void respond_json(struct exchange *exchange, enum http_status status);

/* {"error": code, "message": ...}, in place of all that was written. */
void respond_error(struct exchange *exchange, enum http_status status, const char *code,
                   const char *format, ...) PRINTF_LIKE(4, 5);

#define refuse_request(exchange, ...) \
    respond_error(exchange, HTTP_BAD_REQUEST, "bad_request", __VA_ARGS__)
