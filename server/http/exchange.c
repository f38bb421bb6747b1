/* An exchange's life, and the request as it arrives. */
#include "server/http/exchange.h"

#include <stdlib.h>

#include "proto/base/text.h"
#include "proto/base/units.h"
#include "server/http/gate.h"
#include "server/http/routes.h"

/* A refused request's body is read if it is this small, so that the client gets to see why. */
#define STRANGER_BODY_BYTES (16 * KIB)

/* A buffer that has grown larger is not kept between requests. */
#define RESTING_BUFFER_BYTES (4 * KIB)

static const char *const header_names[HEADER_COUNT] = {
    [HEADER_AUTHORIZATION] = "Authorization",
    [HEADER_CONTENT_LENGTH] = "Content-Length",
    [HEADER_CONTENT_RANGE] = "Content-Range",
    [HEADER_FETCH_SITE] = "Sec-Fetch-Site",
    [HEADER_HOST] = "Host",
    [HEADER_IF_MATCH] = "If-Match",
    [HEADER_IF_NONE_MATCH] = "If-None-Match",
    [HEADER_ORIGIN] = "Origin",
};

struct exchange *exchange_open(struct http *http, const char *caller, void *host) {
    struct exchange *exchange = must_allocate_zeroed(1, sizeof *exchange);
    exchange->http = http;
    exchange->host = host;
    exchange->caller = strdup(caller);
    exchange->call.over_http = true;
    exchange->call.untracked = true;
    exchange->call.reply.form = REPLY_NATIVE;
    if (exchange->caller) exchange->call.caller = slice_of(exchange->caller);
    return exchange;
}

static void empty(struct buffer *buffer, size_t most_kept_bytes) {
    buffer->length = 0;
    if (buffer->capacity > most_kept_bytes) buffer_free(buffer);
}

static void forget_request(struct exchange *exchange, size_t most_kept_bytes) {
    if (exchange->state.json) json_writer_free(exchange->state.json);
    exchange->http->held_bytes -= exchange->state.held_bytes;
    exchange->state = (struct request_state){0};

    struct columns *results = &exchange->call.reply.columns;
    struct buffer *buffers[] = {
        &exchange->path,          &exchange->option_name, &exchange->option_value,
        &exchange->body,          &exchange->output,      &exchange->scratch,
        &exchange->words.numbers, &exchange->words.bytes, &exchange->commands.requests,
        &exchange->commands.args, &results->numbers,      &results->bytes};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) empty(buffers[i], most_kept_bytes);
    for (size_t i = 0; i < HEADER_COUNT; i++) empty(&exchange->headers[i], most_kept_bytes);
}

void exchange_reset(struct exchange *exchange) {
    forget_request(exchange, RESTING_BUFFER_BYTES);
}

void exchange_close(struct exchange *exchange) {
    forget_request(exchange, 0);
    columns_free(&exchange->call.notices.keys);
    free(exchange->caller);
    free(exchange);
}

/* With its NUL, which `length` counts. */
static void append_text(struct buffer *buffer, const char *text) {
    buffer_append(buffer, (struct slice){text, strlen(text) + 1});
}

/* Repeated headers are one list. */
void exchange_take_header(struct exchange *exchange, const char *name, const char *value) {
    for (size_t i = 0; i < HEADER_COUNT; i++) {
        if (strcasecmp(name, header_names[i]) != 0) continue;
        struct buffer *header = &exchange->headers[i];
        if (header->length) header->bytes[header->length - 1] = ',';
        append_text(header, value);
        return;
    }
}

const char *exchange_header(const struct exchange *exchange, enum header header) {
    return exchange->headers[header].length ? exchange->headers[header].bytes : NULL;
}

void exchange_take_option(struct exchange *exchange, const char *name, const char *value) {
    if (!*name || exchange->state.option_count++) return;
    append_text(&exchange->option_name, name);
    append_text(&exchange->option_value, value);
}

const char *exchange_option(const struct exchange *exchange) {
    return exchange->state.option_count ? exchange->option_value.bytes : NULL;
}

