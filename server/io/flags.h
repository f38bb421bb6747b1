/* One table of flags, which reads the command line and the environment and prints --help. */
#pragma once

#include "server/io/config.h"

/* Sets the config's flags: each from the command line, or else its variable, or else its default.
 */
void flags_parse(struct config *config, int argument_count, char **arguments);

/* Prints the message, and exits with EXIT_WRONG_USE. */
_Noreturn void flags_refuse(const char *format, ...) PRINTF_LIKE(1, 2);
