/* Figures for Prometheus and the console. docs/monitoring.md lists them. */
#include "server/http/handlers.h"
#include "server/http/results.h"
#include "server/ops/monitoring/exposition.h"

#define TYPE_METRICS "text/plain; version=0.0.4; charset=utf-8"

/* A dashboard must not hang when it is needed most. */
#define LEADER_PATIENCE_US ((uint64_t)250 * 1000)

void serve_metrics(struct exchange *exchange) {
    const struct http *http = exchange->http;
    struct buffer *text = &exchange->output;
    expose(&(struct exposition){.text = text}, "zcache_ready",
           "1 while this node is in sync and can reach a leader, as /readyz says.",
           !partition_hindrance(http->partition, exchange->state.now));
    front_write_metrics(http->front, exchange->state.now, text);
    partition_write_metrics(http->partition, text);
    respond(exchange, HTTP_OK, TYPE_METRICS, buffer_slice(text));
}

static void respond_with_stats(struct exchange *exchange) {
    struct columns_reader results = results_of(exchange);
    struct result cluster = {.bytes = SLICE("null")};
    if (exchange->call.verdict == VERDICT_ANSWERED && !result_accept(exchange, &results, &cluster))
        return;
    struct json_writer *json = exchange_json(exchange);
    json_begin_object(json);
    front_describe(exchange->http->front, json_key(json, "node"));
    json_verbatim(json_key(json, "cluster"), cluster.bytes);
    json_end_object(json);
    respond_json(exchange, HTTP_OK);
}

void serve_stats(struct exchange *exchange) {
    exchange_command(exchange, SLICE("zc.stats"));
    exchange_try_call(exchange, LEADER_PATIENCE_US, respond_with_stats);
}
