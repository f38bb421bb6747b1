#include "server/script/numbers.h"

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
    if (digits.length) {
        lua_pushlstring(lua, digits.bytes, digits.length);
        lua_replace(lua, at < 0 ? at - 1 : at);
    } else {
        lua_tolstring(lua, at, NULL);
    }
}

struct slice number_spell_exactly(lua_State *lua, int at, struct spelling *room) {
    struct slice digits = spell_whole(lua, at, room);
    if (digits.length) return digits;
    *room = spell_real(lua_tonumber(lua, at));
    return slice_of(room->text);
}
