/* COMMAND: describes the rows of the operation table and of local.c's. */
#include <stdio.h>

#include "server/front/handlers.h"
#include "server/front/local.h"
#include "server/ops/arguments.h"
#include "server/ops/decimal.h"
#include "server/ops/table.h"

/* One of the two is set, or neither for an unknown name. */
struct command {
    const struct op *op;
    const struct local *local; /* the first row of its name */
};

static const char *name_of(struct command command) {
    return command.op ? command.op->name.bytes : command.local->name;
}

static struct command find_command(struct slice name) {
    struct command command = {.op = op_find(name)};
    for (size_t i = 0; !command.op && !command.local && local_at(i); i++)
        if (slice_is_word(name, local_at(i)->name)) command.local = local_at(i);
    return command;
}

/* Fills a buffer, which the caller frees. */
static size_t list_commands(struct buffer *commands) {
    for (size_t i = 0; op_at(i); i++)
        *(struct command *)buffer_extend(commands, sizeof(struct command)) =
            (struct command){.op = op_at(i)};
    for (size_t i = 0; local_at(i); i++) {
        struct command command = find_command(slice_of(local_at(i)->name));
        if (command.local == local_at(i))
            *(struct command *)buffer_extend(commands, sizeof command) = command;
    }
    return commands->length / sizeof(struct command);
}

/* The named commands, or all if the context names none. */
static size_t choose_commands(const struct context *context, struct buffer *commands) {
    for (size_t i = 0; i < context->arg_count; i++)
        *(struct command *)buffer_extend(commands, sizeof(struct command)) =
            find_command(context->args[i]);
    return context->arg_count ? context->arg_count : list_commands(commands);
}

static bool is_subcommand_of(const struct local *row, const struct local *parent) {
    return row->subcommand && strcmp(row->name, parent->name) == 0;
}

static size_t count_subcommands(const struct local *parent) {
    size_t count = 0;
    for (size_t i = 0; local_at(i); i++) count += is_subcommand_of(local_at(i), parent);
    return count;
}

/* A script says how many keys it has, just before the first. */
static bool counts_its_keys(const struct op *op) {
    return op->runs_scripts && op->first_key;
}

/* Negative from the end. */
static int last_key(const struct op *op) {
    if (!op->key_step) return op->first_key;
    return op->last_key ? op->last_key : -1;
}

static void reply_head(struct reply *reply, const char *name, int arity) {
    reply_array(reply, 10);
    reply_bytes(reply, slice_of(name));
    reply_integer(reply, arity);
}

/* There are no access categories, tips or key specifications to follow them. */
static void reply_key_positions(struct reply *reply, int first, int last, int step) {
    reply_integer(reply, first);
    reply_integer(reply, last);
    reply_integer(reply, step);
    for (int i = 0; i < 3; i++) reply_set(reply, 0);
}

static void describe_op(struct reply *reply, const struct op *op) {
    bool is_movable = counts_its_keys(op);
    reply_head(reply, op->name.bytes, op->arity);
    reply_set(reply, (size_t)(1 + is_movable + op->may_sleep));
    reply_status(reply, op->writes ? "write" : "readonly");
    if (op->may_sleep) reply_status(reply, "blocking");
    if (is_movable) reply_status(reply, "movablekeys");
    if (is_movable || !op->first_key)
        reply_key_positions(reply, 0, 0, 0);
    else
        reply_key_positions(reply, op->first_key, last_key(op), op->key_step ? op->key_step : 1);
    reply_set(reply, 0);
}

static int arity_of(const struct local *row) {
    int least = (int)row->min_args + (row->subcommand ? 2 : 1);
    return row->min_args == row->max_args ? least : -least;
}

/* All but its subcommands. No script can call it. */
static void describe_row(struct reply *reply, const char *name, int arity, unsigned flags) {
    reply_head(reply, name, arity);
    reply_set(reply, flags & BEFORE_AUTH ? 2 : 1);
    reply_status(reply, "noscript");
    if (flags & BEFORE_AUTH) reply_status(reply, "no_auth");
    reply_key_positions(reply, 0, 0, 0);
}

