/* The globals that scripts see: the harmless parts of Lua's base, string, table and math libraries,
 * read-only, and with every loop charged to the meter.
 *
 * Scripts cannot get or set a metatable. That rules out finalizers, which no hook can stop, weak
 * tables, false lengths, and any way behind a read-only table. */
#pragma once

#include <lua.h>

#include "proto/base/slice.h"

/* `add_globals` may be NULL, or change the globals and their libraries before they are frozen. It
 * finds them on top of the stack. */
void library_open(lua_State *lua, void (*add_globals)(lua_State *lua));

/* Replaces the table on top of the stack with a read-only view of it. */
void library_freeze(lua_State *lua);

/* For the chunk on top of the stack, which was loaded from that source. See harmless.h. */
void library_skip_views_if_harmless(lua_State *lua, struct slice source);

/* string.format, for a closure whose upvalue is Lua's own. */
int library_format(lua_State *lua);
