#include "server/script/script.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "server/script/dialect.h"
#include "server/script/document.h"
#include "server/script/encoder.h"
#include "server/script/joiner.h"
#include "server/script/library.h"
#include "server/script/sandbox.h"

/* Parsing can take quadratic time, so the parser gets the source in pieces. */
enum { PIECE_BYTES = 256, WORK_PER_PIECE = 2000 };

struct script_engine {
    struct sandbox *sandbox;
    struct json_scanner *scanner;
    struct encoder encoder;
    char error[80];
};

struct script {
    struct script_engine *engine;
    int function; /* in the registry */
    uint64_t standing_price, max_watched_price;
};

/* The context of the sandbox's job. */
struct script_job {
    const struct script *script;
    script_driver *drive;
    void *context;
    uint64_t (*clock_us)(void);
    uint64_t deadline_us;
};

struct script_engine *script_engine_new(void) {
    return must_allocate_zeroed(1, sizeof(struct script_engine));
}

void script_engine_free(struct script_engine *engine) {
    if (!engine) return;
    sandbox_free(engine->sandbox);
    json_scanner_free(engine->scanner);
    encoder_free(&engine->encoder);
    free(engine);
}

static void begin_job(lua_State *lua, void *context) {
    const struct script_job *job = context;
    if (job->clock_us)
        meter_set_deadline(meter_of(lua), job->clock_us, job->deadline_us,
                           job->script->max_watched_price);
    lua_rawgeti(lua, LUA_REGISTRYINDEX, job->script->function);
    job->drive(lua, job->context);
}

struct script_outcome script_run(const struct script *script, struct script_limits limits,
                                 script_driver *drive, void *context) {
    struct script_engine *engine = script->engine;
    uint64_t timeout_us = limits.timeout_us ? limits.timeout_us : SCRIPT_DEFAULT_TIMEOUT_US;
    uint64_t start_us = limits.clock_us ? limits.clock_us() : 0;
    struct script_job job = {script, drive, context, limits.clock_us, start_us + timeout_us};
    struct meter_budget budget = {timeout_us * METER_WORK_PER_US,
                                  limits.memory_bytes ? limits.memory_bytes : SCRIPT_MEMORY_BYTES};
    struct sandbox_outcome outcome = sandbox_run(
        engine->sandbox, &(struct sandbox_job){begin_job, &job, budget, script->standing_price});
    sandbox_sweep(engine->sandbox);
    if (outcome.state == METER_OUT_OF_WORK) {
        snprintf(engine->error, sizeof engine->error,
                 "stopped at its time budget of %" PRIu64 " ms", (timeout_us + 999) / 1000);
        outcome.error = engine->error;
    }
    uint64_t spent_us = limits.clock_us ? limits.clock_us() - start_us
                                        : MIN(outcome.work / METER_WORK_PER_US, timeout_us);
    return (struct script_outcome){outcome.error, spent_us};
}

struct compilation {
    struct script *script;
    const struct script_source *source;
};

struct unread {
    struct slice opening, text;
};

static const char *read_piece(lua_State *lua, void *context, size_t *length) {
    struct unread *unread = context;
    script_charge(lua, WORK_PER_PIECE);
    struct slice *part = unread->opening.length ? &unread->opening : &unread->text;
    const char *piece = part->bytes;
    *length = MIN(part->length, PIECE_BYTES);
    *part = slice_after(*part, *length);
    return piece;
}

/* Pushes the chunk, or else an error. */
static bool parse(lua_State *lua, const struct script_source *source, struct slice text) {
    /* An assignment to the chunk's own _ENV would outlast the run. */
    const char *opening = lua_pushfstring(
        lua, "local _ENV, " JOINER_NAME ", %s = _ENV, " JOINER_NAME ", ...;", source->parameters);
    const char *name = lua_pushfstring(lua, "=%s", source->name);
    return lua_load(lua, read_piece, &(struct unread){slice_of(opening), text}, name, "t") ==
           LUA_OK;
}

static void compile(lua_State *lua, void *context) {
    struct compilation *compilation = context;
    const struct script_source *source = compilation->source;
    if (source->text.length > SCRIPT_MAX_SOURCE_BYTES)
        luaL_error(lua, "the source is over the limit of %d KiB",
                   (int)(SCRIPT_MAX_SOURCE_BYTES / KIB));
    if (!parse(lua, source, joiner_rewrite(lua, source->text))) {
        /* An error in the source as it was written names no bracket of the joiner's. */
        int error = lua_gettop(lua);
        if (parse(lua, source, source->text)) lua_settop(lua, error);
        lua_error(lua);
    }
    library_skip_views_if_harmless(lua, source->text);
    struct meter *meter = meter_of(lua); /* the parser's large blocks are out of a run's reach */
    compilation->script->standing_price = meter_price(meter) - 1 - meter->block_price;
    compilation->script->max_watched_price = meter_max_watched_price(source->text);
    compilation->script->function = luaL_ref(lua, LUA_REGISTRYINDEX);
}

struct script *script_compile(struct script_engine *engine, const struct script_source *source,
                              struct script_limits limits, struct script_outcome *outcome) {
    if (!engine->sandbox) {
        engine->sandbox = sandbox_new(dialect_add_globals);
        engine->scanner = json_scanner_new();
    }
    struct script *script = must_allocate(sizeof *script);
    *script = (struct script){.engine = engine, .function = LUA_NOREF};
    struct compilation compilation = {.script = script, .source = source};
    *outcome = script_run(script, limits, compile, &compilation);
    if (!outcome->error) return script;
    script_free(script);
    return NULL;
}

void script_free(struct script *script) {
    if (script) sandbox_forget(script->engine->sandbox, script->function);
    free(script);
}

static const struct script_job *job_of(lua_State *lua) {
    return sandbox_context(lua);
}

void *script_context(lua_State *lua) {
    return job_of(lua)->context;
}

void script_charge(lua_State *lua, uint64_t work) {
    meter_charge(meter_of(lua), work);
}

void script_charge_walk(lua_State *lua) {
    script_charge(lua, meter_of(lua)->block_price);
}

void script_push_library(lua_State *lua, const luaL_Reg *members,
                         void (*complete)(lua_State *lua)) {
    if (lua_rawgetp(lua, LUA_REGISTRYINDEX, members) != LUA_TNIL) return;
    lua_pop(lua, 1);
    lua_newtable(lua);
    luaL_setfuncs(lua, members, 0);
    if (complete) complete(lua);
    library_freeze(lua);
    lua_pushvalue(lua, -1);
    lua_rawsetp(lua, LUA_REGISTRYINDEX, members);
}

const char *script_push_json(lua_State *lua, struct slice text) {
    return document_push_exactly(lua, job_of(lua)->script->engine->scanner, text);
}

struct slice script_to_json(lua_State *lua, int index) {
    return encoder_write(&job_of(lua)->script->engine->encoder, lua, index);
}