static void describe_local(struct reply *reply, const struct local *first) {
    size_t subcommand_count = count_subcommands(first);
    bool can_stand_alone = false;
    for (size_t i = 0; local_at(i); i++)
        can_stand_alone |= !local_at(i)->subcommand && strcmp(local_at(i)->name, first->name) == 0;
    describe_row(reply, first->name,
                 !subcommand_count ? arity_of(first)
                 : can_stand_alone ? -1
                                   : -2,
                 first->flags);
    reply_array(reply, subcommand_count);
    for (size_t i = 0; local_at(i); i++) {
        const struct local *row = local_at(i);
        if (!is_subcommand_of(row, first)) continue;
        char name[64];
        snprintf(name, sizeof name, "%s|%s", row->name, row->subcommand);
        describe_row(reply, name, arity_of(row), row->flags);
        reply_set(reply, 0);
    }
}

void local_command_info(struct context *context) {
    struct buffer chosen = {0};
    size_t count = choose_commands(context, &chosen);
    reply_array(context->reply, count);
    for (size_t i = 0; i < count; i++) {
        struct command command = ((const struct command *)chosen.bytes)[i];
        if (command.op)
            describe_op(context->reply, command.op);
        else if (command.local)
            describe_local(context->reply, command.local);
        else
            reply_nil(context->reply);
    }
    buffer_free(&chosen);
}

static void document(struct reply *reply, struct command command) {
    const char *summary = !command.op ? "Answered by the node that the client is connected to."
                          : command.op->writes ? "Runs on the leader, and may change data."
                                               : "Runs on the leader, and changes no data.";
    reply_bytes(reply, slice_of(name_of(command)));
    reply_map(reply, 2);
    reply_bytes(reply, SLICE("summary"));
    reply_bytes(reply, slice_of(summary));
    reply_bytes(reply, SLICE("group"));
    reply_bytes(reply, slice_of(command.op ? "generic" : "connection"));
}

void local_command_docs(struct context *context) {
    struct buffer chosen = {0};
    size_t count = choose_commands(context, &chosen), known_count = 0;
    struct command *commands = (struct command *)chosen.bytes;
    for (size_t i = 0; i < count; i++)
        if (commands[i].op || commands[i].local) commands[known_count++] = commands[i];
    reply_map(context->reply, known_count);
    for (size_t i = 0; i < known_count; i++) document(context->reply, commands[i]);
    buffer_free(&chosen);
}

void local_command_count(struct context *context) {
    struct buffer commands = {0};
    reply_integer(context->reply, (int64_t)list_commands(&commands));
    buffer_free(&commands);
}

void local_command_list(struct context *context) {
    const struct slice *args = context->args;
    if (context->arg_count && (context->arg_count != 3 || !slice_is_word(args[0], "filterby") ||
                               !slice_is_word(args[1], "pattern"))) {
        reply_error(context->reply, "ERR syntax error");
        return;
    }
    struct buffer all = {0};
    size_t count = list_commands(&all), match_count = 0;
    struct command *commands = (struct command *)all.bytes;
    for (size_t i = 0; i < count; i++)
        if (!context->arg_count || local_name_matches(slice_of(name_of(commands[i])), &args[2], 1))
            commands[match_count++] = commands[i];
    reply_array(context->reply, match_count);
    for (size_t i = 0; i < match_count; i++)
        reply_bytes(context->reply, slice_of(name_of(commands[i])));
    buffer_free(&all);
}

/* The request has the right arity. */
static size_t count_named_keys(const struct request *request) {
    const struct op *op = request->op;
    if (!counts_its_keys(op)) return request_key_count(request);
    int64_t count;
    bool is_sound = decimal_parse(request->args[op->first_key - 1], &count) &&
                    (uint64_t)count <= request->arg_count - op->first_key;
    return is_sound ? (size_t)count : 0;
}

void local_command_getkeys(struct context *context) {
    struct command command = find_command(context->args[0]);
    const struct op *op = command.op;
    struct request request = {op, context->args, context->arg_count};
    if (!op && !command.local) {
        reply_error(context->reply, "ERR Invalid command specified");
    } else if (!op || !op->first_key) {
        reply_error(context->reply, "ERR The command has no key arguments");
    } else if (!request_has_right_arity(&request)) {
        reply_error(context->reply, "ERR Invalid number of arguments specified for command");
    } else {
        size_t count = count_named_keys(&request);
        reply_array(context->reply, count);
        for (size_t i = 0; i < count; i++)
            reply_bytes(context->reply, context->args[op->first_key + i * MAX(op->key_step, 1u)]);
    }
}
