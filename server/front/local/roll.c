/* The connections of this node, as CLIENT LIST, INFO and KILL see them. */
#include <inttypes.h>

#include "proto/base/decimal.h"
#include "server/front/local/handlers.h"
#include "server/front/local/local.h"
#include "server/ops/arguments.h"
#include "server/ops/execution.h"

#define US_PER_SECOND 1000000

/* All that is given must match. */
struct filter {
    const struct slice *ids;
    size_t id_count;
    const struct slice *address, *local_address, *name;
    enum { TYPE_ANY, TYPE_NORMAL, TYPE_PUBSUB, TYPE_ABSENT } type;
    int64_t least_age_s;
    bool skips_caller;
};

static const char *or_empty(const char *text) {
    return text ? text : "";
}

static uint64_t seconds_since(uint64_t boot_us, struct instant now) {
    return (now.boot_us - MIN(boot_us, now.boot_us)) / US_PER_SECOND;
}

static size_t count_topics(const struct connection *connection, enum topic_kind kind) {
    return connection->listener.subscriber.counts[kind];
}

static bool is_subscriber(const struct connection *connection) {
    return count_topics(connection, TOPIC_CHANNEL) + count_topics(connection, TOPIC_PATTERN) > 0;
}

static void put_flags(const struct connection *connection, struct buffer *text) {
    const struct tracking *tracking = &connection->tracking;
    size_t before = text->length;
    if (is_subscriber(connection)) buffer_append(text, SLICE("P"));
    if (connection->queue) buffer_append(text, SLICE("x"));
    if (tracking->on) buffer_append(text, SLICE("t"));
    if (tracking->redirect_broken) buffer_append(text, SLICE("R"));
    if (tracking->broadcasts) buffer_append(text, SLICE("B"));
    if (connection->ending != CONNECTION_OPEN) buffer_append(text, SLICE("c"));
    if (text->length == before) buffer_append(text, SLICE("N"));
}

/* Clients parse `db` as a number, so a named cache has a field of its own. */
static void put_cache(const struct connection *connection, struct buffer *text) {
    int64_t number = 0;
    bool is_named = *connection->cache && !decimal_parse(slice_of(connection->cache), &number);
    buffer_printf(text, " db=%" PRId64 " cache=%s", is_named ? -1 : number,
                  *connection->cache ? connection->cache : "default");
}

static void put_buffers(const struct connection *connection, struct buffer *text) {
    const struct workspace *workspace = connection->workspace;
    size_t unread = 0, unsent = connection->unsent_bytes + connection->mailbox.bytes;
    if (workspace) {
        const struct input *input = &workspace->input;
        unread = input->window.length - input->parsed_bytes + input->spooled_bytes;
        unsent += workspace->output[0].length + workspace->output[1].length;
    }
    buffer_printf(text, " qbuf=%zu omem=%zu tot-mem=%zu", unread, unsent,
                  sizeof *connection + connection->share.bytes);
}

static const char *last_command(const struct profile *profile) {
    if (profile->last_op) return profile->last_op->name.bytes;
    return profile->last_local ? profile->last_local->full_name : "NULL";
}

static void put_connection(const struct connection *connection, struct instant now,
                           struct buffer *text) {
    const struct profile *profile = &connection->profile;
    buffer_printf(
        text,
        "id=%" PRIu64 " addr=%s laddr=%s fd=%d name=%s age=%" PRIu64 " idle=%" PRIu64 " flags=",
        connection->id, or_empty(profile->address), or_empty(profile->local_address),
        profile->descriptor, or_empty(connection->name),
        seconds_since(profile->opened_boot_us, now), seconds_since(profile->active_boot_us, now));
    put_flags(connection, text);
    put_cache(connection, text);
    buffer_printf(text, " sub=%zu psub=%zu", count_topics(connection, TOPIC_CHANNEL),
                  count_topics(connection, TOPIC_PATTERN));
    put_buffers(connection, text);
    buffer_printf(text,
                  " cmd=%s user=default redir=%" PRId64
                  " resp=%s lib-name=%s lib-ver=%s tot-cmds=%" PRIu64 "\n",
                  last_command(profile),
                  connection->tracking.on ? (int64_t)connection->tracking.redirect_id : -1,
                  connection->form == REPLY_NATIVE  ? "0"
                  : connection->form == REPLY_RESP3 ? "3"
                                                    : "2",
                  or_empty(profile->library), or_empty(profile->library_version),
                  profile->commands);
}

static bool has_id(const struct filter *filter, uint64_t id) {
    int64_t wanted;
    for (size_t i = 0; i < filter->id_count; i++)
        if (decimal_parse(filter->ids[i], &wanted) && (uint64_t)wanted == id) return true;
    return filter->id_count == 0;
}

static bool has_text(const struct slice *wanted, const char *text) {
    return !wanted || slice_equals(*wanted, slice_of(or_empty(text)));
}

