/* One run of the `zcache` program, as each command sees it. docs/cli.md is its manual. */
#pragma once

#include <zcache.h>

#include "client/cli/options.h"
#include "proto/json/json.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_ABSENT = 1,    /* no such key, or a condition did not hold */
    EXIT_WRONG_USE = 2, /* or a file that cannot be loaded */
    EXIT_FAILED = 3,    /* the cluster is unreachable or refused, or the output cannot be written */
};

struct cli {
    const struct command *command;
    struct option_value options[OPTION_COUNT];
    char **words; /* what is neither an option nor, once it is known, the command's name */
    size_t word_count;
    const char *stdin_dash; /* the word "-", if it came before any "--" */

    zc_client *client;
    zc_client *patient_client; /* NULL until run_patiently needs it */

    struct buffer out;        /* on its way to standard output */
    struct json_writer *json; /* writes to `out`; NULL without --json */
    bool to_terminal;
    bool has_written;
    int write_errno;
};

static inline struct slice slice_of_bytes(zc_bytes bytes) {
    return (struct slice){bytes.data, bytes.length};
}

static inline zc_bytes bytes_of_slice(struct slice slice) {
    return (zc_bytes){slice.bytes, slice.length};
}
