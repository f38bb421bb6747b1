#include "server/front/local.h"

#include <nettle/memops.h>
#include <nettle/sha2.h>
#include <stdlib.h>

#include "server/front/info.h"
#include "server/ops/arguments.h"
#include "server/ops/decimal.h"
#include "server/ops/run.h"

enum { MAX_CLIENT_NAME_BYTES = 1024 };

#define NO_TRANSACTIONS                                                                         \
    "transactions are not supported; use a pipeline without a transaction, such as redis-py's " \
    "pipeline(transaction=False)"

struct context {
    struct connection *connection;
    struct reply *reply;
    struct instant now;
    const struct slice *args; /* after the name, and a subcommand's */
    size_t arg_count;
    bool deferred; /* the handler leaves the reply to a call of this kind: */
    enum call_kind kind;
};

static void defer(struct context *context, enum call_kind kind) {
    context->deferred = true;
    context->kind = kind;
}

static void digest(struct slice text, uint8_t sum[SHA256_DIGEST_SIZE]) {
    struct sha256_ctx hash;
    sha256_init(&hash);
    sha256_update(&hash, text.length, (const uint8_t *)text.bytes);
    sha256_digest(&hash, SHA256_DIGEST_SIZE, sum);
}

/* Comparing digests hides the password's length as well as its bytes. */
static bool is_password(struct slice guess, const char *password) {
    uint8_t guessed[SHA256_DIGEST_SIZE], expected[SHA256_DIGEST_SIZE];
    if (guess.length > MAX_STRANGER_WORD_BYTES) return false;
    digest(guess, guessed);
    digest(slice_of(password), expected);
    return memeql_sec(guessed, expected, sizeof expected);
}

static bool authenticate(struct context *context, struct slice user, struct slice guess) {
    const char *password = context->connection->front->config.password;
    if (!slice_equals(user, SLICE("default")) || (password && !is_password(guess, password))) {
        reply_error(context->reply,
                    "WRONGPASS invalid username-password pair or user is disabled.");
        return false;
    }
    context->connection->trusted = true;
    return true;
}

static bool check_label(struct context *context, struct slice what, struct slice label) {
    for (size_t i = 0; i < label.length; i++) {
        if (label.bytes[i] > ' ' && label.bytes[i] <= '~') continue;
        reply_error(context->reply,
                    "ERR %.*s cannot contain spaces, newlines or special characters.",
                    QUOTED(what));
        return false;
    }
    if (label.length <= MAX_CLIENT_NAME_BYTES) return true;
    reply_error(context->reply, "ERR %.*s cannot be longer than %d bytes.", QUOTED(what),
                MAX_CLIENT_NAME_BYTES);
    return false;
}

static void set_name(struct connection *connection, struct slice name) {
    free(connection->name);
    connection->name = name.length ? strndup(name.bytes, name.length) : NULL;
}

static void run_auth(struct context *context) {
    bool names_user = context->arg_count == 2;
    if (context->arg_count > 2)
        reply_error(context->reply, "ERR syntax error");
    else if (!names_user && !context->connection->front->config.password)
        reply_error(context->reply,
                    "ERR AUTH <password> called without any password configured for the default "
                    "user. Are you sure your configuration is correct?");
    else if (authenticate(context, names_user ? context->args[0] : SLICE("default"),
                          context->args[names_user]))
        reply_ok(context->reply);
}

static void describe_server(const struct connection *connection, struct reply *reply) {
    reply_map(reply, 7);
    reply_bytes(reply, SLICE("server"));
    reply_bytes(reply, SLICE("redis"));
    reply_bytes(reply, SLICE("version"));
    reply_bytes(reply, SLICE(REDIS_VERSION));
    reply_bytes(reply, SLICE("proto"));
    reply_integer(reply, connection->form == REPLY_RESP3 ? 3 : 2);
    reply_bytes(reply, SLICE("id"));
    reply_integer(reply, (int64_t)connection->id);
    reply_bytes(reply, SLICE("mode"));
    reply_bytes(reply, SLICE("standalone"));
    reply_bytes(reply, SLICE("role"));
    reply_bytes(reply, SLICE("master"));
    reply_bytes(reply, SLICE("modules"));
    reply_array(reply, 0);
}

struct hello {
    int64_t version;
    const struct slice *credentials, *name; /* or NULL */
};