static bool passes(const struct filter *filter, const struct context *context,
                   const struct connection *connection) {
    const struct profile *profile = &connection->profile;
    return !connection->closed && !connection->killed && has_id(filter, connection->id) &&
           !(filter->skips_caller && connection == context->connection) &&
           has_text(filter->address, profile->address) &&
           has_text(filter->local_address, profile->local_address) &&
           has_text(filter->name, connection->name) &&
           (!filter->type ||
            filter->type == (is_subscriber(connection) ? TYPE_PUBSUB : TYPE_NORMAL)) &&
           seconds_since(profile->opened_boot_us, context->now) >= (uint64_t)filter->least_age_s;
}

static bool parse_type(struct reply *reply, struct slice word, struct filter *filter) {
    if (slice_is_word(word, "normal"))
        filter->type = TYPE_NORMAL;
    else if (slice_is_word(word, "pubsub"))
        filter->type = TYPE_PUBSUB;
    else if (slice_is_word(word, "master") || slice_is_word(word, "primary") ||
             slice_is_word(word, "slave") || slice_is_word(word, "replica"))
        filter->type = TYPE_ABSENT; /* links between nodes are no clients */
    else {
        reply_error(reply, "ERR Unknown client type '%.*s'", QUOTED(word));
        return false;
    }
    return true;
}

/* Takes all the numbers that follow, and leaves the index at the last. */
static bool parse_ids(struct context *context, size_t *index, struct filter *filter) {
    int64_t id;
    filter->ids = &context->args[*index];
    filter->id_count = 0;
    for (; *index < context->arg_count && decimal_parse(context->args[*index], &id); ++*index) {
        if (id < 1) {
            reply_error(context->reply, "ERR client-id should be greater than 0");
            return false;
        }
        filter->id_count++;
    }
    --*index;
    if (filter->id_count == 0) reply_error(context->reply, "ERR syntax error");
    return filter->id_count > 0;
}

static bool parse_condition(struct context *context, size_t *index, struct filter *filter) {
    struct slice option = context->args[*index];
    const struct slice *value = &context->args[++*index];
    const char *complaint = NULL;
    if (slice_is_word(option, "id")) return parse_ids(context, index, filter);
    if (slice_is_word(option, "type")) return parse_type(context->reply, *value, filter);
    if (slice_is_word(option, "addr")) {
        filter->address = value;
    } else if (slice_is_word(option, "laddr")) {
        filter->local_address = value;
    } else if (slice_is_word(option, "name")) {
        filter->name = value;
    } else if (slice_is_word(option, "user")) {
        if (slice_equals(*value, SLICE("default"))) return true;
        reply_error(context->reply, "ERR No such user '%.*s'", QUOTED(*value));
        return false;
    } else if (slice_is_word(option, "maxage")) {
        if (!decimal_parse(*value, &filter->least_age_s))
            complaint = "maxage is not an integer or out of range";
        else if (filter->least_age_s < 1)
            complaint = "maxage should be greater than 0";
    } else {
        filter->skips_caller = slice_is_word(*value, "yes");
        if (!slice_is_word(option, "skipme") ||
            !(filter->skips_caller || slice_is_word(*value, "no")))
            complaint = "syntax error";
    }
    if (complaint) reply_error(context->reply, "ERR %s", complaint);
    return !complaint;
}

static bool parse_filter(struct context *context, struct filter *filter) {
    for (size_t i = 0; i < context->arg_count; i++) {
        if (i + 1 == context->arg_count) {
            reply_error(context->reply, "ERR syntax error");
            return false;
        }
        if (!parse_condition(context, &i, filter)) return false;
    }
    return true;
}

void local_client_info(struct context *context) {
    struct buffer text = {0};
    put_connection(context->connection, context->now, &text);
    reply_text(context->reply, buffer_slice(&text));
    buffer_free(&text);
}

void local_client_list(struct context *context) {
    struct filter filter = {0};
    if (!parse_filter(context, &filter)) return;
    struct buffer text = {0};
    LIST_EACH (connection, &context->connection->front->connections, struct connection, in_front)
        if (passes(&filter, context, connection)) put_connection(connection, context->now, &text);
    reply_text(context->reply, buffer_slice(&text));
    buffer_free(&text);
}

/* The caller itself still gets its reply. */
static void kill_connection(struct connection *connection, const struct connection *caller) {
    connection->ending = CONNECTION_FINISHED;
    if (connection == caller) return;
    connection->killed = true;
    list_remove(&connection->in_notified);
    list_append(&connection->front->notified, &connection->in_notified);
}

void local_client_kill(struct context *context) {
    bool names_address = context->arg_count == 1;
    struct filter filter = {.address = names_address ? context->args : NULL,
                            .skips_caller = !names_address};
    if (!names_address && !parse_filter(context, &filter)) return;
    int64_t count = 0;
    LIST_EACH (connection, &context->connection->front->connections, struct connection, in_front) {
        if (!passes(&filter, context, connection)) continue;
        kill_connection(connection, context->connection);
        count++;
    }
    if (!names_address)
        reply_integer(context->reply, count);
    else if (count)
        reply_ok(context->reply);
    else
        reply_error(context->reply, "ERR No such client");
}
