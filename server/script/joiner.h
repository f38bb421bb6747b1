/* Makes `'k' .. 10 / 2` give "k5", as in Redis, where Lua 5.4 gives "k5.0".
 *
 * Lua has no hook for joining numbers. So the source's `a .. b` becomes `a << _JOINER << b`, which
 * hands both operands to the joiner's metamethod; `<<` is next to `..` in precedence. It cannot be
 * __concat: Debian 12's Lua crashes when the stack moves during that metamethod. */
#pragma once

#include <lua.h>

#include "proto/base/slice.h"

#define JOINER_NAME "_JOINER"

/* To the table on top of the stack. */
void joiner_add_global(lua_State *lua);

/* Pushes the rewritten source, and returns it. Lines keep their numbers. */
struct slice joiner_rewrite(lua_State *lua, struct slice source);
