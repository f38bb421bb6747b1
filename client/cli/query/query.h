/* Running SQL: one statement, or those that a person types or a file holds. */
#pragma once

#include "client/cli/cli.h"

/* Prints what ZC_QUERY gave, and all its further pages; or the error. Frees `result`. */
enum exit_status query_show(struct cli *cli, struct slice sql, zc_status status, zc_result *result);

/* Asks for the first page of a statement that has no arguments. */
zc_status query_start(struct cli *cli, struct slice sql, zc_result *result);

/* Runs the statements at the front of `text` that end with a semicolon, and returns the rest. It
 * raises `worst` to their exit statuses, and runs none after EXIT_FAILED. */
struct slice query_run_ended(struct cli *cli, struct slice text, enum exit_status *worst);

enum exit_status query_prompt(struct cli *cli); /* prompt.c */
