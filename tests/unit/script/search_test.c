#include "server/script/search.h"

#include <lauxlib.h>
#include <lualib.h>

#include "server/script/meter.h"
#include "tests/unit/test.h"

/* Given our four functions, returns how many calls found something and how many raised an error. */
static const char comparison[] =
    "local ours = {} ours.find, ours.match, ours.gmatch, ours.gsub = ...\n"
    "math.randomseed(1)\n"
    "local function pick(list) return list[math.random(#list)] end\n"
    "local function join(list, most)\n"
    "  local text = ''\n"
    "  for _ = 1, math.random(0, most) do text = text .. pick(list) end\n"
    "  return text\n"
    "end\n"
    "local bytes = {'a', 'a', 'b', 'B', '1', ' ', '(', ')', ']', '-', '^', '%', '\\0', '\\200'}\n"
    "local items = {'a', 'a', 'b', '.', '.', '*', '+', '-', '?', '(', ')', '()', '(.)', '(a*)',\n"
    "  '^', '$', '%', '[', ']', '[^', '[ab]', '[a-c]', '[%d-]', '[]]', '%a', '%D', '%s', '%w',\n"
    "  '%p', '%l', '%U', '%x', '%c', '%g', '%z', '%1', '%2', '%0', '%b()', '%baa', '%b', '%f',\n"
    "  '%f[%w]', '%f[^a]', '\\0', '\\200'}\n"
    "local replacements = {'x', '', '%0%0', '<%1>', '%2', '%%', '%', '%x', 7, true,\n"
    "  {a = 'A', b = false, B = {}, [1] = 1.5}, function(a, b) return b or a == 'a' and 1 end}\n"
    "local function all(iterate, ...)\n"
    "  local found = {}\n"
    "  for a, b in iterate(...) do table.move({a, b or false}, 1, 2, #found + 1, found) end\n"
    "  return table.unpack(found)\n"
    "end\n"
    "local function show(ok, ...)\n"
    "  return ok and ('%q,'):rep(select('#', ...)):format(...) or 'error'\n"
    "end\n"
    "local function call(library, name, ...)\n"
    "  if name == 'gmatch' then return show(pcall(all, library.gmatch, ...)) end\n"
    "  return show(pcall(library[name], ...))\n"
    "end\n"
    "local found, errors = 0, 0\n"
    "for _ = 1, 60000 do\n"
    "  local name = pick{'find', 'match', 'gmatch', 'gsub'}\n"
    "  local subject, pattern = join(bytes, 10), join(items, 5)\n"
    "  local third = math.random(3) == 1 and math.random(-12, 12) or nil\n"
    "  local fourth = math.random(5) == 1 and math.random(-1, 3) or nil\n"
    "  if name == 'gsub' then third = pick(replacements) end\n"
    "  local expected = call(string, name, subject, pattern, third, fourth)\n"
    "  local got = call(ours, name, subject, pattern, third, fourth)\n"
    "  if got ~= expected then\n"
    "    error(('%s(%q, %q, %s, %s): %s, not %s'):format(\n"
    "      name, subject, pattern, third, fourth, got, expected))\n"
    "  end\n"
    "  if got == 'error' then errors = errors + 1\n"
    "  elseif name == 'match' and got ~= 'nil,' then found = found + 1 end\n"
    "end\n"
    "return found, errors\n";

START_TEST(random_patterns_give_what_luas_own_functions_give) {
    struct meter meter;
    meter_open(&meter);
    lua_State *lua = meter.lua;
    luaL_openlibs(lua);
    ck_assert_msg(luaL_loadstring(lua, comparison) == LUA_OK, "%s", lua_tostring(lua, -1));
    lua_pushcfunction(lua, search_find);
    lua_pushcfunction(lua, search_match);
    lua_pushcfunction(lua, search_gmatch);
    lua_pushcfunction(lua, search_gsub);
    ck_assert_msg(lua_pcall(lua, 4, 2, 0) == LUA_OK, "%s", lua_tostring(lua, -1));
    ck_assert_int_gt(lua_tointeger(lua, -2), 2000);
    ck_assert_int_gt(lua_tointeger(lua, -1), 2000);
    lua_close(lua);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, random_patterns_give_what_luas_own_functions_give);
}
