#include "server/script/sandbox.h"

#include <lauxlib.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/base/text.h"
#include "server/script/library.h"

enum { WORK_PER_RUN = 20, WORK_PER_ERROR = 200, ERROR_BYTES = 200 };

#define UNSWEPT_BYTES (4 * MIB)

struct sandbox {
    struct meter meter;
    size_t swept_bytes; /* in use after the last sweep */
    const struct sandbox_job *job;
    char error[ERROR_BYTES];
};

static int run_job(lua_State *lua) {
    const struct sandbox_job *job = CONTAINER_OF(meter_of(lua), struct sandbox, meter)->job;
    job->run(lua, job->context);
    return 0;
}

static void describe_error(struct sandbox *sandbox) {
    lua_State *lua = sandbox->meter.lua;
    char *error = sandbox->error;
    if (sandbox->meter.state == METER_OUT_OF_WORK) {
        snprintf(error, ERROR_BYTES, "stopped at its work budget");
    } else if (sandbox->meter.state == METER_OUT_OF_MEMORY) {
        snprintf(error, ERROR_BYTES, "stopped at its memory budget of %zu KiB",
                 sandbox->job->budget.memory_bytes / KIB);
    } else if (lua_type(lua, -1) == LUA_TSTRING) {
        struct slice message;
        message.bytes = lua_tolstring(lua, -1, &message.length);
        text_escape(message, error, ERROR_BYTES);
    } else {
        snprintf(error, ERROR_BYTES, "raised a %s value as an error", luaL_typename(lua, -1));
    }
}

struct sandbox_outcome sandbox_run(struct sandbox *sandbox, const struct sandbox_job *job) {
    struct meter *meter = &sandbox->meter;
    sandbox->job = job;
    meter_start(meter, job->budget, job->standing_price);
    lua_pushcfunction(meter->lua, run_job);
    bool failed = lua_pcall(meter->lua, 0, 0, 0) != LUA_OK || meter->state != METER_RUNNING;
    if (failed) {
        describe_error(sandbox);
        lua_settop(meter->lua, 0);
    }
    meter_finish(meter);
    return (struct sandbox_outcome){
        .error = failed ? sandbox->error : NULL,
        .state = meter->state,
        .work = meter->work + (failed ? WORK_PER_ERROR : WORK_PER_RUN),
        .standing_price = meter->standing_price,
    };
}

void *sandbox_context(lua_State *lua) {
    return CONTAINER_OF(meter_of(lua), struct sandbox, meter)->job->context;
}

void sandbox_sweep(struct sandbox *sandbox) {
    struct meter *meter = &sandbox->meter;
    if (meter->used_bytes < 2 * sandbox->swept_bytes + UNSWEPT_BYTES) return;
    lua_gc(meter->lua, LUA_GCCOLLECT);
    sandbox->swept_bytes = meter->used_bytes;
}

void sandbox_forget(struct sandbox *sandbox, int reference) {
    luaL_unref(sandbox->meter.lua, LUA_REGISTRYINDEX, reference);
}

struct sandbox *sandbox_new(void (*add_globals)(lua_State *lua)) {
    struct sandbox *sandbox = must_allocate_zeroed(1, sizeof *sandbox);
    meter_open(&sandbox->meter);
    library_open(sandbox->meter.lua, add_globals);
    return sandbox;
}

void sandbox_free(struct sandbox *sandbox) {
    if (sandbox) meter_close(&sandbox->meter);
    free(sandbox);
}
