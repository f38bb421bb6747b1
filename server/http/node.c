/* What a node says of itself. */
#include "server/http/embed.h"
#include "server/http/handlers.h"
#include "server/http/results.h"

EMBED(openapi_document, "server/http/openapi.json")

void serve_health(struct exchange *exchange) {
    respond(exchange, HTTP_OK, TYPE_TEXT, SLICE("ok\n"));
}

void serve_readiness(struct exchange *exchange) {
    const char *hindrance = partition_hindrance(exchange->http->partition, exchange->state.now);
    if (hindrance)
        respond_error(exchange, HTTP_UNAVAILABLE, "not_ready", "%s", hindrance);
    else
        respond(exchange, HTTP_OK, TYPE_TEXT, SLICE("ready\n"));
}

void serve_status(struct exchange *exchange) {
    exchange_ask_status(exchange, respond_with_document);
}

void serve_openapi(struct exchange *exchange) {
    respond(exchange, HTTP_OK, TYPE_JSON, openapi_document());
}
