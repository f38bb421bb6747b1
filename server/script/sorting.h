/* table.sort, with its comparisons charged to the meter. */
#pragma once

#include <lua.h>

/* Its upvalue is Lua's own function. */
int sorting_sort(lua_State *lua);
