#include "server/script/processor.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "proto/base/text.h"
#include "server/script/numbers.h"

/* As for a TTL rule's result. */
#define LONGEST_TTL_S (100 * 365.25 * 24 * 3600)

enum { COMMAND_WORK = 20, BYTES_PER_WORK = 32, MAX_ARGS = 1000 };

/* An entry is a table of these two, so it holds nothing that can go stale. */
struct address {
    struct slice cache, key;
};

static void push_text(lua_State *lua, struct slice text) {
    lua_pushlstring(lua, text.bytes, text.length);
}

static struct slice check_text(lua_State *lua, int index) {
    if (lua_type(lua, index) == LUA_TNUMBER) {
        index = lua_absindex(lua, index);
        push_text(lua, number_spell_exactly(lua, index, &(struct spelling){0}));
        lua_replace(lua, index);
    }
    struct slice text;
    text.bytes = luaL_checklstring(lua, index, &text.length);
    return text;
}

/* Leaves the field on the stack, which keeps its bytes alive. */
static struct slice own_field(lua_State *lua, const char *name) {
    if (!lua_istable(lua, 1) || lua_getfield(lua, 1, name) != LUA_TSTRING)
        luaL_error(lua, "call an entry's methods with a colon, as in entry:get()");
    return check_text(lua, -1);
}

/* For a method with this many parameters, which keep their places on the stack. */
static struct address own_address(lua_State *lua, int parameter_count) {
    lua_settop(lua, 1 + parameter_count);
    struct slice cache = own_field(lua, "cache");
    return (struct address){cache, own_field(lua, "key")};
}

static void charge_host(lua_State *lua, struct processor_host *host) {
    uint64_t work = COMMAND_WORK + host->work;
    host->work = 0;
    script_charge(lua, work);
}

static struct processor_answer run_words(lua_State *lua, struct address address,
                                         const struct slice *words, size_t count) {
    struct processor_host *host = script_context(lua);
    struct processor_answer answer = host->run(host, address.cache, words, count);
    host->work += answer.text.length / BYTES_PER_WORK;
    charge_host(lua, host);
    if (answer.kind != ANSWER_ERROR) return answer;
    push_text(lua, slice_after(answer.text, slice_starts_with(answer.text, SLICE("ERR ")) ? 4 : 0));
    luaL_error(lua, "%s", lua_tostring(lua, -1));
    return answer;
}

static struct processor_answer ask(lua_State *lua, struct address address, const char *command) {
    return run_words(lua, address, (struct slice[]){slice_of(command), address.key}, 2);
}

static int entry_exists(lua_State *lua) {
    lua_pushboolean(lua, ask(lua, own_address(lua, 0), "exists").integer > 0);
    return 1;
}

static int entry_delete(lua_State *lua) {
    lua_pushboolean(lua, ask(lua, own_address(lua, 0), "del").integer > 0);
    return 1;
}

static int return_text(lua_State *lua, struct processor_answer value) {
    if (value.kind == ANSWER_NIL)
        lua_pushnil(lua);
    else
        push_text(lua, value.text);
    return 1;
}

static int entry_get(lua_State *lua) {
    return return_text(lua, ask(lua, own_address(lua, 0), "get"));
}

static int entry_type(lua_State *lua) {
    return return_text(lua, ask(lua, own_address(lua, 0), "type"));
}

static int entry_field(lua_State *lua) {
    struct address address = own_address(lua, 1);
    struct slice words[] = {SLICE("hget"), address.key, check_text(lua, 2)};
    return return_text(lua, run_words(lua, address, words, 3));
}

static int entry_set_field(lua_State *lua) {
    luaL_checkany(lua, 3);
    struct address address = own_address(lua, 2);
    struct slice key = address.key, field = check_text(lua, 2);
    if (lua_isnil(lua, 3))
        run_words(lua, address, (struct slice[]){SLICE("hdel"), key, field}, 3);
    else
        run_words(lua, address, (struct slice[]){SLICE("hset"), key, field, check_text(lua, 3)}, 4);
    return 0;
}

static int entry_json(lua_State *lua) {
    struct address address = own_address(lua, 0);
    struct processor_answer value = ask(lua, address, "get");
    const char *fault = NULL;
    if (value.kind == ANSWER_NIL)
        lua_pushnil(lua);
    else
        fault = script_push_json(lua, value.text);
    return fault ? luaL_error(lua, "'%s': %s", text_excerpt(address.key).text, fault) : 1;
}

static int entry_ttl(lua_State *lua) {
    int64_t ttl_ms = ask(lua, own_address(lua, 0), "pttl").integer;
    if (ttl_ms < 0)
        lua_pushnil(lua);
    else if (ttl_ms % 1000 == 0)
        lua_pushinteger(lua, ttl_ms / 1000);
    else
        lua_pushnumber(lua, (lua_Number)ttl_ms / 1000);
    return 1;
}

struct ttl {
    enum { TTL_OVER, TTL_TIMED, TTL_ENDLESS } kind;
    char ms[24]; /* in digits; any time will do unless it is timed */
};

static struct ttl check_ttl(lua_State *lua, int index) {
    lua_Number seconds = luaL_checknumber(lua, index);
    luaL_argcheck(lua, !isnan(seconds), index, "a TTL is a number of seconds");
    if (seconds <= 0) return (struct ttl){TTL_OVER, "0"};
    if (seconds > LONGEST_TTL_S) return (struct ttl){TTL_ENDLESS, "1"};
    struct ttl ttl = {.kind = TTL_TIMED};
    snprintf(ttl.ms, sizeof ttl.ms, "%" PRId64, MAX((int64_t)llround(seconds * 1000), 1));
    return ttl;
}

