/* A call's results, as values and as responses. */
#pragma once

#include "proto/client.pb-c.h"
#include "server/http/exchange.h"

/* Bounds the time that writing results as JSON takes. */
#define MAX_JSON_RESULTS_BYTES (8 * MIB)
#define RESULTS_TOO_LARGE "the results are over the limit of 8 MiB; ask for less at a time"

#define NO_SUCH_CACHE "ERR no cache is named"

struct result {
    Wire__Kind kind;
    int64_t number; /* an integer; or how many results, or pairs of them, follow */
    struct slice bytes;
};

static inline struct columns_reader results_of(const struct exchange *exchange) {
    return columns_read(&exchange->call.reply.columns);
}

struct result result_take(struct columns_reader *results);

/* How many results follow as its parts. */
uint64_t result_part_count(struct result result);

/* Passes over the next result with all its parts, and returns its size. */
size_t result_skip(struct columns_reader *results);

/* Takes the next result. If that is an error, it responds with it and returns false. */
bool result_accept(struct exchange *exchange, struct columns_reader *results,
                   struct result *result);

/* Handlers for a call of one command: whose result is JSON, and whose result says nothing. */
void respond_with_document(struct exchange *exchange);
void respond_with_nothing(struct exchange *exchange);

/* For an array of [key, something]: objects with the `key`, and a member that `write` adds. */
void respond_with_keyed_list(struct exchange *exchange,
                             void (*write)(struct json_writer *json, struct result something));
