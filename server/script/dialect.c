#include "server/script/dialect.h"

#include <ctype.h>
#include <math.h>

#include "server/script/joiner.h"
#include "server/script/library.h"
#include "server/script/meter.h"
#include "server/script/numbers.h"
#include "server/script/script.h"

static int encode_json(lua_State *lua) {
    luaL_checkany(lua, 1);
    struct slice text = script_to_json(lua, 1);
    lua_pushlstring(lua, text.bytes, text.length);
    return 1;
}

static int decode_json(lua_State *lua) {
    const char *fault = script_push_json(lua, number_check_text(lua, 1));
    return fault ? luaL_error(lua, "cjson.decode: %s", fault) : 1;
}

static int to_string(lua_State *lua) {
    luaL_checkany(lua, 1);
    number_to_text(lua, 1);
    luaL_tolstring(lua, 1, NULL);
    return 1;
}

/* Also of a string that spells a number. */
static void drop_fraction(lua_State *lua, int at) {
    if (lua_isinteger(lua, at)) return;
    script_charge(lua, lua_rawlen(lua, at));
    int is_whole;
    lua_Integer whole = lua_tointegerx(lua, at, &is_whole);
    if (!is_whole && !(lua_isnumber(lua, at) && lua_numbertointeger(lua_tonumber(lua, at), &whole)))
        return;
    lua_pushinteger(lua, whole);
    lua_replace(lua, at);
}

static int truncating_sub(lua_State *lua) {
    number_to_text(lua, 1);
    drop_fraction(lua, 2);
    drop_fraction(lua, 3);
    return lua_tocfunction(lua, lua_upvalueindex(1))(lua);
}

/* Fits the arguments to their conversions. True if those are all a bare %s or %d, each with a
 * string or an integer. */
static bool fit_arguments(lua_State *lua, struct slice format) {
    bool is_plain = true;
    int at = 1, top = lua_gettop(lua);
    for (size_t i = 0; i < format.length; i++) {
        if (format.bytes[i] != '%' || format.bytes[++i] == '%') continue;
        if (++at > top) return false;
        for (; i < format.length && !isalpha((unsigned char)format.bytes[i]); i++) is_plain = false;
        char conversion = format.bytes[i];
        if (conversion == 's') {
            if (!lua_isinteger(lua, at)) number_to_text(lua, at);
            is_plain = is_plain && lua_isstring(lua, at);
        } else {
            if (conversion && strchr("dixXoc", conversion)) drop_fraction(lua, at);
            is_plain = is_plain && conversion == 'd' && lua_isinteger(lua, at);
        }
    }
    return is_plain;
}

/* In a fraction of printf's time. */
static int format_plainly(lua_State *lua, struct slice format) {
    luaL_Buffer out;
    luaL_buffinit(lua, &out);
    int at = 1;
    for (size_t i = 0; i < format.length; i++) {
        struct slice piece = {format.bytes + i, 1};
        struct spelling room;
        if (format.bytes[i] == '%' && format.bytes[++i] != '%') {
            if (lua_isinteger(lua, ++at))
                piece = number_spell_exactly(lua, at, &room);
            else
                piece.bytes = lua_tolstring(lua, at, &piece.length);
        }
        luaL_addlstring(&out, piece.bytes, piece.length);
    }
    luaL_pushresult(&out);
    return 1;
}

static int truncating_format(lua_State *lua) {
    struct slice format = number_check_text(lua, 1);
    script_charge(lua, format.length);
    return fit_arguments(lua, format) ? format_plainly(lua, format) : library_format(lua);
}

static int count_items(lua_State *lua) {
    luaL_checktype(lua, 1, LUA_TTABLE);
    lua_pushinteger(lua, (lua_Integer)lua_rawlen(lua, 1));
    return 1;
}

static int power(lua_State *lua) {
    lua_pushnumber(lua, pow(luaL_checknumber(lua, 1), luaL_checknumber(lua, 2)));
    return 1;
}

