#include "server/front/local/local.h"

#include "server/front/access.h"
#include "server/front/local/handlers.h"
#include "server/front/resp/multi.h"
#include "server/ops/arguments.h"
#include "server/ops/execution.h"
#include "server/ops/run.h"

enum { MANY = MAX_LISTED_WORDS, ANY = MAX_COMMAND_ARGS };

/* How long costly commands may follow each other, and how many of them a transaction may hold. */
enum { COSTLY_STRETCH_US = 500, MAX_COSTLY_COMMANDS = 16 };

#define WORD(literal) \
    { literal, sizeof(literal) - 1 }
#define LOCAL(name, ...) {WORD(name), WORD(""), name, __VA_ARGS__},
#define SUBCOMMAND(name, sub, ...) {WORD(name), WORD(sub), name "|" sub, __VA_ARGS__},

static const struct local locals[] = {
#include "server/front/local/rows.h"
};

size_t local_row_count(void) {
    return COUNT_OF(locals);
}

const struct local *local_at(size_t index) {
    return index < COUNT_OF(locals) ? &locals[index] : NULL;
}

const struct local *local_named(struct slice name) {
    for (const struct local *local = locals; local < locals + COUNT_OF(locals); local++)
        if (word_is(name, local->name)) return local;
    return NULL;
}

const struct local *local_next_of_name(const struct local *local) {
    const struct local *next = local_at((size_t)(local - locals) + 1);
    return next && word_is(next->name, local->name) ? next : NULL;
}

static void run_within_limit(const struct local *local, struct context *context) {
    struct workspace *workspace = context->connection->workspace;
    if (local->flags & COSTLY && workspace->finishes_exec &&
        ++workspace->costly_count > MAX_COSTLY_COMMANDS)
        reply_error(context->reply,
                    "ERR not run: a transaction may hold %d of INFO, COMMAND, CONFIG GET, CLIENT "
                    "LIST and CLIENT KILL; split it",
                    MAX_COSTLY_COMMANDS);
    else
        local->run(context);
}

static void run_counted(const struct local *local, struct context *context) {
    struct connection *connection = context->connection;
    struct front *front = connection->front;
    uint64_t (*clock_us)(void) = local->flags & LEADER_COUNTS ? NULL : front->config.clock_us;
    uint32_t error_count = context->reply->error_count;
    connection->profile.last_op = NULL;
    connection->profile.last_local = local;
    connection->profile.active_boot_us = context->now.boot_us;

    uint64_t began_us = clock_us ? clock_us() : 0;
    run_within_limit(local, context);
    uint64_t ended_us = clock_us ? clock_us() : 0;

    struct command_count *count = &front->local_counts[local - locals];
    bool runs_again = context->deferred && context->kind == CALL_BATCH &&
                      connection->workspace->probe.purpose == PROBE_MESSAGES;
    count->calls += !runs_again;
    count->failed += context->reply->error_count != error_count;
    count->spent_ns += (ended_us - began_us) * 1000;

    /* A count ends the connection's round. */
    bool has_time = clock_us && ended_us < context->now.boot_us + COSTLY_STRETCH_US;
    if (local->flags & COSTLY && !has_time && !connection->workspace->finishes_exec)
        connection->workspace->costly_count++;
}

/* The command's row; or, if its subcommand is missing or unknown, another of the same name. */
static const struct local *find_local(const struct request *request, bool *exact) {
    const struct local *local = local_named(request->args[0]), *sibling = NULL;
    for (; local; sibling = local, local = local_next_of_name(local)) {
        *exact = local->subcommand.length
                     ? request->arg_count > 1 && word_is(request->args[1], local->subcommand)
                     : !sibling || request->arg_count == 1;
        if (*exact) return local;
    }
    return sibling;
}

static void refuse_while_listening(struct reply *reply, const char *name) {
    reply_error(reply,
                "ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT "
                "/ RESET are allowed in this context",
                name);
}

static bool fits_or_refuse(const struct context *context, const struct local *local, bool exact) {
    struct connection *connection = context->connection;
    struct reply *reply = context->reply;
    if (!exact && context->arg_count)
        reply_error(reply, "ERR unknown subcommand '%.*s' of '%s'", QUOTED(context->args[0]),
                    local->name.bytes);
    else if (!exact || context->arg_count < local->min_args || context->arg_count > local->max_args)
        reply_error(reply, "ERR wrong number of arguments for '%s' command",
                    exact ? local->full_name : local->name.bytes);
    else if (local->flags & RESP_ONLY && connection->protocol != PROTOCOL_RESP)
        reply_error(reply, "ERR '%s' is a command for Redis clients only", local->name.bytes);
    else if (only_listens(connection) && !(local->flags & WHILE_LISTENING))
        refuse_while_listening(reply, local->full_name);
    else if (connection->queue && local->flags & NOT_IN_MULTI)
        multi_refuse_inside(reply, local->full_name);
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
        refuse_while_listening(reply, request->op->name.bytes);
    else
        return !local || fits_or_refuse(context, local, exact);
    return false;
}

bool local_run(struct connection *connection, const struct request *request, struct reply *reply,
               struct instant now, enum call_kind *kind) {
    bool exact = false;
    const struct local *local = request->op ? NULL : find_local(request, &exact);
    size_t name_count = exact && local->subcommand.length ? 2 : 1;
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
    if (!word_is(request->args[0], SLICE("client")) && !connection->queue)
        connection->tracking.excepts_next = false;
    *kind = context.kind;
    return !context.deferred;
}
