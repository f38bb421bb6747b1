#include "server/script/library.h"

#include <lauxlib.h>
#include <lualib.h>
#include <math.h>

#include "server/script/harmless.h"
#include "server/script/meter.h"
#include "server/script/numbers.h"
#include "server/script/search.h"
#include "server/script/sorting.h"

enum {
    WORK_PER_CAUGHT_ERROR = 200,
    WORK_PER_FORMATTED = 200,
    WORK_PER_HUGE_FORMATTED = 1000, /* '%.99f' of 1e308 */
    WORK_PER_JOINED = 8,
    WORK_PER_JOINED_NUMBER = 20,
    WORK_PER_MOVED = 2,
    FORMATTED_BYTES_PER_WORK = 8,
};

/* Its address is the registry's key for the globals with no read-only views. */
static const char bare_globals;

/* Each function below that calls this one wraps Lua's function of the same name. */
static int call_original(lua_State *lua) {
    return lua_tocfunction(lua, lua_upvalueindex(1))(lua);
}

static int call_on_text(lua_State *lua) {
    number_to_text(lua, 1);
    return call_original(lua);
}

static int charge_and_call(lua_State *lua, uint64_t count, uint64_t work_each) {
    meter_charge(meter_of(lua), MIN(count, UINT32_MAX) * work_each);
    return call_original(lua);
}

static bool is_quick_call(lua_State *lua) {
    return meter_is_quick_call(meter_of(lua), lua_gettop(lua));
}

static uint64_t count_between(lua_Integer first, lua_Integer last) {
    return first <= last ? MIN((uint64_t)last - (uint64_t)first, UINT32_MAX) + 1 : 0;
}

static lua_Integer length_of_first(lua_State *lua) {
    return (lua_Integer)lua_rawlen(lua, 1);
}

/* Of the items of a table, from the argument `at` to the next, both optional. */
static uint64_t count_in_range(lua_State *lua, int at) {
    return count_between(luaL_optinteger(lua, at, 1),
                         luaL_optinteger(lua, at + 1, length_of_first(lua)));
}

static uint64_t bytes_in_arguments(lua_State *lua) {
    uint64_t bytes = 0;
    for (int at = lua_gettop(lua); at > 0; at--)
        if (lua_type(lua, at) == LUA_TSTRING) bytes += lua_rawlen(lua, at);
    return bytes;
}

static int metered_variadic(lua_State *lua) {
    if (is_quick_call(lua)) return call_original(lua);
    return charge_and_call(lua, (uint64_t)lua_gettop(lua) + bytes_in_arguments(lua), 1);
}

int library_format(lua_State *lua) {
    if (is_quick_call(lua)) return call_original(lua);
    meter_charge(meter_of(lua), bytes_in_arguments(lua) / FORMATTED_BYTES_PER_WORK);
    uint64_t huge_count = 0;
    for (int at = lua_gettop(lua); at > 1; at--) {
        double size = fabs(lua_tonumber(lua, at));
        huge_count += size > 1e30 || (size > 0 && size < 1e-30);
    }
    meter_charge(meter_of(lua), huge_count * WORK_PER_HUGE_FORMATTED);
    return charge_and_call(lua, (uint64_t)lua_gettop(lua), WORK_PER_FORMATTED);
}

static int metered_fmod(lua_State *lua) {
    return charge_and_call(lua, 1, METER_WORK_PER_REMAINDER);
}

static int metered_rep(lua_State *lua) {
    number_to_text(lua, 1);
    return charge_and_call(lua, count_between(1, luaL_checkinteger(lua, 2)) / 2, 1);
}

static int metered_byte(lua_State *lua) {
    int results = call_on_text(lua);
    meter_charge(meter_of(lua), 1 + (uint64_t)results);
    return results;
}

/* Not Lua's own, as what an item costs depends on its type. */
static int metered_concat(lua_State *lua) {
    luaL_checktype(lua, 1, LUA_TTABLE);
    struct slice separator = lua_isnoneornil(lua, 2) ? SLICE("") : number_check_text(lua, 2);
    lua_Integer first = luaL_optinteger(lua, 3, 1);
    uint64_t count = count_in_range(lua, 3);
    luaL_Buffer joined;
    luaL_buffinit(lua, &joined);
    for (uint64_t i = 0; i < count; i++) {
        if (i) luaL_addlstring(&joined, separator.bytes, separator.length);
        lua_Integer index = first + (lua_Integer)i;
        bool is_text = lua_geti(lua, 1, index) == LUA_TSTRING;
        if (!is_text && !lua_isstring(lua, -1))
            luaL_error(lua, "invalid value (%s) at index %I in table for 'concat'",
                       luaL_typename(lua, -1), index);
        meter_charge(meter_of(lua), is_text ? WORK_PER_JOINED : WORK_PER_JOINED_NUMBER);
        if (!is_text) number_to_text(lua, -1);
        luaL_addvalue(&joined);
    }
    luaL_pushresult(&joined);
    return 1;
}