static int logarithm_of_ten(lua_State *lua) {
    lua_pushnumber(lua, log10(luaL_checknumber(lua, 1)));
    return 1;
}

/* A seed would reach the next script. */
static int ignore_seed(lua_State *lua) {
    (void)lua;
    return 0;
}

static uint32_t bits_at(lua_State *lua, int at) {
    if (!meter_is_quick_call(meter_of(lua), at)) script_charge(lua, 1 + lua_rawlen(lua, at));
    return (uint32_t)luaL_checkinteger(lua, at);
}

static int return_bits(lua_State *lua, uint32_t bits) {
    lua_pushinteger(lua, (int32_t)bits);
    return 1;
}

static int fold_bits(lua_State *lua, int operation) {
    uint32_t bits = bits_at(lua, 1);
    for (int at = lua_gettop(lua); at > 1; at--) {
        uint32_t next = bits_at(lua, at);
        bits = operation == LUA_OPBAND  ? bits & next
               : operation == LUA_OPBOR ? bits | next
                                        : bits ^ next;
    }
    return return_bits(lua, bits);
}

static int bit_and(lua_State *lua) {
    return fold_bits(lua, LUA_OPBAND);
}

static int bit_or(lua_State *lua) {
    return fold_bits(lua, LUA_OPBOR);
}

static int bit_xor(lua_State *lua) {
    return fold_bits(lua, LUA_OPBXOR);
}

static int bit_not(lua_State *lua) {
    return return_bits(lua, ~bits_at(lua, 1));
}

static int shift_left(lua_State *lua) {
    return return_bits(lua, bits_at(lua, 1) << bits_at(lua, 2) % 32);
}

static int shift_right(lua_State *lua) {
    return return_bits(lua, bits_at(lua, 1) >> bits_at(lua, 2) % 32);
}

/* Leaves the library, which it makes if need be, on top of the globals. */
static void extend(lua_State *lua, const char *library, const luaL_Reg *members) {
    luaL_getsubtable(lua, -1, library);
    luaL_setfuncs(lua, members, 0);
}

/* Replaces a member of the table on top of the stack. Lua's own function, which that member is or
 * wraps, becomes the wrapper's upvalue. */
static void wrap(lua_State *lua, const char *name, lua_CFunction wrapper) {
    lua_getfield(lua, -1, name);
    if (lua_getupvalue(lua, -1, 1)) lua_remove(lua, -2);
    lua_pushcclosure(lua, wrapper, 1);
    lua_setfield(lua, -2, name);
}

void dialect_add_globals(lua_State *lua) {
    lua_getfield(lua, -1, "string");
    wrap(lua, "sub", truncating_sub);
    wrap(lua, "format", truncating_format);
    lua_pop(lua, 1);

    lua_pushcfunction(lua, to_string);
    lua_setfield(lua, -2, "tostring");
    lua_pushcfunction(lua, joiner_join);
    lua_setfield(lua, -2, JOINER_NAME);

    extend(lua, "table", (luaL_Reg[]){{"getn", count_items}, {0}});
    lua_getfield(lua, -1, "unpack");
    lua_setfield(lua, -3, "unpack");
    lua_pop(lua, 1);

    extend(lua, "math",
           (luaL_Reg[]){
               {"pow", power}, {"log10", logarithm_of_ten}, {"randomseed", ignore_seed}, {0}});
    lua_getfield(lua, -1, "fmod");
    lua_setfield(lua, -2, "mod");
    lua_pop(lua, 1);

    extend(lua, "cjson", (luaL_Reg[]){{"encode", encode_json}, {"decode", decode_json}, {0}});
    lua_pushlightuserdata(lua, NULL);
    lua_setfield(lua, -2, "null");
    lua_pop(lua, 1);

    static const luaL_Reg bit[] = {
        {"band", bit_and},      {"bor", bit_or},         {"bxor", bit_xor}, {"bnot", bit_not},
        {"lshift", shift_left}, {"rshift", shift_right}, {"tobit", bit_or}, {0}};
    extend(lua, "bit", bit);
    lua_pop(lua, 1);
}
