/* Who a client is, and which protocol it speaks: AUTH, HELLO and a client's name and id. */
#include <stdlib.h>

#include "proto/base/decimal.h"
#include "server/front/access.h"
#include "server/front/local/handlers.h"
#include "server/front/local/local.h"
#include "server/ops/arguments.h"

enum { MAX_CLIENT_NAME_BYTES = 1024 };

static bool authenticate(struct context *context, struct slice user, struct slice guess) {
    enum access access = access_for_password(context->connection->front, guess);
    if (!slice_equals(user, SLICE("default")) || access == ACCESS_NONE) {
        reply_error(context->reply,
                    "WRONGPASS invalid username-password pair or user is disabled.");
        return false;
    }
    context->connection->trusted = true;
    context->connection->read_only = access == ACCESS_READ_ONLY;
    lobby_leave(&context->connection->stay);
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
    connection_update_caller(connection);
}

void local_auth(struct context *context) {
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

void local_hello(struct context *context) {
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

void local_client_setname(struct context *context) {
    if (!check_label(context, SLICE("Client names"), context->args[0])) return;
    set_name(context->connection, context->args[0]);
    reply_ok(context->reply);
}

void local_client_getname(struct context *context) {
    if (context->connection->name)
        reply_bytes(context->reply, slice_of(context->connection->name));
    else
        reply_nil(context->reply);
}

void local_client_setinfo(struct context *context) {
    struct profile *profile = &context->connection->profile;
    struct slice attribute = context->args[0], label = context->args[1];
    char **kept = slice_is_word(attribute, "lib-name")  ? &profile->library
                  : slice_is_word(attribute, "lib-ver") ? &profile->library_version
                                                        : NULL;
    if (!kept) {
        reply_error(context->reply, "ERR Unrecognized option '%.*s'", QUOTED(attribute));
    } else if (check_label(context, attribute, label)) {
        free(*kept);
        *kept = label.length ? strndup(label.bytes, label.length) : NULL;
        reply_ok(context->reply);
    }
}

void local_client_id(struct context *context) {
    reply_integer(context->reply, (int64_t)context->connection->id);
}

void greeting_reset(struct connection *connection) {
    connection->form = REPLY_RESP2;
    connection->trusted = !connection->front->config.password;
    if (!connection->trusted) lobby_enter(&connection->front->lobby, &connection->stay);
    set_name(connection, SLICE(""));
}
