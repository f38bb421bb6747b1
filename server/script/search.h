/* string.find, match, gmatch and gsub, over the metered matcher of pattern.h. */
#pragma once

#include <lua.h>

int search_find(lua_State *lua);
int search_match(lua_State *lua);
int search_gmatch(lua_State *lua);
int search_gsub(lua_State *lua);
