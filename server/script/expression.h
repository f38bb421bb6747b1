/* Compiles a user's Lua expression, inside a sandbox's job. */
#pragma once

#include <lua.h>

#include "proto/base/slice.h"

/* Pushes a function of `parameters`, such as "key, value", that returns the expression. Raises
 * "line 1, column 15: ..." unless the text is exactly one expression. */
void expression_compile(lua_State *lua, struct slice text, const char *parameters);

/* A run-time error's message, without the place that Lua puts before it. */
const char *expression_error_cause(const char *message);
