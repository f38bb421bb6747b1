#include "server/front/local/local.h"

#include "proto/base/decimal.h"
#include "server/front/access.h"
#include "server/front/local/handlers.h"
#include "server/front/output.h"
#include "server/front/resp/multi.h"
#include "server/ops/arguments.h"
#include "server/ops/execution.h"
#include "server/ops/run.h"

static void run_echo(struct context *context) {
    reply_bytes(context->reply, context->args[0]);
}

static void run_ping(struct context *context) {
    if (only_listens(context->connection)) {
        reply_array(context->reply, 2);
        reply_bytes(context->reply, SLICE("pong"));
        reply_bytes(context->reply, context->arg_count ? context->args[0] : SLICE(""));
    } else if (context->arg_count) {
        run_echo(context);
    } else {
        reply_status(context->reply, "PONG");
    }
}

static void run_nothing(struct context *context) {
    reply_ok(context->reply);
}

static void run_quit(struct context *context) {
    context->connection->ending = CONNECTION_FINISHED;
    reply_ok(context->reply);
}

/* The replies so far belong to earlier commands, and go by the earlier setting. */
static void set_replying(struct context *context, enum replying replying) {
    struct connection *connection = context->connection;
    if (connection->replying == REPLYING_ON)
        output_take(connection->workspace, &context->reply->columns.bytes);
    columns_clear(&context->reply->columns);
    connection->replying = replying;
}

static void run_client_reply(struct context *context) {
    struct slice mode = context->args[0];
    if (slice_is_word(mode, "on")) {
        set_replying(context, REPLYING_ON);
        reply_ok(context->reply);
    } else if (slice_is_word(mode, "off")) {
        set_replying(context, REPLYING_OFF);
    } else if (!slice_is_word(mode, "skip")) {
        reply_error(context->reply, "ERR syntax error");
    } else if (context->connection->replying != REPLYING_OFF) {
        set_replying(context, REPLYING_SKIP_ASKED);
    }
}

static void run_reset(struct context *context) {
    struct connection *connection = context->connection;
    greeting_reset(connection);
    tracking_stop(connection, context->now);
    channels_leave_all(context);
    set_replying(context, REPLYING_ON);
    context->reply->form = connection->form;
    multi_reset(connection);
    connection->cache[0] = '\0';
    reply_status(context->reply, "RESET");
}

static void run_select(struct context *context) {
    struct slice name = context->args[0];
    int64_t number = 0;
    if (name.length == 0) {
        reply_error(context->reply, "ERR SELECT needs a cache's name or number");
    } else if (!slice_equals(name, SLICE("default")) && !decimal_parse(name, &number)) {
        defer_to_probe(context, PROBE_SELECT, name);
    } else if (number < 0 || number >= NUMBERED_CACHES) {
        reply_error(context->reply, "ERR DB index is out of range");
    } else {
        resp_select(context->connection, name);
        reply_ok(context->reply);
    }
}

static void run_time(struct context *context) {
    char digits[MAX_DECIMAL_BYTES];
    uint64_t parts[] = {context->now.wall_ms / 1000, context->now.wall_ms % 1000 * 1000};
    reply_array(context->reply, COUNT_OF(parts));
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        reply_bytes(context->reply, decimal_spell_unsigned(digits, parts[i]));
}

/* As INFO replication. */
static void run_role(struct context *context) {
    reply_array(context->reply, 3);
    reply_bytes(context->reply, SLICE("master"));
    reply_integer(context->reply,
                  (int64_t)partition_route(context->connection->front->partition).position.index);
    reply_array(context->reply, 0);
}

static void run_cluster(struct context *context) {
    reply_error(context->reply, "ERR This instance has cluster support disabled");
}

/* There are no functions: FUNCTION LOAD is refused. */
static void run_function_flush(struct context *context) {
    if (context->arg_count == 0 || slice_is_word(context->args[0], "sync") ||
        slice_is_word(context->args[0], "async"))
        reply_ok(context->reply);
    else
        reply_error(context->reply, "ERR FUNCTION FLUSH only supports SYNC|ASYNC option");
}

static void run_empty_list(struct context *context) {
    reply_array(context->reply, 0);
}

static void run_cluster_status(struct context *context) {
    defer(context, CALL_STATUS);
}

static void run_cluster_reset(struct context *context) {
    if (context->arg_count == 0)
        defer(context, CALL_RESET);
    else if (slice_is_word(context->args[0], "force"))
        defer(context, CALL_FORCED_RESET);
    else
        reply_error(context->reply, "ERR syntax error");
}

enum { MANY = MAX_LISTED_WORDS, MAX_COSTLY_COMMANDS = 16 };

