#include "server/script/numbers.h"

#include <lauxlib.h>

#include "proto/base/decimal.h"
#include "server/script/meter.h"

enum { WORK_PER_REAL = 300 };

/* Empty if the number is not whole. */
static struct slice spell_whole(lua_State *lua, int at, struct spelling *room) {
    int is_whole;
    lua_Integer whole = lua_tointegerx(lua, at, &is_whole);
    if (is_whole) return decimal_spell(room->text, whole);
    meter_charge(meter_of(lua), WORK_PER_REAL);
    return SLICE("");
}

void number_to_text(lua_State *lua, int at) {
    if (lua_type(lua, at) != LUA_TNUMBER) return;
    struct spelling room;
    struct slice digits = spell_whole(lua, at, &room);
    if (!digits.length) {
        /* Lua itself would add ".0" to one that rounds to a whole number. */
        snprintf(room.text, sizeof room.text, LUA_NUMBER_FMT, lua_tonumber(lua, at));
        digits = slice_of(room.text);
    }
    lua_pushlstring(lua, digits.bytes, digits.length);
    lua_replace(lua, at < 0 ? at - 1 : at);
}

struct slice number_check_text(lua_State *lua, int at) {
    number_to_text(lua, at);
    struct slice text;
    text.bytes = luaL_checklstring(lua, at, &text.length);
    return text;
}

struct slice number_spell_exactly(lua_State *lua, int at, struct spelling *room) {
    struct slice digits = spell_whole(lua, at, room);
    if (digits.length) return digits;
    *room = spell_real(lua_tonumber(lua, at));
    return slice_of(room->text);
}
