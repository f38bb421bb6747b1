#include "server/front/local/local.h"

#include "server/front/access.h"
#include "server/front/local/handlers.h"
#include "server/front/output.h"
#include "server/front/resp/multi.h"
#include "server/ops/arguments.h"
#include "server/ops/execution.h"
#include "server/ops/run.h"

enum { MANY = MAX_LISTED_WORDS, ANY = MAX_COMMAND_ARGS, MAX_COSTLY_COMMANDS = 16 };

#define SUBCOMMAND(name, subcommand, ...) {name, subcommand, __VA_ARGS__},
#define LOCAL(name, ...) SUBCOMMAND(name, NULL, __VA_ARGS__)

static const struct local locals[] = {
#include "server/front/local/rows.h"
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
    else if (connection->queue && local->flags & NOT_IN_MULTI)
        multi_refuse_inside(reply, local->name, local->subcommand);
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
    else if (connection->read_only &&
             (local ? exact && !(local->flags & READS) : !access_lets_reader(request)))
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
    else if (local && (!connection->queue || local->flags & ENDS_MULTI))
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
