/* The help texts, made from the tables of commands and options. */
#pragma once

#include "client/cli/commands.h"

void help_program(struct buffer *out);
void help_command(struct buffer *out, const struct command *command);

/* Lists the commands that start with that word. False if there are none. */
bool help_group(struct buffer *out, const char *group);