static int entry_set_ttl(lua_State *lua) {
    struct address address = own_address(lua, 1);
    struct ttl ttl = lua_isnil(lua, 2) ? (struct ttl){.kind = TTL_ENDLESS} : check_ttl(lua, 2);
    if (ttl.kind == TTL_ENDLESS)
        ask(lua, address, "persist");
    else
        run_words(lua, address, (struct slice[]){SLICE("pexpire"), address.key, slice_of(ttl.ms)},
                  3);
    return 0;
}

/* The method's second parameter is the TTL, or nil. */
static int store(lua_State *lua, struct address address, struct slice value) {
    struct slice words[] = {SLICE("set"), address.key, value, SLICE("keepttl"), SLICE("")};
    if (lua_isnil(lua, 3)) {
        run_words(lua, address, words, 4);
        return 0;
    }
    struct ttl ttl = check_ttl(lua, 3);
    words[3] = SLICE("px");
    words[4] = slice_of(ttl.ms);
    if (ttl.kind == TTL_OVER)
        ask(lua, address, "del");
    else
        run_words(lua, address, words, 5);
    if (ttl.kind == TTL_ENDLESS) ask(lua, address, "persist");
    return 0;
}

static int entry_set(lua_State *lua) {
    struct address address = own_address(lua, 2);
    luaL_argcheck(lua, lua_isstring(lua, 2), 2,
                  "text or a number expected; see set_json and delete");
    return store(lua, address, check_text(lua, 2));
}

static int entry_set_json(lua_State *lua) {
    struct address address = own_address(lua, 2);
    luaL_argcheck(lua, !lua_isnil(lua, 2), 2, "a document expected; see delete");
    struct processor_host *host = script_context(lua);
    return store(lua, address,
                 host->respell(host, address.cache, address.key, script_to_json(lua, 2)));
}

/* Takes the metatable from the top of the stack, and leaves the entry there. */
static void push_entry(lua_State *lua, struct address address) {
    lua_createtable(lua, 0, 2);
    push_text(lua, address.cache);
    lua_setfield(lua, -2, "cache");
    push_text(lua, address.key);
    lua_setfield(lua, -2, "key");
    lua_insert(lua, -2);
    lua_setmetatable(lua, -2);
}

static int entry_related(lua_State *lua) {
    own_address(lua, 2);
    struct address address = {check_text(lua, 2), check_text(lua, 3)};
    luaL_argcheck(lua, lua_getmetatable(lua, 1), 1, "an entry expected");
    push_entry(lua, address);
    return 1;
}

static const luaL_Reg methods[] = {
    {"exists", entry_exists},
    {"get", entry_get},
    {"set", entry_set},
    {"json", entry_json},
    {"set_json", entry_set_json},
    {"ttl", entry_ttl},
    {"set_ttl", entry_set_ttl},
    {"delete", entry_delete},
    {"related", entry_related},
    {"type", entry_type},
    {"field", entry_field},
    {"set_field", entry_set_field},
    {NULL, NULL},
};

/* Each call runs the source anew, so its local variables cannot carry anything to the next. */
static void make_function(lua_State *lua, void *context) {
    (void)context;
    lua_call(lua, 0, 1);
    if (!lua_isfunction(lua, -1))
        luaL_error(lua, "the source must return a function, as in: return function(entry) ... end");
}

static void call_for_each_key(lua_State *lua, void *context) {
    enum { FUNCTION = 1, METATABLE, FIRST_ARG };
    struct processor_host *host = context;
    make_function(lua, NULL);
    lua_createtable(lua, 0, 1);
    script_push_library(lua, methods, NULL);
    lua_setfield(lua, METATABLE, "__index");

    if (host->arg_count > MAX_ARGS)
        luaL_error(lua, "a processor takes at most %d arguments", MAX_ARGS);
    int arg_count = (int)host->arg_count;
    luaL_checkstack(lua, 2 * arg_count + LUA_MINSTACK, NULL);
    for (int i = 0; i < arg_count; i++) push_text(lua, host->args[i]);

    struct address address = {.cache = host->cache};
    for (enum next_key next; (next = host->next_key(host, &address.key)) != KEYS_DONE;) {
        charge_host(lua, host);
        if (next == KEY_SKIPPED) continue;
        lua_pushvalue(lua, FUNCTION);
        lua_pushvalue(lua, METATABLE);
        push_entry(lua, address);
        for (int i = 0; i < arg_count; i++) lua_pushvalue(lua, FIRST_ARG + i);
        lua_call(lua, 1 + arg_count, 1);
        const char *fault = host->take_result(host, script_to_json(lua, lua_gettop(lua)));
        if (fault) luaL_error(lua, "%s", fault);
        lua_pop(lua, 1);
    }
}

struct script *processor_compile(struct script_engine *engine, const char *name,
                                 struct slice source, struct script_limits limits,
                                 struct script_outcome *outcome) {
    struct script *processor =
        script_compile(engine, &(struct script_source){name, "_", source}, limits, outcome);
    if (!processor) return NULL;
    uint64_t compiling_us = outcome->spent_us;
    *outcome = script_run(processor, limits, make_function, NULL);
    outcome->spent_us += compiling_us;
    if (!outcome->error) return processor;
    script_free(processor);
    return NULL;
}

struct script_outcome processor_run(const struct script *processor, struct script_limits limits,
                                    struct processor_host *host) {
    return script_run(processor, limits, call_for_each_key, host);
}
