#include "client/cli/help.h"

#include <ctype.h>

#include "client/cli/print/table.h"

static const char indent[] = "  ";

static void add_options(struct buffer *out, const char *title, option_set options) {
    if (!options) return;
    struct text_table table = {.alignments = "ll", .indent = indent};
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if (!(options >> id & 1)) continue;
        const struct option_row *row = option_row(id);
        table_add(&table, "--%s %s", row->name, row->value_name ? row->value_name : "");
        if (row->fallback)
            table_add(&table, "%s (%s)", row->help, row->fallback);
        else
            table_add(&table, "%s", row->help);
    }
    buffer_printf(out, "\n%s:\n", title);
    table_finish(&table, out);
}

static void add_examples(struct buffer *out, const char *lines) {
    buffer_printf(out, "\nExamples:\n");
    while (*lines) {
        int length = (int)strcspn(lines, "\n");
        buffer_printf(out, "%s%.*s\n", indent, length, lines);
        lines += length + (lines[length] == '\n');
    }
}

static const char *arguments_of(const struct command *command) {
    return command->arguments ? command->arguments : "";
}

static bool is_in_group(const struct command *command, const char *group) {
    return strncmp(command->name, group, strlen(group)) == 0 && command->name[strlen(group)] == ' ';
}

/* With no group, all of them. */
static void add_commands(struct buffer *out, const char *group) {
    struct text_table table = {.alignments = "ll", .indent = indent};
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++) {
        if (group && !is_in_group(command, group)) continue;
        table_add(&table, "%s %s", command->name, arguments_of(command));
        table_add(&table, "%s", command->summary);
    }
    table_finish(&table, out);
}

bool help_group(struct buffer *out, const char *group) {
    size_t first = 0;
    while (command_at(first) && !is_in_group(command_at(first), group)) first++;
    if (!command_at(first)) return false;
    buffer_printf(out, "Usage: zcache [OPTION...] %s COMMAND [ARGUMENT...]\n\nCommands:\n", group);
    add_commands(out, group);
    buffer_printf(out, "\nEach has its own help: zcache %s --help\n", command_at(first)->name);
    return true;
}

void help_program(struct buffer *out) {
    buffer_printf(out, "Usage: zcache [OPTION...] COMMAND [ARGUMENT...]\n\n"
                       "Reads, writes and inspects a zcache cluster.\n\nCommands:\n");
    add_commands(out, NULL);
    add_options(out, "Options, before or after the command", COMMON_OPTIONS);
    add_examples(out, "zcache status\n"
                      "zcache set greeting hello --ttl 10m\n"
                      "zcache get greeting --nodes cache1:7420,cache2:7420\n"
                      "zcache set --help");
    buffer_printf(out, "\nThese options may also come from the environment: --nodes is "
                       "ZCACHE_NODES.\nAfter --, no word is an option.\n"
                       "Exit status: 0 done, 1 no such key, 2 wrong use, 3 unreachable or "
                       "refused.\n");
}

void help_command(struct buffer *out, const struct command *command) {
    buffer_printf(out, "Usage: zcache [OPTION...] %s%s%s\n\n", command->name,
                  command->arguments ? " " : "", arguments_of(command));
    buffer_printf(out, "%c%s.\n%s\n", toupper(command->summary[0]), command->summary + 1,
                  command->details);
    add_options(out, "Options", command->options);
    add_options(out, "Options of every command", COMMON_OPTIONS);
    add_examples(out, command->examples);
}
