/* SQL, and what it has cost. */
#include "server/http/body.h"
#include "server/http/handlers.h"
#include "server/http/results.h"

/* ZC.QUERY reads an argument as JSON, so "12" needs its quotes to stay a string. */
static void add_quoted(struct exchange *exchange, struct slice text) {
    struct json_writer *json = json_writer_new(&exchange->scratch);
    json_string(json, text);
    json_writer_free(json);
    exchange_word(exchange, buffer_slice(&exchange->scratch));
    buffer_clear(&exchange->scratch);
}

static bool add_arguments(struct exchange *exchange, const struct item *arguments) {
    if (!item_expect(exchange, arguments, JSON_ARRAY, "arguments")) return false;
    ITEMS_EACH (argument, arguments) {
        if (argument->kind == JSON_OBJECT || argument->kind == JSON_ARRAY) {
            refuse_request(exchange, "an argument is a string, a number, a boolean or null");
            return false;
        }
        if (argument->kind == JSON_STRING)
            add_quoted(exchange, argument->text);
        else
            exchange_word(exchange, argument->text);
    }
    return true;
}

static void submit_query(struct exchange *exchange, const struct item *body) {
    const struct item *cursor = item_member(body, "cursor");
    const struct item *arguments = item_member(body, "arguments");
    const struct item *text = cursor ? cursor : item_member(body, "sql");
    if (cursor && body->count > 1) {
        refuse_request(exchange, "a cursor comes alone, without sql or arguments");
        return;
    }
    if (!item_expect(exchange, text, JSON_STRING, cursor ? "cursor" : "sql")) return;
    exchange_command(exchange, cursor ? SLICE("zc.query.more") : SLICE("zc.query"));
    exchange_word(exchange, text->text);
    if (!arguments || add_arguments(exchange, arguments))
        exchange_call(exchange, respond_with_document);
}

void serve_query(struct exchange *exchange) {
    body_read(exchange, "sql arguments cursor", submit_query);
}

void get_query_stats(struct exchange *exchange) {
    exchange_command(exchange, SLICE("zc.querystats"));
    exchange_call(exchange, respond_with_document);
}

void reset_query_stats(struct exchange *exchange) {
    exchange_command(exchange, SLICE("zc.querystats"));
    exchange_word(exchange, SLICE("reset"));
    exchange_call(exchange, respond_with_nothing);
}
