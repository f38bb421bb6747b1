#include "server/script/sorting.h"

#include <math.h>
#include <stdlib.h>

#include "server/script/meter.h"

enum { LIST = 1, ORDER }; /* arguments */
enum { WORK_PER_COMPARISON = 4, MAX_PLAIN_ITEMS = 65536, MAX_PLAIN_STRING_BYTES = 128 };

struct item {
    union {
        double number;
        const char *text;
    };
    lua_Integer index; /* before the sort */
};

static int by_number(const void *left, const void *right) {
    const struct item *a = left, *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

static int by_text(const void *left, const void *right) {
    const struct item *a = left, *b = right;
    return strcoll(a->text, b->text);
}

/* From the top of the stack. False if C would compare it slowly, or otherwise than Lua does. */
static bool read_item(lua_State *lua, int type, struct item *item) {
    if (type == LUA_TNUMBER) {
        item->number = lua_tonumber(lua, -1);
        return fabs(item->number) < 0x1p53;
    }
    size_t length;
    item->text = lua_tolstring(lua, -1, &length);
    return type == LUA_TSTRING && strnlen(item->text, MAX_PLAIN_STRING_BYTES) == length;
}

/* Sorts a list of numbers, or of short strings, in one step. False for any other. */
static bool sort_plain_list(lua_State *lua) {
    size_t count = lua_istable(lua, LIST) ? lua_rawlen(lua, LIST) : 0;
    if (count < 2 || count > MAX_PLAIN_ITEMS) return false;
    struct item *items = lua_newuserdatauv(lua, count * sizeof *items, 0);
    int type = lua_rawgeti(lua, LIST, 1);
    lua_createtable(lua, (int)count, 0); /* the list as it was */
    for (size_t i = 0; i < count; i++) {
        items[i].index = (lua_Integer)i + 1;
        if (lua_rawgeti(lua, LIST, items[i].index) != type || !read_item(lua, type, &items[i]))
            return false;
        lua_rawseti(lua, -2, items[i].index);
    }
    meter_charge(meter_of(lua), count * (uint64_t)log2((double)count) * WORK_PER_COMPARISON);
    qsort(items, count, sizeof *items, type == LUA_TNUMBER ? by_number : by_text);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(lua, -1, items[i].index);
        lua_rawseti(lua, LIST, (lua_Integer)i + 1);
    }
    return true;
}

/* Its upvalue is the script's own order, or nil. */
static int metered_order(lua_State *lua) {
    struct meter *meter = meter_of(lua);
    meter_charge(meter, WORK_PER_COMPARISON + meter_price(meter));
    if (lua_isnil(lua, lua_upvalueindex(1))) {
        lua_pushboolean(lua, lua_compare(lua, 1, 2, LUA_OPLT));
    } else {
        lua_pushvalue(lua, lua_upvalueindex(1));
        lua_insert(lua, 1);
        lua_call(lua, 2, 1);
    }
    return 1;
}

int sorting_sort(lua_State *lua) {
    bool has_deadline = meter_of(lua)->clock_us;
    lua_settop(lua, ORDER);
    if (has_deadline && lua_isnil(lua, ORDER) && sort_plain_list(lua)) return 0;
    lua_settop(lua, ORDER);
    /* The deadline stops an order that is written in Lua. */
    bool is_in_lua = lua_isfunction(lua, ORDER) && !lua_iscfunction(lua, ORDER);
    if (!has_deadline || !is_in_lua) lua_pushcclosure(lua, metered_order, 1);
    return lua_tocfunction(lua, lua_upvalueindex(1))(lua);
}