static bool parse_hello(struct context *context, struct hello *hello) {
    const struct slice *args = context->args;
    if (context->arg_count && !decimal_parse(args[0], &hello->version)) {
        reply_error(context->reply, "ERR Protocol version is not an integer or out of range");
        return false;
    }
    if (hello->version != 2 && hello->version != 3) {
        reply_error(context->reply, "NOPROTO unsupported protocol version");
        return false;
    }
    for (size_t i = 1; i < context->arg_count; i++) {
        if (slice_is_word(args[i], "auth") && i + 2 < context->arg_count) {
            hello->credentials = &args[i + 1];
            i += 2;
        } else if (slice_is_word(args[i], "setname") && i + 1 < context->arg_count) {
            hello->name = &args[++i];
        } else {
            reply_error(context->reply, "ERR Syntax error in HELLO option '%.*s'", QUOTED(args[i]));
            return false;
        }
    }
    return !hello->name || check_label(context, SLICE("Client names"), *hello->name);
}

static void run_hello(struct context *context) {
    struct connection *connection = context->connection;
    struct hello hello = {.version = connection->form == REPLY_RESP3 ? 3 : 2};
    if (!parse_hello(context, &hello)) return;
    if (hello.credentials && !authenticate(context, hello.credentials[0], hello.credentials[1]))
        return;
    if (!connection->trusted) {
        reply_error(context->reply,
                    "NOAUTH HELLO must be called with the client already authenticated, otherwise "
                    "the HELLO <proto> AUTH <user> <pass> option can be used to authenticate the "
                    "client and select the RESP protocol version at the same time");
        return;
    }
    if (hello.name) set_name(connection, *hello.name);
    context->reply->form = connection->form = hello.version == 3 ? REPLY_RESP3 : REPLY_RESP2;
    describe_server(connection, context->reply);
}

static void run_echo(struct context *context) {
    reply_bytes(context->reply, context->args[0]);
}

static void run_ping(struct context *context) {
    if (context->arg_count)
        run_echo(context);
    else
        reply_status(context->reply, "PONG");
}

static void run_nothing(struct context *context) {
    reply_ok(context->reply);
}

static void run_quit(struct context *context) {
    context->connection->ending = CONNECTION_FINISHED;
    reply_ok(context->reply);
}

static void run_reset(struct context *context) {
    struct connection *connection = context->connection;
    context->reply->form = connection->form = REPLY_RESP2;
    connection->trusted = !connection->front->config.password;
    connection->in_transaction = false;
    connection->cache[0] = '\0';
    set_name(connection, SLICE(""));
    reply_status(context->reply, "RESET");
}

/* Clients send a whole transaction before they read, so its commands must be refused too. */
static void run_multi(struct context *context) {
    context->connection->in_transaction = true;
    reply_error(context->reply, "ERR " NO_TRANSACTIONS ". No command runs until EXEC or DISCARD");
}

static void run_exec(struct context *context) {
    if (context->connection->in_transaction)
        reply_error(context->reply, "EXECABORT no command was run: " NO_TRANSACTIONS);
    else
        reply_error(context->reply, "ERR EXEC without MULTI");
    context->connection->in_transaction = false;
}

static void run_discard(struct context *context) {
    if (context->connection->in_transaction)
        reply_ok(context->reply);
    else
        reply_error(context->reply, "ERR DISCARD without MULTI");
    context->connection->in_transaction = false;
}

static void run_watch(struct context *context) {
    reply_error(context->reply, "ERR WATCH is not supported, nor are transactions; to write a key "
                                "only if it is unchanged, use SET key value IFEQ old");
}

static void run_select(struct context *context) {
    struct slice name = context->args[0];
    int64_t number = 0;
    if (name.length == 0) {
        reply_error(context->reply, "ERR SELECT needs a cache's name or number");
    } else if (!slice_equals(name, SLICE("default")) && !decimal_parse(name, &number)) {
        defer(context, CALL_BATCH);
    } else if (number < 0 || number >= NUMBERED_CACHES) {
        reply_error(context->reply, "ERR DB index is out of range");
    } else {
        resp_select(context->connection, number ? name : SLICE(""));
        reply_ok(context->reply);
    }
}

static void run_client_setname(struct context *context) {
    if (!check_label(context, SLICE("Client names"), context->args[0])) return;
    set_name(context->connection, context->args[0]);
    reply_ok(context->reply);
}

static void run_client_getname(struct context *context) {
    if (context->connection->name)
        reply_bytes(context->reply, slice_of(context->connection->name));
    else
        reply_nil(context->reply);
}

