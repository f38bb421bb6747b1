/* Any commands of the operation table, as JSON. */
#include <stdio.h>

#include "proto/base/text.h"
#include "proto/json/binary.h"
#include "server/http/body.h"
#include "server/http/handlers.h"
#include "server/http/results.h"
#include "server/ops/table.h"

/* Only the results of writes can take a response this far. */
#define MAX_BATCH_OUTPUT_BYTES (64 * MIB)

static void write_error(struct json_writer *json, struct slice message) {
    json_begin_object(json);
    json_string(json_key(json, "error"), message);
    json_end_object(json);
}

/* A map becomes a flat array, as its keys need not be text.
 * NOLINTNEXTLINE(misc-no-recursion): the results of scripts, the deepest, are bounded */
static void write_result(struct json_writer *json, struct columns_reader *results) {
    struct result result = result_take(results);
    if (result.kind == WIRE__KIND__ARRAY || result.kind == WIRE__KIND__MAP) {
        json_begin_array(json);
        for (uint64_t i = result_part_count(result); i && !results->broken; i--)
            write_result(json, results);
        json_end_array(json);
    } else if (result.kind == WIRE__KIND__ERROR) {
        write_error(json, result.bytes);
    } else if (result.kind == WIRE__KIND__INTEGER) {
        json_integer(json, result.number);
    } else if (result.kind == WIRE__KIND__NIL) {
        json_null(json);
    } else {
        binary_write(json, result.bytes);
    }
}

/* A read can be asked again, but a write's result may be all that is left of a value. */
static bool must_give(const struct exchange *exchange, const struct request *request,
                      size_t bytes) {
    return bytes < KIB || exchange->output.length + bytes <= MAX_JSON_RESULTS_BYTES ||
           request_writes(request);
}

static void write_results(struct exchange *exchange) {
    struct json_writer *json = exchange_json(exchange);
    size_t *unanswered = &exchange->state.unanswered;
    struct columns_reader results = results_of(exchange);
    for (size_t i = exchange->call.answered; results.number_count; i--) {
        struct columns_reader next = results;
        if (must_give(exchange, exchange->call.batch.requests - i, result_skip(&results)))
            write_result(json, &next);
        else
            write_error(json, SLICE("TOOLARGE " RESULTS_TOO_LARGE));
    }
    for (; *unanswered && exchange->output.length > MAX_BATCH_OUTPUT_BYTES; --*unanswered)
        write_error(json, SLICE("TOOLARGE not run: the results so far are over 64 MiB"));
    if (*unanswered) return;
    json_end_array(json);
    json_end_object(json);
    respond_json(exchange, HTTP_OK);
}

/* Whether every command so far was refused because the route's own cache does not exist. */
static bool lacks_cache(const struct exchange *exchange) {
    char refusal[sizeof(struct text_excerpt) + sizeof NO_SUCH_CACHE + sizeof " ''"];
    snprintf(refusal, sizeof refusal, NO_SUCH_CACHE " '%s'",
             text_excerpt(exchange->state.cache).text);
    for (struct columns_reader results = results_of(exchange); results.number_count;) {
        struct result result = result_take(&results);
        if (result.kind != WIRE__KIND__ERROR || !slice_starts_with(result.bytes, slice_of(refusal)))
            return false;
    }
    return true;
}

static void take_first_results(struct exchange *exchange) {
    if (!exchange->state.unanswered && lacks_cache(exchange)) {
        respond_with_nothing(exchange); /* but the error */
        return;
    }
    exchange->state.then = write_results;
    write_results(exchange);
}

static bool add_command(struct exchange *exchange, const struct item *command, size_t index) {
    char what[32];
    snprintf(what, sizeof what, "commands[%zu]", index);
    if (!item_expect(exchange, command, JSON_ARRAY, what)) return false;
    struct slice name = command->count ? command[1].text : SLICE("");
    struct request request = {.op = op_find(name)};
    if (!request.op || batch_needs_client(&(struct batch){.requests = &request, .count = 1})) {
        refuse_request(exchange,
                       "%s: \"%s\" is not a command, or is one that needs a Redis connection", what,
                       text_excerpt(name).text);
        return false;
    }
    exchange_command(exchange, name);
    ITEMS_EACH (word, command)
        if (word > command + 1 && !item_add_word(exchange, word, what)) return false;
    return true;
}

static void submit_commands(struct exchange *exchange, const struct item *body) {
    const struct item *commands = item_member(body, "commands");
    if (!item_expect(exchange, commands, JSON_ARRAY, "commands")) return;
    if (commands->count > MAX_BATCH_REQUESTS) {
        respond_error(exchange, HTTP_CONTENT_TOO_LARGE, "too_large", "a batch may hold %d commands",
                      MAX_BATCH_REQUESTS);
        return;
    }
    size_t index = 0;
    ITEMS_EACH (command, commands)
        if (!add_command(exchange, command, index++)) return;

    struct json_writer *json = exchange_json(exchange);
    json_begin_object(json);
    json_begin_array(json_key(json, "results"));
    if (commands->count)
        exchange_call(exchange, take_first_results);
    else
        write_results(exchange);
}

void run_batch(struct exchange *exchange) {
    body_read(exchange, "commands", submit_commands);
}
