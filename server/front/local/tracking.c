/* CLIENT TRACKING and the commands that go with it. */
#include "proto/base/decimal.h"
#include "server/front/invalidation.h"
#include "server/front/local/handlers.h"
#include "server/ops/arguments.h"

#define SWITCH_ADVICE \
    "before disabling tracking for this client, and then re-enabling it with a different mode."
#define OVERLAP_ADVICE "Prefixes for a single client must not overlap."

struct tracking_options {
    bool broadcasts, opts_in, opts_out, ignores_own;
    struct connection *target; /* or NULL */
    struct slice prefixes[MAX_PREFIXES];
    size_t prefix_count;
};

static struct connection *find_redis_client(const struct front *front, uint64_t id) {
    LIST_EACH (connection, &front->connections, struct connection, in_front)
        if (connection->id == id && connection->protocol == PROTOCOL_RESP && !connection->closed)
            return connection;
    return NULL;
}

/* The functions that return a text return NULL, or what is wrong. */

static const char *parse_target(const struct front *front, struct slice word,
                                struct tracking_options *options) {
    int64_t id;
    if (options->target) return "A client can only redirect to a single other client";
    if (!decimal_parse(word, &id)) return "value is not an integer or out of range";
    options->target = find_redis_client(front, (uint64_t)id);
    return options->target ? NULL : "The client ID you want redirect to does not exist";
}

static const char *parse_prefix(struct slice prefix, struct tracking_options *options) {
    if (options->prefix_count == MAX_PREFIXES) return TOO_MANY_PREFIXES;
    if (prefix.length > MAX_PREFIX_BYTES) return PREFIX_TOO_LONG;
    options->prefixes[options->prefix_count++] = prefix;
    return NULL;
}

static const char *parse_options(const struct context *context, struct tracking_options *options) {
    const char *fault = NULL;
    for (size_t i = 1; i < context->arg_count && !fault; i++) {
        struct slice word = context->args[i];
        bool has_value = i + 1 < context->arg_count;
        if (slice_is_word(word, "redirect") && has_value)
            fault = parse_target(context->connection->front, context->args[++i], options);
        else if (slice_is_word(word, "prefix") && has_value)
            fault = parse_prefix(context->args[++i], options);
        else if (slice_is_word(word, "bcast"))
            options->broadcasts = true;
        else if (slice_is_word(word, "optin"))
            options->opts_in = true;
        else if (slice_is_word(word, "optout"))
            options->opts_out = true;
        else if (slice_is_word(word, "noloop"))
            options->ignores_own = true;
        else
            fault = "syntax error";
    }
    return fault;
}

static const char *check_options(const struct tracking *tracking,
                                 const struct tracking_options *options) {
    if (options->prefix_count && !options->broadcasts)
        return "PREFIX option requires BCAST mode to be enabled";
    if (tracking->on && tracking->broadcasts != options->broadcasts)
        return "You can't switch BCAST mode on/off " SWITCH_ADVICE;
    if (options->broadcasts && (options->opts_in || options->opts_out))
        return "OPTIN and OPTOUT are not compatible with BCAST";
    if (options->opts_in && options->opts_out)
        return "You can't specify both OPTIN mode and OPTOUT mode";
    if ((options->opts_in && tracking->opting == OPTING_OUT) ||
        (options->opts_out && tracking->opting == OPTING_IN))
        return "You can't switch OPTIN/OPTOUT mode " SWITCH_ADVICE;
    if (names_count(&tracking->prefixes) + MAX(options->prefix_count, (size_t)1) > MAX_PREFIXES)
        return TOO_MANY_PREFIXES;
    return NULL;
}

static bool refuse_overlap(struct reply *reply, struct slice prefix, const char *whose,
                           struct slice other) {
    if (!slice_starts_with(prefix, other) && !slice_starts_with(other, prefix)) return false;
    reply_error(reply, "ERR Prefix '%.*s' overlaps with %s prefix '%.*s'. " OVERLAP_ADVICE,
                QUOTED(prefix), whose, QUOTED(other));
    return true;
}

static bool refuse_overlaps(struct reply *reply, const struct names *existing,
                            const struct tracking_options *options) {
    const struct slice *prefixes = options->prefixes;
    for (size_t i = 0; i < options->prefix_count; i++) {
        for (size_t k = 0; k < names_count(existing); k++)
            if (refuse_overlap(reply, prefixes[i], "an existing", names_at(existing, k)))
                return true;
        for (size_t k = i + 1; k < options->prefix_count; k++)
            if (refuse_overlap(reply, prefixes[i], "another provided", prefixes[k])) return true;
    }
    return false;
}