/* No command shows the library's name, so it is checked and not kept. */
static void run_client_setinfo(struct context *context) {
    struct slice attribute = context->args[0];
    if (!slice_is_word(attribute, "lib-name") && !slice_is_word(attribute, "lib-ver"))
        reply_error(context->reply, "ERR Unrecognized option '%.*s'", QUOTED(attribute));
    else if (check_label(context, attribute, context->args[1]))
        reply_ok(context->reply);
}

static void run_client_id(struct context *context) {
    reply_integer(context->reply, (int64_t)context->connection->id);
}

static void run_info(struct context *context) {
    info_report(context->connection->front, context->args, context->arg_count, context->now,
                context->reply);
}

static void run_config_get(struct context *context) {
    info_settings(context->connection->front, context->args, context->arg_count, context->reply);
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

enum { BEFORE_AUTH = 1, RESP_ONLY = 2, AFTER_MULTI = 4, MANY = 64 };

static const struct local {
    const char *name, *subcommand;
    size_t min_args, max_args;
    unsigned flags;
    void (*run)(struct context *context);
} locals[] = {
    {"ping", NULL, 0, 1, 0, run_ping},
    {"echo", NULL, 1, 1, 0, run_echo},
    {"hello", NULL, 0, MANY, BEFORE_AUTH | RESP_ONLY, run_hello},
    {"auth", NULL, 1, MANY, BEFORE_AUTH | RESP_ONLY, run_auth},
    {"quit", NULL, 0, MANY, BEFORE_AUTH | RESP_ONLY | AFTER_MULTI, run_quit},
    {"reset", NULL, 0, 0, BEFORE_AUTH | RESP_ONLY | AFTER_MULTI, run_reset},
    {"multi", NULL, 0, MAX_COMMAND_ARGS, RESP_ONLY, run_multi},
    {"exec", NULL, 0, 0, RESP_ONLY | AFTER_MULTI, run_exec},
    {"discard", NULL, 0, 0, RESP_ONLY | AFTER_MULTI, run_discard},
    {"watch", NULL, 1, MAX_COMMAND_ARGS, RESP_ONLY, run_watch},
    {"unwatch", NULL, 0, 0, RESP_ONLY, run_nothing},
    {"select", NULL, 1, 1, RESP_ONLY, run_select},
    {"readonly", NULL, 0, 0, 0, run_nothing},
    {"readwrite", NULL, 0, 0, 0, run_nothing},
    {"client", "setname", 1, 1, 0, run_client_setname},
    {"client", "getname", 0, 0, 0, run_client_getname},
    {"client", "setinfo", 2, 2, 0, run_client_setinfo},
    {"client", "id", 0, 0, 0, run_client_id},
    {"config", "get", 1, MANY, 0, run_config_get},
    {"info", NULL, 0, MANY, 0, run_info},
    {"zc.status", NULL, 0, 0, 0, run_cluster_status},
    {"zc.reset", NULL, 0, 1, 0, run_cluster_reset},
};

/* The command's row; or, if its subcommand is missing or unknown, another of the same name. */
static const struct local *find_local(const struct request *request, bool *exact) {
    const struct local *sibling = NULL;
    for (const struct local *local = locals; local < locals + COUNT_OF(locals); local++) {
        if (!slice_is_word(request->args[0], local->name)) continue;
        *exact = !local->subcommand ||
                 (request->arg_count > 1 && slice_is_word(request->args[1], local->subcommand));
        if (*exact) return local;
        sibling = local;
    }
    return sibling;
}

static void refuse_arguments(struct reply *reply, const char *name, const char *subcommand) {
    reply_error(reply, "ERR wrong number of arguments for '%s%s%s' command", name,
                subcommand ? "|" : "", subcommand ? subcommand : "");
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

    if (connection->in_transaction && !(local && local->flags & AFTER_MULTI))
        reply_error(reply, "ERR not run, since it follows MULTI: " NO_TRANSACTIONS);
    else if (!local && !request->op)
        ops_refuse_unknown(request, reply);
    else if (!local || !(connection->trusted || local->flags & BEFORE_AUTH))
        reply_error(reply, "NOAUTH Authentication required.");
    else if (!exact && context.arg_count)
        reply_error(reply, "ERR unknown subcommand '%.*s' of '%s'", QUOTED(context.args[0]),
                    local->name);
    else if (!exact || context.arg_count < local->min_args || context.arg_count > local->max_args)
        refuse_arguments(reply, local->name, exact ? local->subcommand : NULL);
    else if (local->flags & RESP_ONLY && connection->protocol != PROTOCOL_RESP)
        reply_error(reply, "ERR '%s' is a command for Redis clients only", local->name);
    else
        local->run(&context);

    *kind = context.kind;
    return !context.deferred;
}
