/* The `redis` table that a script sees. Its commands run in the script's transaction. */
#pragma once

#include "server/ops/transactions/transaction.h"
#include "server/script/script.h"

/* One run of EVAL: the context of its driver. */
struct evaluation {
    struct execution *run;
    struct transaction transaction;
    struct keyspace *keyspace; /* as the script has selected */
    size_t key_count;
    bool only_reads;
    bool speaks_resp3; /* after redis.setresp(3) */
    bool has_failed;
};

void calls_push_library(lua_State *lua);

/* Whether the string on top of the stack is the latest error that redis.call raised, and so begins
 * with its class. */
bool calls_raised_top(lua_State *lua);

struct sha {
    char hex[41];
};

struct sha sha_of(struct slice text);
