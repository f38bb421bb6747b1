#include "server/ops/scripting/script_calls.h"

#include <nettle/base16.h>
#include <nettle/sha1.h>

#include "proto/client.pb-c.h"
#include "server/ops/arguments.h"
#include "server/ops/keeping/names.h"
#include "server/ops/table.h"
#include "server/script/numbers.h"

#define LATEST_ERROR "latest command error" /* in the registry */

enum { WORK_PER_COMMAND = 100, WORK_PER_WORD = 10, HASHED_BYTES_PER_WORK = 8 };
enum { BYTES_PER_SCRIPT_WORK = 32, WORDS_ON_STACK = 16 };

struct sha sha_of(struct slice text) {
    struct sha1_ctx hash;
    uint8_t digest[SHA1_DIGEST_SIZE];
    sha1_init(&hash);
    sha1_update(&hash, text.length, (const uint8_t *)text.bytes);
    sha1_digest(&hash, sizeof digest, digest);
    struct sha sha = {0};
    base16_encode_update(sha.hex, sizeof digest, digest);
    return sha;
}

static struct evaluation *evaluation_of(lua_State *lua) {
    return script_context(lua);
}

/* Replaces the value on top of the stack with a table that holds it. */
static void wrap(lua_State *lua, const char *field) {
    lua_createtable(lua, 0, 1);
    lua_insert(lua, -2);
    lua_setfield(lua, -2, field);
}

static void push_text(lua_State *lua, struct columns_reader *result) {
    struct slice text = columns_take_bytes(result);
    lua_pushlstring(lua, text.bytes, text.length);
}

/* NOLINTBEGIN(misc-no-recursion): our own results nest a few deep */
static void push_result(lua_State *lua, struct columns_reader *result);

static void push_items(lua_State *lua, struct columns_reader *result, uint64_t count) {
    luaL_checkstack(lua, LUA_MINSTACK / 2, NULL);
    script_charge(lua, count * WORK_PER_WORD);
    lua_createtable(lua, (int)count, 0);
    for (uint64_t i = 1; i <= count; i++) {
        push_result(lua, result);
        lua_rawseti(lua, -2, (lua_Integer)i);
    }
}

static void push_map(lua_State *lua, struct columns_reader *result, uint64_t pair_count) {
    luaL_checkstack(lua, LUA_MINSTACK / 2, NULL);
    lua_newtable(lua);
    for (uint64_t i = 0; i < pair_count; i++) {
        push_result(lua, result);
        push_result(lua, result);
        lua_rawset(lua, -3);
    }
    wrap(lua, "map");
}

static void push_result(lua_State *lua, struct columns_reader *result) {
    uint64_t kind = columns_take_number(result);
    if (kind == WIRE__KIND__BYTES || kind == WIRE__KIND__STATUS || kind == WIRE__KIND__ERROR) {
        push_text(lua, result);
        if (kind != WIRE__KIND__BYTES) wrap(lua, kind == WIRE__KIND__STATUS ? "ok" : "err");
        return;
    }
    uint64_t number = columns_take_number(result);
    bool speaks_resp3 = evaluation_of(lua)->speaks_resp3;
    if (kind == WIRE__KIND__INTEGER)
        lua_pushinteger(lua, (lua_Integer)number);
    else if (kind == WIRE__KIND__MAP && speaks_resp3)
        push_map(lua, result, number);
    else if (kind != WIRE__KIND__NIL)
        push_items(lua, result, kind == WIRE__KIND__MAP ? 2 * number : number);
    else if (speaks_resp3)
        lua_pushnil(lua);
    else
        lua_pushboolean(lua, false);
}
/* NOLINTEND(misc-no-recursion) */

/* This and the functions that return its result push a command's result, and return true, or else
 * the text of an error, and return false. */
static bool fail(lua_State *lua, const char *error) {
    lua_pushstring(lua, error);
    return false;
}

static bool push_status(lua_State *lua, const char *text) {
    lua_pushstring(lua, text);
    wrap(lua, "ok");
    return true;
}

static bool push_time(lua_State *lua, uint64_t now_wall_ms) {
    lua_createtable(lua, 2, 0);
    lua_pushfstring(lua, "%I", (lua_Integer)(now_wall_ms / 1000));
    lua_rawseti(lua, -2, 1);
    lua_pushfstring(lua, "%I", (lua_Integer)(now_wall_ms % 1000 * 1000));
    lua_rawseti(lua, -2, 2);
    return true;
}

/* Of the commands that front ends answer themselves, scripts have use for these. */
static bool run_without_row(lua_State *lua, const struct slice *words, size_t count) {
    struct evaluation *evaluation = evaluation_of(lua);
    if (count == 1 && word_is(words[0], SLICE("time")))
        return push_time(lua, evaluation->run->turn.now_wall_ms);
    if (count == 1 && word_is(words[0], SLICE("ping"))) return push_status(lua, "PONG");
    if (count == 2 && (word_is(words[0], SLICE("echo")) || word_is(words[0], SLICE("ping"))))
        return lua_pushlstring(lua, words[1].bytes, words[1].length);
    if (count != 2 || !word_is(words[0], SLICE("select")))
        return fail(lua, "ERR Unknown command called from script");
    struct keyspace *keyspace = transaction_open(&evaluation->transaction, words[1]);
    if (!keyspace) return fail(lua, "ERR SELECT names no cache; see ZC.CACHE LIST");
    evaluation->keyspace = keyspace;
    return push_status(lua, "OK");
}

