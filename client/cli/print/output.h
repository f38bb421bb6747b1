/* What the program prints. Results gather in `cli->out`; failures go to standard error. */
#pragma once

#include "client/cli/cli.h"

/* Call once the options are read. */
void output_start(struct cli *cli);

/* Writes what has gathered. Returns false once standard output takes no more. */
bool output_flush(struct cli *cli);

/* Writes what has gathered as a whole answer, so that another may follow. */
bool output_end_answer(struct cli *cli);

/* Writes the rest, and returns `status` unless that failed. */
enum exit_status output_finish(struct cli *cli, enum exit_status status);

/* Prints a key or a value: exactly, or escaped for a terminal. */
void output_bytes(struct cli *cli, zc_bytes bytes);

/* The same for text of several lines, whose line ends and tabs a terminal gets too. */
void output_lines(struct cli *cli, struct slice text);

/* Prints JSON that a node wrote, with every digit, on one line and safe for a terminal. */
void output_json_text(struct cli *cli, struct slice json);

/* Writes a key or a value: a string if it is UTF-8, else {"base64": "..."}. */
void json_bytes(struct json_writer *json, zc_bytes bytes);

/* Writes a result of any type. A map is an array of its keys and values in turn. */
void json_result(struct json_writer *json, const zc_result *result);

/* Prints the message, and returns `status`. With --json, a command that has printed nothing yet
 * also prints {"error": message}. Pass users' text through text_excerpt. */
enum exit_status fail(struct cli *cli, enum exit_status status, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* The same for the library call that just returned `status`. */
enum exit_status fail_call(struct cli *cli, zc_status status);

/* The same for a call that carried SQL. If the error has a place there, it shows that place, and
 * returns EXIT_WRONG_USE. */
enum exit_status fail_sql(struct cli *cli, zc_status status, struct slice sql);

/* Where that call's error is, in bytes from 1; or 0. */
size_t error_position(zc_status status);