static const struct local locals[] = {
    {"ping", NULL, 0, 1, WHILE_LISTENING, run_ping},
    {"echo", NULL, 1, 1, 0, run_echo},
    {"hello", NULL, 0, MANY, BEFORE_AUTH | RESP_ONLY, local_hello},
    {"auth", NULL, 1, MANY, BEFORE_AUTH | RESP_ONLY, local_auth},
    {"quit", NULL, 0, MANY, BEFORE_AUTH | RESP_ONLY | AFTER_MULTI | WHILE_LISTENING, run_quit},
    {"reset", NULL, 0, 0, BEFORE_AUTH | RESP_ONLY | AFTER_MULTI | WHILE_LISTENING, run_reset},
    {"multi", NULL, 0, 0, LEADER_COUNTS | RESP_ONLY, local_multi},
    {"exec", NULL, 0, MAX_COMMAND_ARGS, LEADER_COUNTS | RESP_ONLY | AFTER_MULTI, local_exec},
    {"discard", NULL, 0, 0, RESP_ONLY | AFTER_MULTI, local_discard},
    {"watch", NULL, 1, MAX_COMMAND_ARGS, LEADER_COUNTS | RESP_ONLY, local_watch},
    {"unwatch", NULL, 0, 0, RESP_ONLY, local_unwatch},
    {"select", NULL, 1, 1, RESP_ONLY, run_select},
    {"readonly", NULL, 0, 0, 0, run_nothing},
    {"readwrite", NULL, 0, 0, 0, run_nothing},
    {"client", "setname", 1, 1, 0, local_client_setname},
    {"client", "getname", 0, 0, 0, local_client_getname},
    {"client", "setinfo", 2, 2, 0, local_client_setinfo},
    {"client", "info", 0, 0, 0, local_client_info},
    {"client", "list", 0, MANY, COSTLY, local_client_list},
    {"client", "kill", 1, MANY, COSTLY, local_client_kill},
    {"client", "id", 0, 0, 0, local_client_id},
    {"client", "reply", 1, 1, RESP_ONLY, run_client_reply},
    {"client", "tracking", 1, MAX_COMMAND_ARGS, RESP_ONLY, local_client_tracking},
    {"client", "caching", 1, 1, RESP_ONLY, local_client_caching},
    {"client", "getredir", 0, 0, RESP_ONLY, local_client_getredir},
    {"client", "trackinginfo", 0, 0, RESP_ONLY, local_client_trackinginfo},
    {"subscribe", NULL, 1, MAX_COMMAND_ARGS, RESP_ONLY | WHILE_LISTENING, local_subscribe},
    {"unsubscribe", NULL, 0, MAX_COMMAND_ARGS, RESP_ONLY | WHILE_LISTENING, local_unsubscribe},
    {"psubscribe", NULL, 1, MAX_COMMAND_ARGS, RESP_ONLY | WHILE_LISTENING, local_psubscribe},
    {"punsubscribe", NULL, 0, MAX_COMMAND_ARGS, RESP_ONLY | WHILE_LISTENING, local_punsubscribe},
    {"config", "get", 1, MANY, COSTLY, local_config_get},
    {"config", "set", 2, MANY, RESP_ONLY | RELAYED, local_config_set},
    {"config", "resetstat", 0, 0, RESP_ONLY | RELAYED, local_config_resetstat},
    {"command", "count", 0, 0, COSTLY, local_command_count},
    {"command", "docs", 0, MAX_BATCH_REQUESTS, COSTLY, local_command_docs},
    {"command", "getkeys", 1, MAX_COMMAND_ARGS, COSTLY, local_command_getkeys},
    {"command", "info", 0, MAX_BATCH_REQUESTS, COSTLY, local_command_info},
    {"command", "list", 0, 3, COSTLY, local_command_list},
    {"command", NULL, 0, 0, COSTLY, local_command_info},
    {"latency", "latest", 0, 0, 0, run_empty_list}, /* its monitor is always off */
    {"time", NULL, 0, 0, 0, run_time},
    {"role", NULL, 0, 0, 0, run_role},
    {"cluster", NULL, 1, MAX_COMMAND_ARGS, 0, run_cluster},
    {"function", "flush", 0, 1, 0, run_function_flush},
    {"function", "list", 0, 3, 0, run_empty_list},
    {"info", NULL, 0, MANY, COSTLY, local_info},
    {"zc.status", NULL, 0, 0, 0, run_cluster_status},
    {"zc.reset", NULL, 0, 1, 0, run_cluster_reset},
};

size_t local_row_count(void) {
    return COUNT_OF(locals);
}

const struct local *local_at(size_t index) {
    return index < COUNT_OF(locals) ? &locals[index] : NULL;
}