static void tell_partition(struct connection *connection, struct instant now) {
    const struct tracking *tracking = &connection->tracking;
    struct interest interest = {.by_keys = tracking->on && !tracking->broadcasts,
                                .ignores_own = tracking->ignores_own};
    for (size_t i = 0; i < names_count(&tracking->prefixes); i++)
        columns_put_bytes(&interest.prefixes, names_at(&tracking->prefixes, i));
    partition_listen(connection->front->partition, &connection->listener, &interest, now);
    columns_free(&interest.prefixes);
}

static void start_tracking(struct context *context, const struct tracking_options *options) {
    struct connection *connection = context->connection;
    struct tracking *tracking = &connection->tracking;
    *tracking = (struct tracking){.on = true,
                                  .broadcasts = options->broadcasts,
                                  .ignores_own = options->ignores_own,
                                  .redirect_id = options->target ? options->target->id : 0,
                                  .prefixes = tracking->prefixes};
    if (options->opts_in) tracking->opting = OPTING_IN;
    if (options->opts_out) tracking->opting = OPTING_OUT;
    invalidation_redirect(connection, options->target);

    if (options->broadcasts && !options->prefix_count) names_add(&tracking->prefixes, SLICE(""));
    for (size_t i = 0; i < options->prefix_count; i++)
        names_add(&tracking->prefixes, options->prefixes[i]);
    tell_partition(connection, context->now);

    if (options->broadcasts)
        defer_to_probe(context, PROBE_TRACKING, SLICE(""));
    else
        reply_ok(context->reply);
}

void tracking_stop(struct connection *connection, struct instant now) {
    if (!connection->tracking.on) return;
    names_free(&connection->tracking.prefixes);
    connection->tracking = (struct tracking){0};
    tell_partition(connection, now);
    invalidation_redirect(connection, NULL);
}

void local_client_tracking(struct context *context) {
    struct connection *connection = context->connection;
    struct tracking_options options = {0};
    bool on = slice_is_word(context->args[0], "on");
    const char *fault = parse_options(context, &options);
    if (!fault && on) fault = check_options(&connection->tracking, &options);
    if (!fault && !on && !slice_is_word(context->args[0], "off")) fault = "syntax error";

    if (fault) {
        reply_error(context->reply, "ERR %s", fault);
    } else if (!on) {
        tracking_stop(connection, context->now);
        reply_ok(context->reply);
    } else if (!refuse_overlaps(context->reply, &connection->tracking.prefixes, &options)) {
        start_tracking(context, &options);
    }
}

static const char *check_caching(const struct tracking *tracking, struct slice answer) {
    bool yes = slice_is_word(answer, "yes"), no = slice_is_word(answer, "no");
    if (!tracking->on)
        return "CLIENT CACHING can be called only when the client is in tracking mode with OPTIN "
               "or OPTOUT mode enabled";
    if (yes && tracking->opting != OPTING_IN)
        return "CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.";
    if (no && tracking->opting != OPTING_OUT)
        return "CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.";
    return yes || no ? NULL : "syntax error";
}

void local_client_caching(struct context *context) {
    struct tracking *tracking = &context->connection->tracking;
    const char *fault = check_caching(tracking, context->args[0]);
    if (fault) {
        reply_error(context->reply, "ERR %s", fault);
        return;
    }
    tracking->excepts_next = true;
    reply_ok(context->reply);
}

void local_client_getredir(struct context *context) {
    const struct tracking *tracking = &context->connection->tracking;
    reply_integer(context->reply, tracking->on ? (int64_t)tracking->redirect_id : -1);
}

static void describe_flags(const struct tracking *tracking, struct reply *reply) {
    bool opts_in = tracking->opting == OPTING_IN, opts_out = tracking->opting == OPTING_OUT;
    const struct {
        const char *name;
        bool is_set;
    } flags[] = {
        {tracking->on ? "on" : "off", true},
        {"bcast", tracking->broadcasts},
        {"optin", opts_in},
        {"optout", opts_out},
        {opts_in ? "caching-yes" : "caching-no", tracking->excepts_next},
        {"noloop", tracking->ignores_own},
        {"broken_redirect", tracking->redirect_broken},
    };
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(flags); i++) count += flags[i].is_set;
    reply_set(reply, count);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (flags[i].is_set) reply_bytes(reply, slice_of(flags[i].name));
}

void local_client_trackinginfo(struct context *context) {
    const struct tracking *tracking = &context->connection->tracking;
    struct reply *reply = context->reply;
    reply_map(reply, 3);
    reply_bytes(reply, SLICE("flags"));
    describe_flags(tracking, reply);
    reply_bytes(reply, SLICE("redirect"));
    local_client_getredir(context);
    reply_bytes(reply, SLICE("prefixes"));
    reply_array(reply, names_count(&tracking->prefixes));
    for (size_t i = 0; i < names_count(&tracking->prefixes); i++)
        reply_bytes(reply, names_at(&tracking->prefixes, i));
}
