/* Scripts that would hold a naive sandbox for ever, or for very long. */
#pragma once

#define FOREVER(statements) " while true do " statements " end"
#define SPIN "function() while true do end end"
#define SPARSE(bits) "local t = {} for i = " bits ", 0, -1 do t[1 << i] = 1 end "

static const char *const endless[] = {
    FOREVER(""),
    "::again:: goto again",
    "local function f() return f() end f()",
    "local function f() return 1 + f() end f()",
    FOREVER("pcall(" SPIN ")"),
    FOREVER("xpcall(" SPIN ", " SPIN ")"),
    FOREVER("xpcall(error, " SPIN ")"),
    FOREVER("pcall(error)"),
    "return pcall(" SPIN ")",
    "local function f() pcall(f) pcall(f) end f()",
    "local function f() xpcall(f, f) end f()",
    "local function f() pcall(string.gsub, 'aa', '.', f) end f()",

    "return ('a'):rep(40):find(('a*'):rep(12) .. 'b')",
    "return string.match(('a'):rep(40), ('a-'):rep(12) .. 'b')",
    "return ('a'):rep(40):gmatch(('a?'):rep(40) .. ('a'):rep(40) .. 'b')()",
    "return ('a'):rep(40):gsub(('(a*)'):rep(12) .. 'b', '')",
    "return ('('):rep(50000):find('%b()')",
    "return ('a'):rep(30000):find('(a*)%1b')",
    "return ('a'):rep(30000):find('[' .. ('b'):rep(30000) .. ']')",
    "return ('a'):rep(30000):gsub('', ('%0'):rep(15000))",
    "local s = ('a'):rep(100):rep(2000) local t = s:sub(100000) .. 'b'" FOREVER(
        "s:find(t, 1, true)"),
    "local s, t = ('a'):rep(100):rep(2000), ('a'):rep(200) .. 'ba'" FOREVER("s:find(t, 1, true)"),

    "return string.rep('', 1 << 62)",
    "return string.rep('', 1 << 62, '')",
    "return table.move({}, 1, 1 << 53, 1)",
    "return table.move({}, math.mininteger, math.maxinteger, 1)",
    "return table.unpack({}, 1, 999000)",
    SPARSE("60") "table.insert(t, 1, 0)",
    SPARSE("60") "table.remove(t, 1)",
    "local t = {} for i = 1, 1000 do t[i] = -i end" FOREVER("table.sort(t)"),
    "local t = {} for i = 1, 256 do t[i] = 'k' .. i end" FOREVER("table.sort(t)"),
    "local t = {} for i = 1, 1000 do t[i] = -i end" FOREVER("table.sort(t, math.ult)"),
    "local t = {} for i = 1, 1000 do t[i] = '' end" FOREVER("table.concat(t)"),
    "local t = {} for i = 1, 1000 do t[i] = i end" FOREVER(
        "table.insert(t, 1, table.remove(t, 1))"),
    "local t = {} for i = 1, 2000 do t[i] = i end for i = 1, 1999 do t[i] = nil end" FOREVER(
        "next(t)"),
    "local t = {} for i = 1, 1e9 do t[i * 4095 * 2047 * 1023] = 1 end",
    "local function f(...) return f(1, 2, 3, 4, ...) end f()",

    "local s = ('a'):rep(100):rep(2000)" FOREVER("s:upper()"),
    "local s = ('a'):rep(100):rep(100)" FOREVER("s:byte(1, -1)"),
    "local s = ('a'):rep(100):rep(2000)" FOREVER("local t = s .. s"),
    "local s = ('a'):rep(100):rep(2000) local a, b = s .. 'x', s .. 'x' while a == b do end",
    "local s = ('\\0'):rep(5000) while s <= s do end",
    "local s = ('\\0'):rep(100):rep(2000) while s <= s do end",
    "local s, t = ('\\0'):rep(400), {} for i = 1, 60 do t[i] = s end" FOREVER(
        "math.max(table.unpack(t))"),
    "local s = ('0'):rep(100):rep(2000)" FOREVER("for i = 1, s do end"),
    "local s = ('1'):rep(100):rep(2000)" FOREVER("local n = s + 1"),
    FOREVER("string.format('%99.99f', 1e308)"),
    "local x = 1e308" FOREVER("local s = x .. x"),
    "local a, b = 1e308, 3e-308" FOREVER("local c = a % b"),
    FOREVER("math.fmod(1e308, 3e-308)"),
};
