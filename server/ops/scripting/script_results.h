/* What a script returns, as a result, by Redis's conversions. */
#pragma once

#include "server/ops/scripting/script_calls.h"

/* Writes the value on top of the stack, and pops it. It may raise an error when it has written a
 * part. */
void results_write(lua_State *lua, const struct evaluation *evaluation);
