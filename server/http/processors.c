/* Storing entry processors, and running them. */
#include "proto/base/text.h"
#include "server/http/body.h"
#include "server/http/handlers.h"
#include "server/http/results.h"

static void command_on_processor(struct exchange *exchange, struct slice subcommand) {
    exchange_command(exchange, SLICE("zc.processor"));
    exchange_word(exchange, subcommand);
    if (exchange->state.name.length) exchange_word(exchange, exchange->state.name);
}

static void send_names(struct exchange *exchange) {
    struct columns_reader results = results_of(exchange);
    struct result names;
    if (!result_accept(exchange, &results, &names)) return;
    struct json_writer *json = exchange_json(exchange);
    json_begin_array(json);
    while (results.number_count) json_string(json, result_take(&results).bytes);
    json_end_array(json);
    respond_json(exchange, HTTP_OK);
}

void list_processors(struct exchange *exchange) {
    command_on_processor(exchange, SLICE("list"));
    exchange_call(exchange, send_names);
}

/* GET gives the source or nil, and DROP gives 1 or 0. */
static void report_finding(struct exchange *exchange) {
    struct columns_reader results = results_of(exchange);
    struct result found;
    if (!result_accept(exchange, &results, &found)) return;
    if (found.kind == WIRE__KIND__BYTES)
        respond(exchange, HTTP_OK, TYPE_TEXT, found.bytes);
    else if (found.number)
        respond(exchange, HTTP_NO_CONTENT, NULL, SLICE(""));
    else
        respond_error(exchange, HTTP_NOT_FOUND, "no_such_processor", "no processor is named '%s'",
                      text_excerpt(exchange->state.name).text);
}

void get_processor(struct exchange *exchange) {
    command_on_processor(exchange, SLICE("get"));
    exchange_call(exchange, report_finding);
}

void drop_processor(struct exchange *exchange) {
    command_on_processor(exchange, SLICE("drop"));
    exchange_call(exchange, report_finding);
}

void store_processor(struct exchange *exchange) {
    command_on_processor(exchange, SLICE("put"));
    exchange_word(exchange, buffer_slice(&exchange->body));
    exchange_call(exchange, respond_with_nothing);
}

static void write_outcome(struct json_writer *json, struct result outcome) {
    json_verbatim(json_key(json, "result"), outcome.bytes);
}

static void send_outcomes(struct exchange *exchange) {
    respond_with_keyed_list(exchange, write_outcome);
}

static bool add_selection(struct exchange *exchange, const struct item *key,
                          const struct item *keys, const struct item *where) {
    if ((key != NULL) + (keys != NULL) + (where != NULL) != 1) {
        refuse_request(exchange, "give exactly one of key, keys and where");
        return false;
    }
    exchange_word(exchange, (key ? key : keys ? keys : where)->name);
    if (key) return item_add_word(exchange, key, "key");
    if (where)
        return item_expect(exchange, where, JSON_STRING, "where") &&
               item_add_word(exchange, where, "where");
    exchange_number(exchange, keys->count);
    return item_add_words(exchange, keys, "keys");
}

static void submit_processing(struct exchange *exchange, const struct item *body) {
    const struct item *key = item_member(body, "key"), *arguments = item_member(body, "arguments");
    exchange_command(exchange, SLICE("zc.process"));
    exchange_word(exchange, exchange->state.name);
    if (add_selection(exchange, key, item_member(body, "keys"), item_member(body, "where")) &&
        (!arguments || item_add_words(exchange, arguments, "arguments")))
        exchange_call(exchange, key ? respond_with_document : send_outcomes);
}

void process_entries(struct exchange *exchange) {
    body_read(exchange, "key keys where arguments", submit_processing);
}
