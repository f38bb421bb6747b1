/* The response, with the headers that keep a browser from acting on stored bytes. */
#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

#include "server/http/exchange.h"

#define FORBID_ALL "default-src 'none'; frame-ancestors 'none'; sandbox"

const struct http_response *exchange_response(const struct exchange *exchange) {
    return &exchange->state.response;
}

void respond_header(struct exchange *exchange, const char *name, const char *value) {
    struct http_response *response = &exchange->state.response;
    assert(response->status && response->header_count < COUNT_OF(response->headers));
    response->headers[response->header_count++] = (struct http_header){name, value};
}

void respond(struct exchange *exchange, enum http_status status, const char *type,
             struct slice content) {
    const char *policy = exchange->state.policy;
    exchange->state.response = (struct http_response){.status = status, .content = content};
    respond_header(exchange, "Cache-Control", "no-store");
    if (!type) return;
    respond_header(exchange, "Content-Type", type);
    respond_header(exchange, "X-Content-Type-Options", "nosniff");
    respond_header(exchange, "Content-Security-Policy", policy ? policy : FORBID_ALL);
}

struct json_writer *exchange_json(struct exchange *exchange) {
    if (!exchange->state.json) exchange->state.json = json_writer_new(&exchange->output);
    return exchange->state.json;
}

void respond_json(struct exchange *exchange, enum http_status status) {
    buffer_append(&exchange->output, SLICE("\n"));
    respond(exchange, status, TYPE_JSON, buffer_slice(&exchange->output));
}

void respond_error(struct exchange *exchange, enum http_status status, const char *code,
                   const char *format, ...) {
    char message[1200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    if (exchange->state.json) json_writer_free(exchange->state.json);
    exchange->state.json = NULL;
    buffer_clear(&exchange->output);
    struct json_writer *json = exchange_json(exchange);
    json_begin_object(json);
    json_text(json_key(json, "error"), code);
    json_text(json_key(json, "message"), message);
    json_end_object(json);
    respond_json(exchange, status);
}