static void run_counted(const struct local *local, struct context *context) {
    struct front *front = context->connection->front;
    uint64_t (*clock_us)(void) = front->config.clock_us;
    uint64_t began_us = clock_us ? clock_us() : 0;
    uint32_t error_count = context->reply->error_count;
    context->connection->profile.last_op = NULL;
    context->connection->profile.last_local = local;
    context->connection->profile.active_boot_us = context->now.boot_us;
    struct workspace *workspace = context->connection->workspace;
    if (local->flags & COSTLY && ++workspace->costly_count > MAX_COSTLY_COMMANDS)
        reply_error(context->reply,
                    "ERR not run: a transaction may hold %d of INFO, COMMAND, CONFIG GET, CLIENT "
                    "LIST and CLIENT KILL; split it",
                    MAX_COSTLY_COMMANDS);
    else
        local->run(context);

    struct command_count *count = &front->local_counts[local - locals];
    count->calls++;
    count->failed += context->reply->error_count != error_count;
    if (clock_us) count->spent_ns += (clock_us() - began_us) * 1000;
}

/* The command's row; or, if its subcommand is missing or unknown, another of the same name. */
static const struct local *find_local(const struct request *request, bool *exact) {
    struct slice name = request->args[0];
    int initial = name.length ? *name.bytes | ('a' - 'A') : 0; /* rules out most rows quickly */
    const struct local *sibling = NULL;
    for (const struct local *local = locals; local < locals + COUNT_OF(locals); local++) {
        if (*local->name != initial || !slice_is_word(name, local->name)) continue;
        /* A row with no subcommand comes behind those of its name that have one. */
        *exact = local->subcommand
                     ? request->arg_count > 1 && slice_is_word(request->args[1], local->subcommand)
                     : !sibling || request->arg_count == 1;
        if (*exact) return local;
        sibling = local;
    }
    return sibling;
}

static void refuse_arguments(struct reply *reply, const char *name, const char *subcommand) {
    reply_error(reply, "ERR wrong number of arguments for '%s%s%s' command", name,
                subcommand ? "|" : "", subcommand ? subcommand : "");
}

static void refuse_while_listening(struct reply *reply, const char *name, const char *subcommand) {
    reply_error(reply,
                "ERR Can't execute '%s%s%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT "
                "/ RESET are allowed in this context",
                name, subcommand ? "|" : "", subcommand ? subcommand : "");
}

static bool fits_or_refuse(const struct context *context, const struct local *local, bool exact) {
    struct connection *connection = context->connection;
    struct reply *reply = context->reply;
    if (!exact && context->arg_count)
        reply_error(reply, "ERR unknown subcommand '%.*s' of '%s'", QUOTED(context->args[0]),
                    local->name);
    else if (!exact || context->arg_count < local->min_args || context->arg_count > local->max_args)
        refuse_arguments(reply, local->name, exact ? local->subcommand : NULL);
    else if (local->flags & RESP_ONLY && connection->protocol != PROTOCOL_RESP)
        reply_error(reply, "ERR '%s' is a command for Redis clients only", local->name);
    else if (only_listens(connection) && !(local->flags & WHILE_LISTENING))
        refuse_while_listening(reply, local->name, local->subcommand);
    else
        return true;
    return false;
}

/* A refusal is written to the reply. `local` and `exact` are what find_local gave. */
static bool accept_or_refuse(const struct context *context, const struct request *request,
                             const struct local *local, bool exact) {
    struct connection *connection = context->connection;
    struct reply *reply = context->reply;
    if (!local && !request->op)
        ops_refuse_unknown(request, reply);
    else if (!connection->trusted && !(local && local->flags & BEFORE_AUTH))
        reply_error(reply, "NOAUTH Authentication required.");
    else if (connection->read_only && !access_lets_reader(request))
        access_refuse_reader(request, reply);
    else if (!local && !connection->queue)
        refuse_while_listening(reply, request->op->name.bytes, NULL);
    else
        return !local || fits_or_refuse(context, local, exact);
    return false;
}

bool local_run(struct connection *connection, const struct request *request, struct reply *reply,
               struct instant now, enum call_kind *kind) {
    bool exact = false;
    const struct local *local = find_local(request, &exact);
    size_t name_count = exact && local->subcommand ? 2 : 1;
    struct context context = {.connection = connection,
                              .reply = reply,
                              .now = now,
                              .args = request->args + name_count,
                              .arg_count = request->arg_count - name_count};

    bool is_accepted = accept_or_refuse(&context, request, local, exact);
    if (!is_accepted && exact) connection->front->local_counts[local - locals].rejected++;
    if (!is_accepted)
        multi_note_refusal(connection);
    else if (local && (!connection->queue || local->flags & AFTER_MULTI))
        run_counted(local, &context);
    else if (local && local->flags & RELAYED)
        multi_enqueue(connection, settings_relayed(&context), reply);
    else
        multi_enqueue(connection, request, reply);

    /* CLIENT CACHING just before MULTI holds for the whole transaction. */
    if (!slice_is_word(request->args[0], "client") && !connection->queue)
        connection->tracking.excepts_next = false;
    *kind = context.kind;
    return !context.deferred;
}
