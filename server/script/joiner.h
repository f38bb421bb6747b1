/* Makes `'k' .. 10 / 2` give "k5", as in Redis, where Lua 5.4 gives "k5.0".
 *
 * Lua has no hook for joining numbers. So each chain in the source, `a .. b .. c`, becomes one call
 * of a function that spells them: `(_JOIN((a),(b),(c)))`. */
#pragma once

#include <lua.h>

#include "proto/base/slice.h"

#define JOINER_NAME "_JOIN"

/* The function of that name. */
int joiner_join(lua_State *lua);

/* The result may lie in a value that it pushes. Lines keep their numbers. */
struct slice joiner_rewrite(lua_State *lua, struct slice source);
