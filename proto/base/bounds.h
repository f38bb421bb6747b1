/* The limits that servers and clients agree on. docs/limits.md lists them for users. */
#pragma once

#include "proto/base/common.h"

#define MAX_KEY_BYTES (64 * KIB)
#define MAX_VALUE_BYTES (64 * MIB)
#define MAX_CHANNEL_BYTES MAX_KEY_BYTES /* a name, or a pattern */

/* Room for a SET that replaces one largest value if it equals another. */
#define MAX_COMMAND_BYTES (2 * MAX_VALUE_BYTES + MIB)
#define MAX_COMMAND_ARGS ((size_t)1 << 20)
#define MAX_REPLY_BYTES (256 * MIB)

enum {
    MAX_NAME_BYTES = 127,    /* a node's id; a cluster's or a cache's name */
    MAX_ADDRESS_BYTES = 263, /* HOST:PORT */
    MAX_PASSWORD_BYTES = 4096,
    MAX_NODES = 16,
    DEFAULT_PORT = 7420,
};

/* The prefixes that one connection tracks. */
enum { MAX_PREFIXES = 256, MAX_PREFIX_BYTES = 1024 };