/* A misspelt ?ttl= must not store an entry for ever. */
static bool accept_option(struct exchange *exchange) {
    const struct request_state *state = &exchange->state;
    if (state->option_count == 0 || state->route->is_public) return true;
    const char *known = state->route->option;
    char *value = exchange->option_value.bytes;
    size_t length = strlen(value);
    if (!known)
        refuse_request(exchange,
                       "this route takes no option, but got \"%s\"; write a ? in a key as %%3F",
                       text_excerpt(slice_of(exchange->option_name.bytes)).text);
    else if (state->option_count > 1 || strcmp(exchange->option_name.bytes, known) != 0)
        refuse_request(exchange, "this route takes only the option \"%s\", once", known);
    else if (!percent_decode(value, &length) || strlen(value) < length)
        refuse_request(exchange, "%s: the value is not percent-encoded text", known);
    return !exchange_has_responded(exchange);
}

static bool accept_body_size(struct exchange *exchange, uint64_t bytes) {
    size_t most_bytes = exchange->state.route->max_body_bytes;
    if (bytes <= most_bytes) return true;
    if (most_bytes)
        respond_error(exchange, HTTP_CONTENT_TOO_LARGE, "too_large",
                      "the body is over this route's limit of %s",
                      units_format_size(most_bytes).text);
    else
        respond_error(exchange, HTTP_CONTENT_TOO_LARGE, "too_large", "this route takes no body");
    return false;
}

enum admission exchange_admit(struct exchange *exchange, const char *method, const char *path) {
    const char *length = exchange_header(exchange, HEADER_CONTENT_LENGTH);
    uint64_t declared_bytes = 0;
    if (length && units_parse_count(length, &declared_bytes)) declared_bytes = UINT64_MAX;
    append_text(&exchange->path, path);

    if (gate_admit_site(exchange) && routes_match(exchange, method) && gate_admit_user(exchange) &&
        accept_option(exchange) && accept_body_size(exchange, declared_bytes))
        return exchange->state.route->is_public ? ADMITTED_STRANGER : ADMITTED_TRUSTED;
    return declared_bytes > STRANGER_BODY_BYTES ? ADMISSION_DENIED : ADMITTED_STRANGER;
}

static size_t count_held_bytes(struct exchange *exchange) {
    size_t bytes = exchange->body.length + exchange->output.length + exchange->scratch.length +
                   columns_size(&exchange->words) + columns_size(&exchange->call.reply.columns);
    exchange->http->held_bytes += bytes - exchange->state.held_bytes;
    return exchange->state.held_bytes = bytes;
}

bool exchange_is_large(const struct exchange *exchange) {
    return exchange->state.held_bytes >= LARGE_EXCHANGE_BYTES;
}

/* Once something is written, the client must hear of it, whatever that takes. */
bool exchange_weigh(struct exchange *exchange) {
    size_t bytes = count_held_bytes(exchange), all_bytes = exchange->http->held_bytes;
    size_t max_bytes = headroom_fit(exchange->http->headroom, HTTP_BUFFER_BYTES);
    if (LIKELY(!exchange_is_large(exchange)) || all_bytes <= max_bytes || all_bytes == bytes ||
        exchange->state.has_written)
        return true;
    exchange->http->was_crowded = true;
    respond_error(exchange, HTTP_UNAVAILABLE, "busy",
                  "large requests and responses fill this node's HTTP buffers of %s; try again",
                  units_format_size(max_bytes).text);
    respond_header(exchange, "Retry-After", "1");
    empty(&exchange->body, 0);
    empty(&exchange->call.reply.columns.bytes, 0);
    count_held_bytes(exchange);
    return false;
}

bool exchange_take_body(struct exchange *exchange, struct slice piece) {
    struct request_state *state = &exchange->state;
    state->body_bytes += piece.length;
    if (!exchange_has_responded(exchange) && accept_body_size(exchange, state->body_bytes)) {
        buffer_append(&exchange->body, piece);
        exchange_weigh(exchange);
        return true;
    }
    /* No response can leave in the middle of a body. */
    size_t most_bytes = state->is_trusted ? 2 * MAX_VALUE_BYTES : STRANGER_BODY_BYTES;
    return state->body_bytes <= most_bytes;
}
