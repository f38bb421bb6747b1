/* A Redis client's side of connection.h. */
#include "server/front/connection.h"
#include "server/front/output.h"
#include "server/front/resp/probe.h"
#include "server/ops/table.h"
#include "server/ops/transactions/multi.h"

/* Past this, a command that asked the leader for figures is answered without them. */
#define FIGURES_TIMEOUT_US ((uint64_t)250 * 1000)

static void end_with_error(struct connection *connection, const char *prefix, const char *error) {
    struct reply *reply = &connection->workspace->call.reply;
    reply->form = connection->form;
    reply_error(reply, "ERR %s%s", prefix, error);
    output_take(connection->workspace, &reply->columns.bytes);
    connection->ending = CONNECTION_FINISHED;
}

/* For a connection in the lobby. False if it has been turned away. */
static bool find_place(struct connection *connection) {
    if (!lobby_can_admit(connection->front)) {
        end_with_error(connection, "", "max number of clients reached");
        connection->complaint = TOO_MANY_CLIENTS;
        connection->front->stats.rejected_connections++;
        return false;
    }
    if (connection->trusted) lobby_leave(&connection->stay);
    return true;
}

static bool let_stranger_speak(struct connection *connection, size_t bytes) {
    struct workspace *workspace = connection->workspace;
    struct batch *batch = &workspace->job.batch;
    size_t awaited_bytes = 0;
    if (batch->count == 0 && workspace->parser.fault == RESP_SOUND)
        awaited_bytes =
            MAX(workspace->parser.wanted_bytes, input_unparsed(&workspace->input).length);
    if (lobby_lets_speak(&connection->stay, bytes, batch->count, awaited_bytes)) return true;
    batch->count = 0;
    end_with_error(connection, "",
                   "authentication required: a client may send 64 commands and 32 KiB before AUTH");
    connection->complaint = "it sent too much without the password";
    return false;
}

static bool starts_like_tls(struct input *input) {
    struct room unparsed = input_unparsed(input);
    return unparsed.bytes && unparsed.length && *unparsed.bytes == TLS_HANDSHAKE_MAGIC;
}

size_t resp_read(struct connection *connection) {
    struct workspace *workspace = connection->workspace;
    struct resp_parser *parser = &workspace->parser;
    if (UNLIKELY(stay_goes_on(&connection->stay)) && !find_place(connection)) return 0;

    if (UNLIKELY(connection->profile.commands == 0) && starts_like_tls(&workspace->input)) {
        end_with_error(connection, "", "this node does not speak TLS");
        connection->complaint = "it speaks TLS, and this node has no --tls-cert";
        return 0;
    }

    size_t bytes = resp_parse(parser, input_unparsed(&workspace->input), !connection->trusted,
                              &workspace->commands, &workspace->job.batch);
    workspace->input.parsed_bytes += bytes;
    if (UNLIKELY(!connection->trusted) && !let_stranger_speak(connection, bytes)) return 0;
    if (LIKELY(workspace->job.batch.count)) return 0;

    switch (parser->fault) {
    case RESP_SOUND:
        return MAX(parser->wanted_bytes, (size_t)1);
    case RESP_BROKEN:
        end_with_error(connection, "Protocol error: ", parser->error);
        break;
    case RESP_HTTP:
        connection->ending = CONNECTION_FINISHED;
        connection->complaint = "it sent HTTP, perhaps for a web page that is attacking this port";
        break;
    }
    return 0;
}

static bool outage_goes_on(const struct connection *connection, struct instant now) {
    const struct outage *outage = &connection->workspace->outage;
    return now.boot_us < outage->until_boot_us &&
           partition_route(connection->front->partition).version == outage->route_version;
}

static bool changes_something(const struct call *call, size_t index) {
    const struct request *request = &call->batch.requests[index];
    return request->op ? request_writes(request) : call->kind != CALL_STATUS;
}

