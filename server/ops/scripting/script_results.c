#include "server/ops/scripting/script_results.h"

enum { MAX_DEPTH = 32, STACK_PER_LEVEL = 6 };
enum { WORK_PER_VALUE = 4, WORK_PER_TABLE = 30, WORK_PER_REAL = 300, BYTES_PER_SCRIPT_WORK = 16 };

struct writer {
    lua_State *lua;
    struct reply *reply;
    bool has_booleans;
    size_t max_size; /* of the reply: a table can hold one long string many times */
};

static void write_string(const struct writer *writer, void (*put)(struct reply *, struct slice)) {
    struct slice text;
    text.bytes = lua_tolstring(writer->lua, -1, &text.length);
    script_charge(writer->lua, text.length / BYTES_PER_SCRIPT_WORK);
    put(writer->reply, text);
}

/* Drops the fraction. What does not fit becomes the least integer, as in Redis. */
static void write_number(const struct writer *writer) {
    int is_whole;
    lua_Integer whole = lua_tointegerx(writer->lua, -1, &is_whole);
    if (!is_whole && !lua_numbertointeger(lua_tonumber(writer->lua, -1), &whole)) whole = INT64_MIN;
    reply_integer(writer->reply, whole);
}

static void write_boolean(const struct writer *writer) {
    bool truth = lua_toboolean(writer->lua, -1);
    if (truth && !writer->has_booleans)
        reply_integer(writer->reply, 1);
    else if (!writer->has_booleans)
        reply_nil(writer->reply);
    else
        reply_boolean(writer->reply, truth);
}

/* A line's end would break the protocol. */
static void write_status(const struct writer *writer) {
    const char *text = lua_tostring(writer->lua, -1);
    size_t size = strlen(text) + 1;
    script_charge(writer->lua, size / 4);
    char *line = lua_newuserdatauv(writer->lua, size, 0);
    for (size_t i = 0; i < size; i++)
        line[i] = (char)(text[i] == '\r' || text[i] == '\n' ? ' ' : text[i]);
    reply_status(writer->reply, line);
    lua_pop(writer->lua, 1);
}

/* Pushes that field of the table on top of the stack, if it has this type. */
static bool push_field(lua_State *lua, const char *name, int type) {
    lua_pushstring(lua, name);
    if (lua_rawget(lua, -2) == type) return true;
    lua_pop(lua, 1);
    return false;
}

/* NOLINTBEGIN(misc-no-recursion): write_table bounds the depth */
static void write_and_pop(const struct writer *writer, int depth);

/* A set has only the keys. */
static void write_members(const struct writer *writer, bool is_set, int depth) {
    lua_State *lua = writer->lua;
    size_t count = 0;
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1)) count++;
    script_charge_walk(lua);
    (is_set ? reply_set : reply_map)(writer->reply, count);
    for (lua_pushnil(lua); lua_next(lua, -2);) {
        lua_pushvalue(lua, -2);
        write_and_pop(writer, depth);
        if (is_set)
            lua_pop(lua, 1);
        else
            write_and_pop(writer, depth);
    }
}

/* It ends at the first nil. */
static void write_array(const struct writer *writer, int depth) {
    lua_Integer count = 0;
    for (; lua_rawgeti(writer->lua, -1, count + 1) != LUA_TNIL; lua_pop(writer->lua, 1)) count++;
    lua_pop(writer->lua, 1);
    reply_array(writer->reply, (size_t)count);
    for (lua_Integer i = 1; i <= count; i++) {
        lua_rawgeti(writer->lua, -1, i);
        write_and_pop(writer, depth);
    }
}

static void write_table(const struct writer *writer, int depth) {
    lua_State *lua = writer->lua;
    if (depth > MAX_DEPTH) luaL_error(lua, "the result is nested more than %d deep", MAX_DEPTH);
    luaL_checkstack(lua, STACK_PER_LEVEL, NULL);
    script_charge(lua, WORK_PER_TABLE);
    if (push_field(lua, "err", LUA_TSTRING)) {
        reply_error(writer->reply, "%.1000s", lua_tostring(lua, -1));
    } else if (push_field(lua, "ok", LUA_TSTRING)) {
        write_status(writer);
    } else if (push_field(lua, "double", LUA_TNUMBER)) {
        script_charge(lua, WORK_PER_REAL);
        reply_double(writer->reply, lua_tonumber(lua, -1));
    } else if (push_field(lua, "big_number", LUA_TSTRING)) {
        write_string(writer, reply_bytes);
    } else if (push_field(lua, "verbatim_string", LUA_TTABLE)) {
        if (!push_field(lua, "string", LUA_TSTRING)) lua_pushliteral(lua, "");
        write_string(writer, reply_text);
        lua_pop(lua, 1);
    } else if (push_field(lua, "map", LUA_TTABLE)) {
        write_members(writer, false, depth);
    } else if (push_field(lua, "set", LUA_TTABLE)) {
        write_members(writer, true, depth);
    } else {
        write_array(writer, depth);
        return;
    }
    lua_pop(lua, 1);
}

static void write_and_pop(const struct writer *writer, int depth) {
    script_charge(writer->lua, WORK_PER_VALUE);
    switch (lua_type(writer->lua, -1)) {
    case LUA_TSTRING:
        write_string(writer, reply_bytes);
        break;
    case LUA_TNUMBER:
        write_number(writer);
        break;
    case LUA_TBOOLEAN:
        write_boolean(writer);
        break;
    case LUA_TTABLE:
        write_table(writer, depth + 1);
        break;
    default:
        reply_nil(writer->reply);
    }
    if (columns_size(&writer->reply->columns) > writer->max_size)
        luaL_error(writer->lua, "the result is over the limit of %d MiB",
                   (int)(SCRIPT_MEMORY_BYTES / MIB));
    lua_pop(writer->lua, 1);
}
/* NOLINTEND(misc-no-recursion) */

void results_write(lua_State *lua, const struct evaluation *evaluation) {
    struct reply *reply = evaluation->run->reply;
    size_t max_size = columns_size(&reply->columns) + SCRIPT_MEMORY_BYTES;
    write_and_pop(&(struct writer){lua, reply, evaluation->speaks_resp3, max_size}, 0);
}
