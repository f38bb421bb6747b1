/* The table of options, and reading them from the command line and the environment. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proto/base/buffer.h"

enum option_id {
    /* These go with every command, and may come from the environment. */
    OPTION_NODES,
    OPTION_ZOOKEEPER,
    OPTION_CLUSTER,
    OPTION_CACHE,
    OPTION_TIMEOUT,
    OPTION_PASSWORD_FILE,
    OPTION_ZOOKEEPER_AUTH_FILE,
    OPTION_TLS,
    OPTION_TLS_CA,
    OPTION_TLS_CERT,
    OPTION_TLS_KEY,
    OPTION_TLS_NAME,
    OPTION_JSON,

    OPTION_HELP,
    OPTION_VERSION,

    /* These go with the commands that list them. */
    OPTION_TTL,
    OPTION_IF_ABSENT,
    OPTION_IF_PRESENT,
    OPTION_IF_EQUAL,
    OPTION_PREFIX,
    OPTION_LIMIT,
    OPTION_NULL,
    OPTION_KEY_LIST,
    OPTION_DURATION,
    OPTION_KEYS,
    OPTION_VALUE_SIZE,
    OPTION_THREADS,
    OPTION_BATCH,
    OPTION_FORCE,
    OPTION_MAX_MEMORY,
    OPTION_MAX_ENTRIES,
    OPTION_DEFAULT_TTL,
    OPTION_POLICY,
    OPTION_PROMOTE_AFTER,
    OPTION_GEN0_AGE,
    OPTION_SAVE,
    OPTION_TTL_RULE,
    OPTION_PARAM,
    OPTION_RESET,
    OPTION_GENERATION,
    OPTION_KEY,
    OPTION_ENCODING,
    OPTION_DELIMITER,
    OPTION_DECIMAL,
    OPTION_TEXT,
    OPTION_WHERE,
    OPTION_FILE,
    OPTION_CSV,
    OPTION_THRESHOLD,
    OPTION_VALUES,
    OPTION_INTERVAL,
    OPTION_COUNT
};

typedef uint64_t option_set;
#define WITH(name) ((option_set)1 << OPTION_##name)
#define COMMON_OPTIONS (WITH(TTL) - 1)

struct option_row {
    const char *name;
    const char *value_name; /* NULL for a switch */
    const char *help;
    const char *fallback;
    const char *(*parse)(const char *text, uint64_t *number); /* NULL for plain text */
    uint64_t least, most;                                     /* `most` is 0 for no limit */
};

struct option_value {
    bool given;
    const char *text; /* the fallback unless it was given */
    uint64_t number;
    struct buffer every_text; /* const char *, for each time that the flag was given */
};

struct cli;

const struct option_row *option_row(enum option_id id);

/* Fills in the options and the words, which it moves to the front of `arguments`. Returns false
 * once it has said what is wrong. */
bool options_read(struct cli *cli, char **arguments);
void options_free(struct cli *cli);

/* Two options may share a name. The earlier, which is plain text, holds the value until this gives
 * it to the one that the command takes. Returns false once it has said what is wrong. */
bool options_settle_namesakes(struct cli *cli, option_set taken);

/* For an option that may be repeated. NULL past the last. */
const char *option_text_at(const struct option_value *value, size_t index);