static bool asks_for_figures(const struct workspace *workspace) {
    return UNLIKELY(is_probing(workspace)) && workspace->probe.purpose == PROBE_FIGURES;
}

bool resp_prepare(struct connection *connection, struct call *call, struct instant now) {
    call->ticket = (struct ticket){0};
    call->timeout_us = connection->front->config.request_timeout_us;
    if (asks_for_figures(connection->workspace))
        call->timeout_us = MIN(call->timeout_us, FIGURES_TIMEOUT_US);
    const struct tracking *tracking = &connection->tracking;
    call->untracked = tracking->opting == (tracking->excepts_next ? OPTING_OUT : OPTING_IN);
    call->writes = false;
    for (size_t i = 0; i < call->batch.count && !call->writes; i++)
        call->writes = changes_something(call, i);
    return call->kind != CALL_BATCH || !outage_goes_on(connection, now);
}

static void explain_verdict(struct connection *connection, struct call *call, struct instant now) {
    const struct front *front = connection->front;
    uint64_t timeout_us = front->config.request_timeout_us;
    for (size_t i = 0; i < call->batch.count;) {
        size_t end = i + multi_acknowledge(&call->batch.requests[i], &call->reply);
        bool changes = false;
        for (; i < end; i++) changes |= changes_something(call, i);
        if (call->verdict != VERDICT_NOT_APPLIED && changes)
            reply_error(&call->reply, "MAYBEAPPLIED no leader confirmed the command, so it may or "
                                      "may not have been applied; check before you repeat it");
        else
            reply_error(&call->reply,
                        "CLUSTERDOWN no leader answered in time, or the command outlasted "
                        "--request-timeout; it was not applied; ZC.STATUS says who leads");
    }
    if (!outage_goes_on(connection, now))
        connection->workspace->outage =
            (struct outage){.until_boot_us = now.boot_us + timeout_us,
                            .route_version = partition_route(front->partition).version};
}

void resp_select(struct connection *connection, struct slice name) {
    if (slice_equals(name, SLICE("0")) || slice_equals(name, SLICE("default"))) name = SLICE("");
    *(char *)mempcpy(connection->cache, name.bytes, name.length) = '\0';
}

/* The leader lets no command sleep once the client's input has ended. That is no outage. */
static bool was_denied_sleep(const struct connection *connection, const struct call *call) {
    return connection->input_ended && call->kind == CALL_BATCH &&
           call->verdict == VERDICT_NOT_APPLIED &&
           batch_may_sleep(&(struct batch){.requests = call->batch.requests, .count = 1}) &&
           *partition_route(connection->front->partition).leader_address;
}

static void withhold_reply(struct connection *connection, struct reply *reply) {
    columns_clear(&reply->columns);
    if (connection->replying == REPLYING_SKIP) connection->replying = REPLYING_ON;
    if (connection->replying == REPLYING_SKIP_ASKED) connection->replying = REPLYING_SKIP;
}

size_t resp_answer(struct connection *connection, size_t count, enum verdict verdict,
                   struct instant now) {
    struct call *call = &connection->workspace->call;
    if (UNLIKELY(verdict != VERDICT_ANSWERED) && was_denied_sleep(connection, call)) {
        reply_error(&call->reply, "ERR the command would wait, but the client has closed its side "
                                  "of the connection; keep it open until the reply comes");
        count = 1;
    } else if (UNLIKELY(verdict != VERDICT_ANSWERED) && !asks_for_figures(connection->workspace)) {
        explain_verdict(connection, call, now);
    }
    if (UNLIKELY(is_probing(connection->workspace))) {
        probe_finish(connection, now);
        count = 1;
    }
    if (UNLIKELY(connection->subscribing == SUBSCRIBING_CAUGHT_UP)) return 0; /* it runs again */
    if (UNLIKELY(connection->replying != REPLYING_ON)) withhold_reply(connection, &call->reply);
    output_take_reply(connection);
    return count;
}
