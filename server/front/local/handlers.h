/* The handlers that local.c's table names, by the file that has their subject. */
#pragma once

#include "server/front/connection.h"

struct context {
    struct connection *connection;
    struct reply *reply;
    struct instant now;
    const struct slice *args; /* after the name, and a subcommand's */
    size_t arg_count;
    bool deferred; /* the handler leaves the reply to a call of this kind: */
    enum call_kind kind;
};

static inline void defer(struct context *context, enum call_kind kind) {
    context->deferred = true;
    context->kind = kind;
}

static inline void defer_to_probe(struct context *context, enum probe_purpose purpose,
                                  struct slice cache) {
    context->connection->workspace->probe = (struct probe){.purpose = purpose, .cache = cache};
    defer(context, CALL_BATCH);
}

/* greeting.c */
void local_auth(struct context *context);
void local_hello(struct context *context);
void local_client_setname(struct context *context);
void local_client_getname(struct context *context);
void local_client_setinfo(struct context *context);
void local_client_id(struct context *context);
void greeting_reset(struct connection *connection);

/* settings.c */
void local_config_get(struct context *context);
void local_config_set(struct context *context);
void local_config_resetstat(struct context *context);
/* CONFIG SET or RESETSTAT as the leader takes it. It lasts until the next probe. */
const struct request *settings_relayed(const struct context *context);
/* Whether any of the glob patterns, in any case, matches a name in lower case. */
bool local_name_matches(struct slice name, const struct slice *patterns, size_t count);

/* info.c */
void local_info(struct context *context);

/* roll.c */
void local_client_info(struct context *context);
void local_client_list(struct context *context);
void local_client_kill(struct context *context);

/* catalogue.c */
void local_command_info(struct context *context);
void local_command_docs(struct context *context);
void local_command_count(struct context *context);
void local_command_list(struct context *context);
void local_command_getkeys(struct context *context);

/* tracking.c */
void local_client_tracking(struct context *context);
void local_client_caching(struct context *context);
void local_client_getredir(struct context *context);
void local_client_trackinginfo(struct context *context);
void tracking_stop(struct connection *connection, struct instant now);

/* channels.c */
void local_subscribe(struct context *context);
void local_unsubscribe(struct context *context);
void local_psubscribe(struct context *context);
void local_punsubscribe(struct context *context);
void channels_leave_all(struct context *context);