static bool run_words(lua_State *lua, const struct slice *words, size_t count) {
    struct evaluation *evaluation = evaluation_of(lua);
    struct request request = {op_find(words[0]), words, count};
    if (!request.op) return run_without_row(lua, words, count);
    if (!request_has_right_arity(&request))
        return fail(lua, "ERR Wrong number of args calling command from script");
    if (evaluation->only_reads && request_writes(&request))
        return fail(lua, "ERR Write commands are not allowed from read-only scripts.");

    struct columns_reader result =
        transaction_run(&evaluation->transaction, evaluation->keyspace, words, count);
    if (result.numbers[0] != WIRE__KIND__ERROR) {
        push_result(lua, &result);
        return true;
    }
    columns_take_number(&result);
    push_text(lua, &result);
    return false;
}

static bool run_arguments(lua_State *lua) {
    int top = lua_gettop(lua);
    if (top < 1) return fail(lua, "ERR Please specify at least one argument for this call");
    size_t count = (size_t)top;
    struct slice few_words[WORDS_ON_STACK], *words = few_words;
    struct spelling few_spellings[WORDS_ON_STACK], *spellings = few_spellings;
    if (count > WORDS_ON_STACK) {
        words = lua_newuserdatauv(lua, count * sizeof *words, 0);
        spellings = lua_newuserdatauv(lua, count * sizeof *spellings, 0);
    }
    uint64_t bytes = 0;
    for (int i = 0; i < top; i++) {
        int at = i + 1, type = lua_type(lua, at);
        if (type == LUA_TSTRING)
            words[i].bytes = lua_tolstring(lua, at, &words[i].length);
        else if (type == LUA_TNUMBER)
            words[i] = number_spell_exactly(lua, at, &spellings[i]);
        else
            return fail(lua, "ERR Command arguments must be strings or integers");
        bytes += words[i].length;
    }
    script_charge(lua, WORK_PER_COMMAND + count * WORK_PER_WORD + bytes / BYTES_PER_SCRIPT_WORK);
    const struct turn *turn = &evaluation_of(lua)->run->turn;
    size_t work_before = turn->work;
    bool succeeded = run_words(lua, words, count);
    script_charge(lua, (turn->work - work_before) * (SCRIPT_WORK_PER_MS / WORK_PER_MS));
    return succeeded;
}

static int call(lua_State *lua) {
    if (run_arguments(lua)) return 1;
    lua_pushvalue(lua, -1);
    lua_setfield(lua, LUA_REGISTRYINDEX, LATEST_ERROR);
    return lua_error(lua);
}

bool calls_raised_top(lua_State *lua) {
    lua_getfield(lua, LUA_REGISTRYINDEX, LATEST_ERROR);
    bool is_latest = lua_rawequal(lua, -1, -2);
    lua_pop(lua, 1);
    return is_latest;
}

static int protected_call(lua_State *lua) {
    if (!run_arguments(lua)) wrap(lua, "err");
    return 1;
}

static int make_reply(lua_State *lua, const char *field) {
    if (lua_gettop(lua) != 1 || lua_type(lua, 1) != LUA_TSTRING) {
        lua_pushliteral(lua, "ERR wrong number or type of arguments");
        field = "err";
    }
    wrap(lua, field);
    return 1;
}

static int make_status_reply(lua_State *lua) {
    return make_reply(lua, "ok");
}

/* A single word is taken for the message, not the class. */
static int make_error_reply(lua_State *lua) {
    if (lua_gettop(lua) == 1 && lua_type(lua, 1) == LUA_TSTRING) {
        const char *text = lua_tostring(lua, 1);
        lua_pushfstring(lua, "%s%s", strchr(text, ' ') ? "" : "ERR ", text + (*text == '-'));
        lua_replace(lua, 1);
    }
    return make_reply(lua, "err");
}

static int hash_text(lua_State *lua) {
    struct slice text = number_check_text(lua, 1);
    script_charge(lua, WORK_PER_WORD + text.length / HASHED_BYTES_PER_WORK);
    lua_pushstring(lua, sha_of(text).hex);
    return 1;
}

static int set_protocol(lua_State *lua) {
    lua_Integer version = luaL_checkinteger(lua, 1);
    if (version != 2 && version != 3) return luaL_error(lua, "RESP version must be 2 or 3.");
    evaluation_of(lua)->speaks_resp3 = version == 3;
    return 0;
}

static int ignore(lua_State *lua) {
    (void)lua;
    return 0;
}

/* Effects are all that is ever replicated. */
static int replicate_commands(lua_State *lua) {
    lua_pushboolean(lua, true);
    return 1;
}

static void add_log_levels(lua_State *lua) {
    static const char *const levels[] = {"LOG_DEBUG", "LOG_VERBOSE", "LOG_NOTICE", "LOG_WARNING"};
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        lua_pushinteger(lua, (lua_Integer)i);
        lua_setfield(lua, -2, levels[i]);
    }
}

void calls_push_library(lua_State *lua) {
    static const luaL_Reg members[] = {
        {"call", call},
        {"pcall", protected_call},
        {"error_reply", make_error_reply},
        {"status_reply", make_status_reply},
        {"sha1hex", hash_text},
        {"setresp", set_protocol},
        {"log", ignore},
        {"replicate_commands", replicate_commands},
        {0},
    };
    script_push_library(lua, members, add_log_levels);
}
