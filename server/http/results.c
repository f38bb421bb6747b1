#include "server/http/results.h"

#include "proto/json/binary.h"

/* By how the message starts. Any other error is the request's fault. */
static const struct failure {
    const char *start;
    enum http_status status;
    const char *code;
} failures[] = {
    {NO_SUCH_CACHE, HTTP_NOT_FOUND, "no_such_cache"},
    {"ERR no processor is named", HTTP_NOT_FOUND, "no_such_processor"},
    {"ERR no cursor is named", HTTP_NOT_FOUND, "no_such_cursor"},
    {"WRONGTYPE", HTTP_CONFLICT, "wrong_type"},
    {"OOM", HTTP_INSUFFICIENT_STORAGE, "out_of_memory"},
    {"MAYBEAPPLIED", HTTP_MAYBE_APPLIED, "maybe_applied"},
    {"", HTTP_BAD_REQUEST, "bad_request"},
};

struct result result_take(struct columns_reader *results) {
    struct result result = {.kind = (Wire__Kind)columns_take_number(results)};
    if (result.kind == WIRE__KIND__BYTES || result.kind == WIRE__KIND__STATUS ||
        result.kind == WIRE__KIND__ERROR)
        result.bytes = columns_take_bytes(results);
    else
        result.number = (int64_t)columns_take_number(results);
    return result;
}

uint64_t result_part_count(struct result result) {
    if (result.kind == WIRE__KIND__MAP) return 2 * (uint64_t)result.number;
    return result.kind == WIRE__KIND__ARRAY ? (uint64_t)result.number : 0;
}

size_t result_skip(struct columns_reader *results) {
    size_t bytes = 0;
    for (uint64_t owed = 1; owed > 0 && !results->broken; owed--) {
        struct result result = result_take(results);
        owed += result_part_count(result);
        bytes += 2 * sizeof(uint64_t) + result.bytes.length;
    }
    return bytes;
}

bool result_accept(struct exchange *exchange, struct columns_reader *results,
                   struct result *result) {
    *result = result_take(results);
    if (LIKELY(result->kind != WIRE__KIND__ERROR)) return true;
    const struct failure *failure = failures;
    while (!slice_starts_with(result->bytes, slice_of(failure->start))) failure++;
    const char *space = memchr(result->bytes.bytes, ' ', result->bytes.length);
    struct slice message =
        slice_after(result->bytes, space ? (size_t)(space + 1 - result->bytes.bytes) : 0);
    respond_error(exchange, failure->status, failure->code, "%.*s", (int)message.length,
                  message.bytes);
    return false;
}

void respond_with_document(struct exchange *exchange) {
    struct columns_reader results = results_of(exchange);
    struct result document;
    if (result_accept(exchange, &results, &document))
        respond(exchange, HTTP_OK, TYPE_JSON, document.bytes);
}

void respond_with_nothing(struct exchange *exchange) {
    struct columns_reader results = results_of(exchange);
    struct result result;
    if (result_accept(exchange, &results, &result))
        respond(exchange, HTTP_NO_CONTENT, NULL, SLICE(""));
}

void respond_with_keyed_list(struct exchange *exchange,
                             void (*write)(struct json_writer *json, struct result something)) {
    struct columns_reader results = results_of(exchange);
    struct result list;
    if (!result_accept(exchange, &results, &list)) return;
    if (!exchange->call.writes && results.bytes.length > MAX_JSON_RESULTS_BYTES) {
        refuse_request(exchange, RESULTS_TOO_LARGE);
        return;
    }
    struct json_writer *json = exchange_json(exchange);
    json_begin_array(json);
    while (results.number_count) {
        result_take(&results); /* the pair's own head */
        json_begin_object(json);
        binary_write(json_key(json, "key"), result_take(&results).bytes);
        write(json, result_take(&results));
        json_end_object(json);
    }
    json_end_array(json);
    respond_json(exchange, HTTP_OK);
}