static int metered_unpack(lua_State *lua) {
    return charge_and_call(lua, count_in_range(lua, 2), 1);
}

/* Keys that collide can make one move walk a whole table, but not each of many in a row. */
static uint64_t work_per_moved(lua_State *lua) {
    struct meter *meter = meter_of(lua);
    return WORK_PER_MOVED * (meter->clock_us ? 1 : meter_price(meter));
}

static int metered_move(lua_State *lua) {
    return charge_and_call(lua, count_in_range(lua, 2), work_per_moved(lua));
}

/* A table of 60 items can have a length of 2^60. */
static int shift_and_call(lua_State *lua, bool has_position) {
    uint64_t moved =
        has_position ? count_between(luaL_checkinteger(lua, 2), length_of_first(lua)) : 0;
    return charge_and_call(lua, moved, work_per_moved(lua));
}

static int metered_insert(lua_State *lua) {
    return shift_and_call(lua, lua_gettop(lua) > 2);
}

static int metered_remove(lua_State *lua) {
    return shift_and_call(lua, !lua_isnoneornil(lua, 2));
}

/* Calls the function at `at` with all that is above it, and puts the status before the results.
 * The end of the budget cannot be caught, as the charge raises it again. */
static bool call_and_catch(lua_State *lua, int at) {
    luaL_checkany(lua, at);
    lua_pushboolean(lua, true);
    lua_insert(lua, at);
    bool succeeded = lua_pcall(lua, lua_gettop(lua) - at - 1, LUA_MULTRET, 0) == LUA_OK;
    struct meter *meter = meter_of(lua);
    meter_charge(meter, meter_price(meter) + (succeeded ? 0 : WORK_PER_CAUGHT_ERROR));
    if (!succeeded) {
        lua_pushboolean(lua, false);
        lua_replace(lua, at);
    }
    return succeeded;
}

static int metered_pcall(lua_State *lua) {
    call_and_catch(lua, 1);
    return lua_gettop(lua);
}

/* The handler runs after the unwinding. Lua would run it inside the hook, where nothing counts. */
static int metered_xpcall(lua_State *lua) {
    luaL_checktype(lua, 2, LUA_TFUNCTION);
    lua_pushvalue(lua, 2);
    lua_insert(lua, 1);
    lua_remove(lua, 3);
    if (!call_and_catch(lua, 2)) {
        lua_pushvalue(lua, 1);
        lua_insert(lua, -2);
        lua_call(lua, 1, 1);
    }
    return lua_gettop(lua) - 1;
}

static int refuse_change(lua_State *lua) {
    return luaL_error(lua, "cannot set '%s': globals, libraries and parameters are read-only",
                      luaL_tolstring(lua, 2, NULL));
}

static int refuse_unknown_global(lua_State *lua) {
    return luaL_error(lua, "there is no variable '%s'", luaL_tolstring(lua, 2, NULL));
}

static int next_in_view(lua_State *lua) {
    lua_settop(lua, 2);
    return lua_next(lua, lua_upvalueindex(1)) ? 2 : 0;
}

static int pairs_of_view(lua_State *lua) {
    luaL_getmetafield(lua, 1, "__index");
    lua_pushcclosure(lua, next_in_view, 1);
    return 1;
}

void library_freeze(lua_State *lua) {
    static const luaL_Reg methods[] = {
        {"__newindex", refuse_change}, {"__pairs", pairs_of_view}, {0}};
    lua_newtable(lua);
    luaL_newlib(lua, methods);
    lua_rotate(lua, -3, -1);
    lua_setfield(lua, -2, "__index");
    lua_setmetatable(lua, -2);
}

/* Pushes a table with the listed members of a library of Lua's. One that is listed with a function
 * is replaced by it, and becomes its upvalue. */
static void push_selection(lua_State *lua, lua_CFunction open, const luaL_Reg *members) {
    lua_pushcfunction(lua, open);
    lua_call(lua, 0, 1);
    lua_newtable(lua);
    for (; members->name; members++) {
        lua_getfield(lua, -2, members->name);
        if (members->func) lua_pushcclosure(lua, members->func, 1);
        lua_setfield(lua, -2, members->name);
    }
    lua_remove(lua, -2);
}

