/* Runs an exchange's handlers, and the calls between them. */
#include <assert.h>

#include "proto/base/decimal.h"
#include "server/front/access.h"
#include "server/http/exchange.h"
#include "server/http/routes.h"

void exchange_command(struct exchange *exchange, struct slice name) {
    struct request_state *state = &exchange->state;
    if (state->has_sent_words) columns_clear(&exchange->words);
    state->has_sent_words = false;
    state->command_at = columns_number_count(&exchange->words);
    columns_put_number(&exchange->words, 0);
    exchange_word(exchange, name);
}

void exchange_word(struct exchange *exchange, struct slice word) {
    columns_put_bytes(&exchange->words, word);
    columns_numbers(&exchange->words)[exchange->state.command_at]++;
}

void exchange_number(struct exchange *exchange, uint64_t number) {
    char digits[MAX_DECIMAL_BYTES];
    exchange_word(exchange, decimal_spell_unsigned(digits, number));
}

static bool suits_reader(const struct batch *batch) {
    for (size_t i = 0; i < batch->count; i++)
        if (!access_lets_reader(&batch->requests[i])) return false;
    return true;
}

static void prepare(struct exchange *exchange, enum call_kind kind, http_handler *then) {
    struct request_state *state = &exchange->state;
    struct call *call = &exchange->call;
    const char *fault =
        commands_decode(&exchange->commands, columns_read(&exchange->words), &call->batch);
    assert(!fault);
    call->kind = kind;
    call->batch.cache = state->cache;
    call->writes = exchange->commands.writes;
    call->timeout_us = front_configuration(exchange->http->front)->request_timeout_us;
    state->has_sent_words = true;
    state->tolerates_outage = false;
    state->unanswered = call->batch.count;
    state->then = then;
    if (state->only_reads && kind == CALL_BATCH && !suits_reader(&call->batch))
        respond_error(exchange, HTTP_FORBIDDEN, "read_only",
                      "the read-only password allows no change");
}

void exchange_call(struct exchange *exchange, http_handler *then) {
    prepare(exchange, CALL_BATCH, then);
}

void exchange_try_call(struct exchange *exchange, uint64_t timeout_us, http_handler *then) {
    prepare(exchange, CALL_BATCH, then);
    exchange->call.timeout_us = MIN(exchange->call.timeout_us, timeout_us);
    exchange->state.tolerates_outage = true;
}

void exchange_ask_status(struct exchange *exchange, http_handler *then) {
    exchange_command(exchange, SLICE("zc.status"));
    prepare(exchange, CALL_STATUS, then);
}

static void explain_outage(struct exchange *exchange) {
    const struct call *call = &exchange->call;
    if (exchange->state.has_written || (call->writes && call->verdict != VERDICT_NOT_APPLIED)) {
        respond_error(exchange, HTTP_MAYBE_APPLIED, "maybe_applied",
                      "no leader confirmed the request, so it may or may not have been applied; "
                      "check before you repeat it");
        return;
    }
    respond_error(exchange, HTTP_UNAVAILABLE, "no_leader",
                  "no leader answered in time, or the request outlasted --request-timeout; "
                  "nothing was changed; /v1/status says who leads");
    respond_header(exchange, "Retry-After", "1");
}

static void take_answer(struct exchange *exchange) {
    struct request_state *state = &exchange->state;
    struct call *call = &exchange->call;
    bool is_answered = call->verdict == VERDICT_ANSWERED;
    if (!is_answered && !state->tolerates_outage) {
        explain_outage(exchange);
        return;
    }
    state->has_written |= call->writes;
    state->unanswered = is_answered ? state->unanswered - call->answered : 0;
    call->batch.requests += call->answered;
    call->batch.count = state->unanswered;
    if (exchange_weigh(exchange)) state->then(exchange);
    if (exchange->output.length) exchange_weigh(exchange);
}

enum progress exchange_run(struct exchange *exchange, struct instant now) {
    struct request_state *state = &exchange->state;
    struct call *call = &exchange->call;
    state->now = now;
    if (!exchange_has_responded(exchange) && !state->then) state->route->handle(exchange);
    if (!exchange_has_responded(exchange)) {
        assert(state->unanswered > 0);
        columns_clear(&call->reply.columns);
        call->ticket = (struct ticket){0};
        if (!exchange_weigh(exchange)) return EXCHANGE_ANSWERED;
        if (!partition_submit(exchange->http->partition, call, now)) return EXCHANGE_WAITS;
        take_answer(exchange);
    }
    return exchange_has_responded(exchange) ? EXCHANGE_ANSWERED : EXCHANGE_YIELDS;
}

void *exchange_call_finished(struct call *call, struct instant now) {
    struct exchange *exchange = CONTAINER_OF(call, struct exchange, call);
    exchange->state.now = now;
    take_answer(exchange);
    return exchange->host;
}
