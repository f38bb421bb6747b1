/* Long scripts: those of EVAL, and entry processors. One is compiled once and run many times.
 *
 * Whatever a script does, it stops close to its time and memory budgets, and leaves nothing that a
 * later run can see. Its globals are those of library.h, `cjson`, and a few of Lua 5.1's. */
#pragma once

#include <lauxlib.h>
#include <stdint.h>

#include "proto/base/common.h"
#include "proto/base/slice.h"

#define SCRIPT_MAX_SOURCE_BYTES (64 * KIB)
#define SCRIPT_MEMORY_BYTES (64 * MIB)
enum { SCRIPT_DEFAULT_TIMEOUT_US = 100000, SCRIPT_WORK_PER_MS = 100000 };

struct script_limits {
    uint64_t (*clock_us)(void); /* with NULL, counted work stands in for time */
    uint64_t timeout_us;        /* 0 for the default */
    size_t memory_bytes;        /* 0 for SCRIPT_MEMORY_BYTES */
};

struct script_outcome {
    /* NULL if all went well. One printable line, such as "user_script:3: attempt to ..." or
     * "stopped at its time budget of 100 ms", which lasts until the engine's next use. */
    const char *error;
    uint64_t spent_us;
};

/* One interpreter for all the scripts of a thread. It costs next to nothing until the first
 * script. Free its scripts first. */
struct script_engine;
struct script_engine *script_engine_new(void);
void script_engine_free(struct script_engine *engine);

struct script_source {
    const char *name;       /* errors begin with it and the line: "user_script:3: " */
    const char *parameters; /* such as "KEYS, ARGV"; at least one */
    struct slice text;      /* the body of a function of those */
};

/* Borrows nothing. Returns NULL if `outcome` has an error. */
struct script;
struct script *script_compile(struct script_engine *engine, const struct script_source *source,
                              struct script_limits limits, struct script_outcome *outcome);
void script_free(struct script *script); /* accepts NULL */

/* Finds the script's function alone on the stack. It pushes the arguments, calls the function with
 * lua_call, and reads the results. Any Lua call may raise an error and not return, so it owns no
 * memory but Lua's and what `context` holds. */
typedef void script_driver(lua_State *lua, void *context);

struct script_outcome script_run(const struct script *script, struct script_limits limits,
                                 script_driver *drive, void *context);

/* The rest is for drivers, and for the C functions that they give to scripts. */

void *script_context(lua_State *lua);

/* Tells of work outside Lua, in units of about 10 ns. Does not return if the time is up. */
void script_charge(lua_State *lua, uint64_t work);

/* The same for going through a table, which takes as long when it has been emptied. */
void script_charge_walk(lua_State *lua);

/* Pushes a read-only table of the members, which is made once for each static list. `complete` may
 * be NULL, or add more to the table on top of the stack. */
void script_push_library(lua_State *lua, const luaL_Reg *members, void (*complete)(lua_State *lua));

/* Pushes a JSON document, or else nothing, and returns a sentence such as "the value is not JSON".
 * Integers of 64 bits are exact, null is `cjson.null`, and an array stays one when it is empty. */
const char *script_push_json(lua_State *lua, struct slice text);

/* The value at `index` as JSON, which lasts until the next call or the engine's next use. nil is
 * null. Raises an error for what JSON cannot hold. */
struct slice script_to_json(lua_State *lua, int index);