/* Those that stay as they are take no longer than the price of an instruction, and of the memory
 * that they allocate. */
/* clang-format off */
static const luaL_Reg base_members[] = {
    {"assert", NULL}, {"error", NULL}, {"ipairs", NULL}, {"next", NULL}, {"pairs", NULL},
    {"select", NULL}, {"tonumber", NULL}, {"tostring", NULL}, {"type", NULL},
    {"pcall", metered_pcall}, {"xpcall", metered_xpcall}, {0},
};
static const luaL_Reg string_members[] = {
    {"len", call_on_text}, {"lower", call_on_text}, {"reverse", call_on_text},
    {"sub", call_on_text}, {"upper", call_on_text},
    {"byte", metered_byte}, {"char", metered_variadic}, {"format", library_format},
    {"rep", metered_rep}, {"find", search_find}, {"gmatch", search_gmatch}, {"gsub", search_gsub},
    {"match", search_match}, {0},
};
static const luaL_Reg table_members[] = {
    {"pack", NULL}, {"concat", metered_concat}, {"insert", metered_insert}, {"move", metered_move},
    {"remove", metered_remove}, {"sort", sorting_sort}, {"unpack", metered_unpack}, {0},
};
static const luaL_Reg math_members[] = {
    {"abs", NULL}, {"acos", NULL}, {"asin", NULL}, {"atan", NULL}, {"ceil", NULL}, {"cos", NULL},
    {"deg", NULL}, {"exp", NULL}, {"floor", NULL}, {"huge", NULL}, {"log", NULL},
    {"maxinteger", NULL}, {"mininteger", NULL}, {"modf", NULL}, {"pi", NULL}, {"rad", NULL},
    {"random", NULL}, {"sin", NULL}, {"sqrt", NULL}, {"tan", NULL}, {"tointeger", NULL},
    {"type", NULL}, {"ult", NULL}, {"fmod", metered_fmod}, {"max", metered_variadic},
    {"min", metered_variadic}, {0},
};
/* clang-format on */

static void add_library(lua_State *lua, const char *name, lua_CFunction open,
                        const luaL_Reg *members) {
    push_selection(lua, open, members);
    lua_setfield(lua, -2, name);
}

/* Pushes a copy of the globals on top of the stack, with read-only views for their libraries. */
static void push_frozen_libraries(lua_State *lua) {
    lua_newtable(lua);
    for (lua_pushnil(lua); lua_next(lua, -3);) {
        if (lua_istable(lua, -1)) library_freeze(lua);
        lua_pushvalue(lua, -2);
        lua_insert(lua, -2);
        lua_rawset(lua, -4);
    }
}

/* Or else `text:find()` would still reach Lua's own function. */
static void redirect_string_methods(lua_State *lua) {
    lua_pushliteral(lua, "");
    lua_getmetatable(lua, -1);
    lua_getfield(lua, -3, "string");
    lua_setfield(lua, -2, "__index");
    lua_pop(lua, 2);
}

static void refuse_unknown_globals(lua_State *lua) {
    static const luaL_Reg methods[] = {
        {"__index", refuse_unknown_global}, {"__newindex", refuse_change}, {0}};
    luaL_newlib(lua, methods);
    lua_setmetatable(lua, -2);
}

void library_open(lua_State *lua, void (*add_globals)(lua_State *lua)) {
    push_selection(lua, luaopen_base, base_members);
    add_library(lua, "string", luaopen_string, string_members);
    add_library(lua, "table", luaopen_table, table_members);
    add_library(lua, "math", luaopen_math, math_members);
    if (add_globals) add_globals(lua);
    redirect_string_methods(lua);
    refuse_unknown_globals(lua);

    push_frozen_libraries(lua);
    refuse_unknown_globals(lua);
    library_freeze(lua);
    lua_rawseti(lua, LUA_REGISTRYINDEX, LUA_RIDX_GLOBALS);
    lua_rawsetp(lua, LUA_REGISTRYINDEX, &bare_globals);
}

void library_skip_views_if_harmless(lua_State *lua, struct slice source) {
    lua_rawgetp(lua, LUA_REGISTRYINDEX, &bare_globals);
    if (is_harmless(lua, source))
        lua_setupvalue(lua, -2, 1);
    else
        lua_pop(lua, 1);
}
