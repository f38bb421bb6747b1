/* Tells from a script's text that it cannot change a global or a library. It then needs no
 * read-only views of them, which make a call such as math.floor(x) take half as long again.
 *
 * Strings and comments are judged like code, so it may doubt a harmless script, but never trusts
 * another. */
#pragma once

#include <lua.h>

#include "proto/base/slice.h"

/* The globals are on top of the stack. Their libraries must hold no tables. */
bool is_harmless(lua_State *lua, struct slice source);
