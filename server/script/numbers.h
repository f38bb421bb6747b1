/* Lua's numbers as text. As in Redis, a whole float has no point: 10 / 2 is "5", not "5.0". */
#pragma once

#include <lua.h>

#include "proto/base/slice.h"
#include "proto/base/spelling.h"

/* Replaces a number with the text that `..` and tostring give, which has at most 14 digits unless
 * it is whole. Leaves any other value. */
void number_to_text(lua_State *lua, int at);

/* An argument that must be a string, or a number, which is replaced as above. */
struct slice number_check_text(lua_State *lua, int at);

/* For a command: the text reads back exactly. It is written in `room`. */
struct slice number_spell_exactly(lua_State *lua, int at, struct spelling *room);
