/* What scripts written for Redis expect beyond library.h: `cjson`, `bit`, and those parts of
 * Lua 5.1 that 5.4 has dropped or changed. */
#pragma once

#include <lua.h>

/* For sandbox_new. The functions work only inside script_run. */
void dialect_add_globals(lua_State *lua);
