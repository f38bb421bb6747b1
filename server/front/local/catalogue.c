/* COMMAND: describes the rows of the operation table, and the local ones. */
#include <stdlib.h>

#include "proto/base/decimal.h"
#include "server/front/local/handlers.h"
#include "server/front/local/local.h"
#include "server/ops/arguments.h"
#include "server/ops/table.h"

/* A row of either table, or neither for an unknown name. */
struct command {
    const struct op *op;
    const struct local *local; /* the first row of its name, unless it is a subcommand */
    bool is_subcommand;
};

static struct slice name_of(struct command command) {
    if (command.op) return command.op->name;
    return command.is_subcommand ? slice_of(command.local->full_name) : command.local->name;
}

static struct command find_command(struct slice name) {
    const struct op *op = op_find(name);
    if (op) return (struct command){.op = op};
    const char *bar = name.length ? memchr(name.bytes, '|', name.length) : NULL;
    if (!bar) return (struct command){.local = local_named(name)};
    const struct local *row = local_named((struct slice){name.bytes, (size_t)(bar - name.bytes)});
    while (row && !slice_is_word(name, row->full_name)) row = local_next_of_name(row);
    return (struct command){.local = row, .is_subcommand = true};
}

static bool is_first_of_name(size_t index) {
    return index == 0 || !local_next_of_name(local_at(index - 1));
}

static size_t add_command(struct buffer *commands, struct command command) {
    *(struct command *)buffer_extend(commands, sizeof command) = command;
    return commands->length / sizeof command;
}

/* This and the next fill a buffer, which the caller frees, and return the count. */
static size_t list_commands(struct buffer *commands, bool with_subcommands) {
    size_t count = 0;
    for (size_t i = 0; op_at(i); i++)
        count = add_command(commands, (struct command){.op = op_at(i)});
    for (size_t i = 0; local_at(i); i++) {
        const struct local *row = local_at(i);
        if (is_first_of_name(i)) count = add_command(commands, (struct command){.local = row});
        if (with_subcommands && row->subcommand.length)
            count = add_command(commands, (struct command){.local = row, .is_subcommand = true});
    }
    return count;
}

/* The named commands, or all if the context names none. */
static size_t choose_commands(const struct context *context, struct buffer *commands) {
    for (size_t i = 0; i < context->arg_count; i++)
        add_command(commands, find_command(context->args[i]));
    return context->arg_count ? context->arg_count : list_commands(commands, false);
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

static void reply_head(struct reply *reply, struct slice name, int arity) {
    reply_array(reply, 10);
    reply_bytes(reply, name);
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
    reply_head(reply, op->name, op->arity);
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

/* As in struct op. */
static int arity_of(struct command command) {
    if (command.op) return command.op->arity;
    const struct local *row = command.local;
    if (command.is_subcommand || !row->subcommand.length) {
        int least = (int)row->min_args + 1 + command.is_subcommand;
        return row->min_args == row->max_args ? least : -least;
    }
    for (; row; row = local_next_of_name(row))
        if (!row->subcommand.length) return -1;
    return -2;
}

/* All but its subcommands. No script can call it. */
static void describe_row(struct reply *reply, struct command command) {
    bool needs_no_password = command.local->flags & BEFORE_AUTH;
    reply_head(reply, name_of(command), arity_of(command));
    reply_set(reply, needs_no_password ? 2 : 1);
    reply_status(reply, "noscript");
    if (needs_no_password) reply_status(reply, "no_auth");
    reply_key_positions(reply, 0, 0, 0);
}

static void describe_local(struct reply *reply, struct command command) {
    describe_row(reply, command);
    const struct local *first = command.is_subcommand ? NULL : command.local;
    size_t count = 0;
    for (const struct local *row = first; row; row = local_next_of_name(row))
        count += row->subcommand.length > 0;
    reply_array(reply, count);
    for (size_t i = 0; i < count; i++) {
        describe_row(reply, (struct command){.local = first + i, .is_subcommand = true});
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
            describe_local(context->reply, command);
        else
            reply_nil(context->reply);
    }
    buffer_free(&chosen);
}

static void document_argument(struct reply *reply, bool is_key, bool is_rest) {
    reply_map(reply, is_rest ? 3 : 2);
    reply_bytes(reply, SLICE("name"));
    reply_bytes(reply, slice_of(is_key ? "key" : "arg"));
    reply_bytes(reply, SLICE("type"));
    reply_bytes(reply, slice_of(is_key ? "key" : "string"));
    if (!is_rest) return;
    reply_bytes(reply, SLICE("flags"));
    reply_set(reply, 2);
    reply_status(reply, "optional");
    reply_status(reply, "multiple");
}

/* The tables know only how many there are, and which are keys. */
static void document_arguments(struct reply *reply, struct command command) {
    const struct op *op = command.op;
    int arity = arity_of(command), first = 1 + command.is_subcommand;
    int count = abs(arity) - first + (arity < 0);
    reply_array(reply, (size_t)count);
    for (int i = first; i < abs(arity); i++)
        document_argument(reply, op && (i == op->first_key || i == op->last_key), false);
    if (arity < 0) document_argument(reply, op && op->key_step == 1 && !op->last_key, true);
}

static void document(struct reply *reply, struct command command) {
    const char *summary = !command.op ? "Answered by the node that the client is connected to."
                          : command.op->writes ? "Runs on the leader, and may change data."
                                               : "Runs on the leader, and changes no data.";
    reply_bytes(reply, name_of(command));
    reply_map(reply, 3);
    reply_bytes(reply, SLICE("summary"));
    reply_bytes(reply, slice_of(summary));
    reply_bytes(reply, SLICE("group"));
    reply_bytes(reply, slice_of(command.op ? "generic" : "connection"));
    reply_bytes(reply, SLICE("arguments"));
    document_arguments(reply, command);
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
    size_t count = op_count();
    for (size_t i = 0; i < local_row_count(); i++) count += is_first_of_name(i);
    reply_integer(context->reply, (int64_t)count);
}

void local_command_list(struct context *context) {
    const struct slice *args = context->args;
    if (context->arg_count && (context->arg_count != 3 || !slice_is_word(args[0], "filterby") ||
                               !slice_is_word(args[1], "pattern"))) {
        reply_error(context->reply, "ERR syntax error");
        return;
    }
    struct buffer all = {0};
    size_t count = list_commands(&all, true), match_count = 0;
    struct command *commands = (struct command *)all.bytes;
    for (size_t i = 0; i < count; i++)
        if (!context->arg_count || local_name_matches(name_of(commands[i]), &args[2], 1))
            commands[match_count++] = commands[i];
    reply_array(context->reply, match_count);
    for (size_t i = 0; i < match_count; i++) reply_bytes(context->reply, name_of(commands[i]));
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
