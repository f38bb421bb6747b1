#include "server/script/sandbox.h"

#include <lauxlib.h>
#include <time.h>

#include "proto/base/buffer.h"
#include "server/script/expression.h"
#include "server/script/library.h"
#include "tests/unit/script/endless.h"
#include "tests/unit/test.h"

/* Far above the budget even with sanitizers, and far below what an uncharged loop takes. */
#define HANG_S 0.5

static const struct meter_budget small = {100000, MIB};

static struct sandbox *sandbox;

static void set_up(void) {
    sandbox = sandbox_new(NULL);
}

static void tear_down(void) {
    sandbox_free(sandbox);
}

struct script {
    struct buffer text;
    int function, params;
};

static void compile(lua_State *lua, void *context) {
    struct script *script = context;
    expression_compile(lua, buffer_slice(&script->text), "params");
    script->function = luaL_ref(lua, LUA_REGISTRYINDEX);
    lua_newtable(lua);
    lua_pushinteger(lua, 10);
    lua_setfield(lua, -2, "limit");
    library_freeze(lua);
    script->params = luaL_ref(lua, LUA_REGISTRYINDEX);
}

static void call(lua_State *lua, void *context) {
    const struct script *script = context;
    lua_rawgeti(lua, LUA_REGISTRYINDEX, script->function);
    lua_rawgeti(lua, LUA_REGISTRYINDEX, script->params);
    lua_call(lua, 1, 0);
}

/* Runs the statements twice, and returns the second error, or "". */
static const char *run(const char *statements, struct meter_budget budget) {
    struct script script = {0};
    buffer_printf(&script.text, "(function() %s end)()", statements);
    struct sandbox_outcome outcome =
        sandbox_run(sandbox, &(struct sandbox_job){compile, &script, {UINT32_MAX, MIB}, 0});
    ck_assert_msg(!outcome.error, "%s: %s", statements, outcome.error);
    struct sandbox_job job = {call, &script, budget, outcome.standing_price};
    for (int i = 0; i < 2; i++) {
        clock_t started = clock();
        outcome = sandbox_run(sandbox, &job);
        double took_s = (double)(clock() - started) / CLOCKS_PER_SEC;
        ck_assert_msg(took_s < HANG_S, "%s took %g s", statements, took_s);
    }
    sandbox_forget(sandbox, script.function);
    sandbox_forget(sandbox, script.params);
    buffer_free(&script.text);
    return outcome.error ? outcome.error : "";
}

static void assert_fails(const char *statements, struct meter_budget budget, const char *expected) {
    const char *error = run(statements, budget);
    ck_assert_msg(strstr(error, expected), "%s gave \"%s\"", statements, error);
    ck_assert_str_eq(run("assert(('a'):rep(3):find('a+') == 1)", small), "");
}

START_TEST(whatever_a_script_does_it_stops_at_its_budget) {
    for (size_t i = 0; i < COUNT_OF(endless); i++) assert_fails(endless[i], small, "budget");
}
END_TEST

START_TEST(a_script_stops_at_its_memory_budget_and_cannot_catch_that) {
    static const char *const greedy[] = {
        "local s = 'x'" FOREVER("s = s .. s"),       "local t" FOREVER("t = {t}"),
        "local t = {}" FOREVER("t[#t + 1] = 1"),     "return ('x'):rep(1000):rep(1000000)",
        "return pcall(string.rep, 'x', 2000000)",    FOREVER("pcall(string.rep, 'x', 2000000)"),
        "local function f() return 1 + f() end f()",
    };
    for (size_t i = 0; i < COUNT_OF(greedy); i++)
        assert_fails(greedy[i], (struct meter_budget){UINT32_MAX, MIB},
                     "memory budget of 1024 KiB");
    ck_assert_str_eq(
        run("for i = 1, 1e5 do local t = {i} end", (struct meter_budget){UINT32_MAX, MIB}), "");
}
END_TEST

START_TEST(deep_recursion_in_c_is_an_error) {
    struct meter_budget ample = {UINT32_MAX, 16 * MIB};
    assert_fails("local function f() ('a'):gsub('.', f) end f()", ample, "stack overflow");
    assert_fails("return ('a'):rep(300000):find(('a?'):rep(300000))", ample, "too complex");
}
END_TEST

START_TEST(nothing_leads_to_files_bytecode_or_metatables) {
    static const char *const absent[] = {
        "io",   "os",    "require",   "package",        "dofile", "loadfile",     "load", "print",
        "warn", "debug", "coroutine", "collectgarbage", "rawset", "getmetatable", "_G"};
    for (size_t i = 0; i < COUNT_OF(absent); i++) {
        struct buffer statement = {0};
        buffer_printf(&statement, "return %s", absent[i]);
        assert_fails(statement.bytes, small, "there is no variable");
        buffer_free(&statement);
    }
    ck_assert_str_eq(run("assert(not (string.dump or ('').dump or math.randomseed))", small), "");
    assert_fails("setmetatable({}, {__gc = " SPIN "})", small, "no variable 'setmetatable'");
    assert_fails("table.insert(setmetatable({}, {__len = " SPIN "}), 1, 1)", small, "no variable");
    assert_fails("local x <close> = {__close = " SPIN "}", small, "non-closable");
}
END_TEST

START_TEST(a_run_leaves_nothing_for_the_next) {
    static const char *const changes[] = {
        "leak = 1",
        "_ENV.pairs = nil",
        "params.limit = 1",
        "params.other = 1",
        "math.floor = nil",
        "string.find = nil",
        "table.insert(math, 1)",
        "table.move({1}, 1, 1, 1, params)",
        "for _, t in pairs(_ENV) do if type(t) == 'table' then t.leak = 1 end end"};
    for (size_t i = 0; i < COUNT_OF(changes); i++) assert_fails(changes[i], small, "read-only");
    ck_assert_str_eq(run("assert(math) _ENV = {}", small), "");
    ck_assert_str_eq(run("assert(params.limit == 10) params = {}", small), "");
    ck_assert_str_eq(run("assert(not select(2, pairs(params)) and not ('').__index)", small), "");
}
END_TEST

START_TEST(the_metered_functions_still_do_their_jobs) {
    ck_assert_str_eq(run("local t = {3, 1} table.insert(t, 2) table.insert(t, 1, 4) table.sort(t) "
                         "assert(table.concat(t, ',') == '1,2,3,4') "
                         "table.sort(t, function(a, b) return a > b end) "
                         "assert(table.remove(t) == 1 and table.remove(t, 1) == 4) "
                         "assert(math.max(table.unpack(table.move(t, 1, 2, 3))) == 3 and #t == 4) "
                         "assert(('%d%s'):format(('a'):byte(), string.char(98):rep(2)) == '97bb') "
                         "assert(select(3, pcall(math.modf, 1.5)) == 0.5) "
                         "assert(select(2, pcall(error, t)) == t and math.random(5, 5) == 5) "
                         "assert(select(2, xpcall(math.fmod, error, 7, 4)) == 3) "
                         "local ok, said = xpcall(error, string.upper, 'no', 0) "
                         "assert(not ok and said == 'NO')",
                         small),
                     "");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, whatever_a_script_does_it_stops_at_its_budget);
    tcase_add_test(tests, a_script_stops_at_its_memory_budget_and_cannot_catch_that);
    tcase_add_test(tests, deep_recursion_in_c_is_an_error);
    tcase_add_test(tests, nothing_leads_to_files_bytecode_or_metatables);
    tcase_add_test(tests, a_run_leaves_nothing_for_the_next);
    tcase_add_test(tests, the_metered_functions_still_do_their_jobs);
}
