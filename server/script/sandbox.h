/* A Lua interpreter for users' scripts, any number of which share it.
 *
 * Whatever a script does, it stops at its budget, reaches nothing outside the interpreter, and
 * leaves nothing that a later run can see. meter.h counts the work. */
#pragma once

#include "server/script/meter.h"

struct sandbox;

/* `add_globals` may be NULL, or add to the table on top of the stack before that is frozen. */
struct sandbox *sandbox_new(void (*add_globals)(lua_State *lua));
void sandbox_free(struct sandbox *sandbox);

/* All use of the interpreter happens inside a job, where any Lua call may raise an error and not
 * return. So a job owns no memory but Lua's. */
struct sandbox_job {
    void (*run)(lua_State *lua, void *context);
    void *context;
    struct meter_budget budget;
    uint64_t standing_price; /* from the outcome of the job that compiled the script */
};

struct sandbox_outcome {
    const char *error; /* NULL if the job ended well; printable, and lasts until the next job */
    enum meter_state state;
    uint64_t work, standing_price;
};

struct sandbox_outcome sandbox_run(struct sandbox *sandbox, const struct sandbox_job *job);

/* Of the job that is running. */
void *sandbox_context(lua_State *lua);

/* Frees all garbage if there may be much, which would else be the next job's to free. */
void sandbox_sweep(struct sandbox *sandbox);

/* Lets go of a value that a job kept with luaL_ref in the registry. */
void sandbox_forget(struct sandbox *sandbox, int reference);
