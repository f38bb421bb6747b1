#include "server/script/joiner.h"

#include <lauxlib.h>

#include "proto/base/common.h"
#include "server/script/library.h"

static void make_joinable(lua_State *lua, int at) {
    if (!lua_isstring(lua, at))
        luaL_error(lua, "attempt to concatenate a %s value", luaL_typename(lua, at));
    library_drop_point(lua, at);
}

enum { JOINER = lua_upvalueindex(1), METATABLE = lua_upvalueindex(2) };

/* `a << joiner` gives a value that holds a, and `that << b` gives the text. */
static int join(lua_State *lua) {
    if (lua_rawequal(lua, 2, JOINER)) {
        make_joinable(lua, 1);
        lua_newuserdatauv(lua, 0, 1);
        lua_pushvalue(lua, METATABLE);
        lua_setmetatable(lua, -2);
        lua_pushvalue(lua, 1);
        lua_setiuservalue(lua, -2, 1);
        return 1;
    }
    /* If this passes, the metamethod was the first operand's, so that is one of ours. */
    make_joinable(lua, 2);
    lua_getiuservalue(lua, 1, 1);
    lua_pushvalue(lua, 2);
    lua_concat(lua, 2);
    return 1;
}

void joiner_add_global(lua_State *lua) {
    lua_newuserdatauv(lua, 0, 1);
    lua_newtable(lua);
    lua_pushvalue(lua, -2);
    lua_pushvalue(lua, -2);
    lua_pushcclosure(lua, join, 2);
    lua_setfield(lua, -2, "__shl");
    lua_setmetatable(lua, -2);
    lua_setfield(lua, -2, JOINER_NAME);
}

/* The length of `[==[` or `]==]` at the start, or 0. */
static size_t bracket_length(struct slice text, char bracket) {
    if (!text.length || text.bytes[0] != bracket) return 0;
    size_t at = 1;
    while (at < text.length && text.bytes[at] == '=') at++;
    return at < text.length && text.bytes[at] == bracket ? at + 1 : 0;
}

/* 0 if the text starts with none. */
static size_t long_string_length(struct slice text) {
    size_t opening = bracket_length(text, '[');
    if (!opening) return 0;
    for (size_t at = opening; at < text.length; at++)
        if (bracket_length(slice_after(text, at), ']') == opening) return at + opening;
    return text.length;
}

static size_t quoted_length(struct slice text) {
    size_t at = 1;
    while (at < text.length && text.bytes[at] != text.bytes[0])
        at += text.bytes[at] == '\\' ? 2 : 1;
    return MIN(at + 1, text.length);
}

static size_t comment_length(struct slice text) {
    size_t at = 2, long_length = long_string_length(slice_after(text, at));
    if (long_length) return at + long_length;
    while (at < text.length && text.bytes[at] != '\n' && text.bytes[at] != '\r') at++;
    return at;
}

/* A string, a comment, `...` or `..` is one piece, and so is any other byte. */
static size_t piece_length(struct slice text) {
    if (text.bytes[0] == '"' || text.bytes[0] == '\'') return quoted_length(text);
    if (slice_starts_with(text, SLICE("--"))) return comment_length(text);
    if (slice_starts_with(text, SLICE("..."))) return 3;
    if (slice_starts_with(text, SLICE(".."))) return 2;
    size_t long_length = long_string_length(text);
    return long_length ? long_length : 1;
}

struct slice joiner_rewrite(lua_State *lua, struct slice source) {
    luaL_Buffer text;
    luaL_buffinit(lua, &text);
    while (source.length) {
        struct slice piece = {source.bytes, piece_length(source)};
        if (slice_equals(piece, SLICE("..")))
            luaL_addstring(&text, "<<" JOINER_NAME "<<");
        else
            luaL_addlstring(&text, piece.bytes, piece.length);
        source = slice_after(source, piece.length);
    }
    luaL_pushresult(&text);
    source.bytes = lua_tolstring(lua, -1, &source.length);
    return source;
}
