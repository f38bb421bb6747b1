#include "server/script/rule.h"

#include <lauxlib.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/base/text.h"
#include "server/script/document.h"
#include "server/script/expression.h"
#include "server/script/library.h"
#include "server/script/mentions.h"
#include "server/script/sandbox.h"

#define MAX_TTL_S (100 * 365.25 * 24 * 60 * 60)

/* `default` in a cache that has none. Any useful multiple of it still means "never", and, unlike
 * with infinity, 0 times it is 0 and a division by zero still shows. */
#define NEVER_S 1e100

static const struct meter_budget evaluation_budget = {RULE_WORK_PER_MS, MIB};

/* The limits on a rule's text bound its compiling. This is never reached. */
static const struct meter_budget compiling_budget = {UINT32_MAX, 64 * MIB};

struct rule_engine {
    struct sandbox *sandbox;
    struct json_scanner *scanner;
};

struct rule {
    struct rule_engine *engine;

    /* In Lua's registry. `without_value` runs when the value cannot be read: there the name is not
     * defined, so that the rule fails only if it comes to use it. */
    int with_value, without_value, params;

    uint64_t standing_price;
    bool reads_key;
    struct mentions fields;
    struct slice unset_param; /* the first that the rule spells out, as in "params.limit" */
    char text[];
};

struct rule_engine *rule_engine_new(void) {
    return must_allocate_zeroed(1, sizeof(struct rule_engine));
}

void rule_engine_free(struct rule_engine *engine) {
    if (!engine) return;
    sandbox_free(engine->sandbox);
    json_scanner_free(engine->scanner);
    free(engine);
}

static void take_param(void *context, const struct json_field *field) {
    struct rule_param_value *value = context;
    if (field->kind == JSON_BOOLEAN)
        *value = (struct rule_param_value){RULE_PARAM_BOOLEAN, .boolean = field->boolean};
    else if (field->kind == JSON_INTEGER)
        *value = (struct rule_param_value){RULE_PARAM_INTEGER, .integer = field->integer};
    else if (field->kind == JSON_REAL && isfinite(field->real))
        *value = (struct rule_param_value){RULE_PARAM_REAL, .real = field->real};
}

struct rule_param_value rule_param_read(struct slice text) {
    struct rule_param_value value = {.kind = RULE_PARAM_TEXT};
    struct json_selection one_value = {&(struct json_path){0}, 1, 1, take_param, &value};
    struct json_scanner *scanner = json_scanner_new();
    if (json_scan(scanner, text, &one_value).verdict != JSON_VALID) value.kind = RULE_PARAM_TEXT;
    json_scanner_free(scanner);
    return value;
}

static void push_param(lua_State *lua, struct slice text) {
    struct rule_param_value value = rule_param_read(text);
    switch (value.kind) {
    case RULE_PARAM_TEXT:
        lua_pushlstring(lua, text.bytes, text.length);
        break;
    case RULE_PARAM_BOOLEAN:
        lua_pushboolean(lua, value.boolean);
        break;
    case RULE_PARAM_INTEGER:
        lua_pushinteger(lua, value.integer);
        break;
    case RULE_PARAM_REAL:
        lua_pushnumber(lua, value.real);
        break;
    }
}

struct compiling {
    struct rule *rule;
    struct slice expression;
    const struct rule_param *params;
    size_t param_count;
};

static void check_limits(lua_State *lua, const struct compiling *compiling) {
    if (compiling->expression.length > RULE_MAX_EXPRESSION_BYTES)
        luaL_error(lua, "a rule has at most %d bytes", (int)RULE_MAX_EXPRESSION_BYTES);
    size_t bytes = 0;
    for (size_t i = 0; i < compiling->param_count; i++)
        bytes += compiling->params[i].name.length + compiling->params[i].text.length;
    if (compiling->param_count > RULE_MAX_PARAMS || bytes > RULE_MAX_PARAMS_BYTES)
        luaL_error(lua, "a rule has at most %d parameters, of %d bytes in all", RULE_MAX_PARAMS,
                   (int)RULE_MAX_PARAMS_BYTES);
}

static void compile(lua_State *lua, void *context) {
    const struct compiling *compiling = context;
    struct rule *rule = compiling->rule;
    check_limits(lua, compiling);
    expression_compile(lua, compiling->expression, "key, default, params, value");
    rule->with_value = luaL_ref(lua, LUA_REGISTRYINDEX);
    expression_compile(lua, compiling->expression, "key, default, params");
    rule->without_value = luaL_ref(lua, LUA_REGISTRYINDEX);

    lua_createtable(lua, 0, (int)compiling->param_count);
    for (size_t i = 0; i < compiling->param_count; i++) {
        lua_pushlstring(lua, compiling->params[i].name.bytes, compiling->params[i].name.length);
        push_param(lua, compiling->params[i].text);
        lua_rawset(lua, -3);
    }
    library_freeze(lua);
    rule->params = luaL_ref(lua, LUA_REGISTRYINDEX);
}

static bool is_set(struct slice name, const struct rule_param *params, size_t param_count) {
    for (size_t i = 0; i < param_count; i++)
        if (slice_equals(params[i].name, name)) return true;
    return false;
}

static struct slice find_unset_param(struct slice text, const struct rule_param *params,
                                     size_t param_count) {
    struct mentions mentions = mentions_find(text, SLICE("params"));
    struct slice unset = {0};
    for (size_t i = 0; i < mentions.count && !unset.length; i++) {
        const struct json_path *path = &mentions.paths[i];
        if (path->step_count && !is_set(path->steps[0].name, params, param_count))
            unset = mentions.spellings[i];
    }
    mentions_free(&mentions);
    return unset;
}

struct rule *rule_compile(struct rule_engine *engine, struct slice expression,
                          const struct rule_param *params, size_t param_count,
                          struct rule_message *error) {
    if (!engine->sandbox) *engine = (struct rule_engine){sandbox_new(NULL), json_scanner_new()};
    struct rule *rule = must_allocate_zeroed(1, sizeof *rule + expression.length);
    rule->engine = engine;
    rule->with_value = rule->without_value = rule->params = LUA_NOREF;

    struct compiling compiling = {rule, expression, params, param_count};
    struct sandbox_outcome outcome = sandbox_run(
        engine->sandbox, &(struct sandbox_job){compile, &compiling, compiling_budget, 0});
    if (outcome.error) {
        snprintf(error->text, sizeof error->text, "%s", outcome.error);
        rule_free(rule);
        return NULL;
    }
    struct slice text = {memcpy(rule->text, expression.bytes, expression.length),
                         expression.length};
    rule->standing_price = outcome.standing_price;
    rule->reads_key = mentions_any(text, SLICE("key"));
    rule->fields = mentions_find(text, SLICE("value"));
    rule->unset_param = find_unset_param(text, params, param_count);
    return rule;
}

void rule_free(struct rule *rule) {
    if (!rule) return;
    sandbox_forget(rule->engine->sandbox, rule->with_value);
    sandbox_forget(rule->engine->sandbox, rule->without_value);
    sandbox_forget(rule->engine->sandbox, rule->params);
    mentions_free(&rule->fields);
    free(rule);
}

struct evaluation {
    const struct rule *rule;
    struct slice key, value;
    double default_s, result_s;
    struct document document;
};

static double read_seconds(lua_State *lua) {
    if (lua_type(lua, -1) != LUA_TNUMBER)
        luaL_error(lua, "the result is %s%s, not a number", lua_isnil(lua, -1) ? "" : "a ",
                   luaL_typename(lua, -1));
    double seconds = lua_tonumber(lua, -1);
    if (!isfinite(seconds))
        luaL_error(lua, "the result is %s, not a finite number",
                   isnan(seconds) ? "NaN" : "infinite");
    return seconds;
}

static void evaluate(lua_State *lua, void *context) {
    struct evaluation *evaluation = context;
    const struct rule *rule = evaluation->rule;
    lua_rawgeti(lua, LUA_REGISTRYINDEX, rule->with_value);
    if (rule->reads_key)
        lua_pushlstring(lua, evaluation->key.bytes, evaluation->key.length);
    else
        lua_pushnil(lua);
    lua_pushnumber(lua, evaluation->default_s);
    lua_rawgeti(lua, LUA_REGISTRYINDEX, rule->params);
    if (rule->fields.count)
        document_push(lua, rule->engine->scanner, evaluation->value, rule->fields.paths,
                      rule->fields.count, &evaluation->document);
    if (evaluation->document.fault) {
        lua_rawgeti(lua, LUA_REGISTRYINDEX, rule->without_value);
        lua_replace(lua, 1);
    }
    lua_call(lua, lua_gettop(lua) - 1, 1);
    evaluation->result_s = read_seconds(lua);
}

/* Lua says "attempt to compare nil with number", and not which field or parameter is nil. */
static void describe_failure(const struct evaluation *evaluation, const char *message,
                             struct rule_message *error) {
    const char *cause = expression_error_cause(message);
    const struct document *document = &evaluation->document;
    const struct mentions *fields = &evaluation->rule->fields;
    if (document->fault && strstr(cause, "no variable 'value'")) cause = document->fault;

    size_t missing = 0;
    while (missing < fields->count && document->found & 1U << missing) missing++;
    bool lacks_field = !document->fault && missing < fields->count;
    struct slice absent = lacks_field ? fields->spellings[missing] : evaluation->rule->unset_param;
    if (!absent.length || !strstr(cause, "nil")) {
        snprintf(error->text, sizeof error->text, "%s", cause);
        return;
    }
    snprintf(error->text, sizeof error->text, "%s (no such %s: %.*s)", cause,
             lacks_field ? "field" : "parameter", (int)MIN(absent.length, 80), absent.bytes);
}

struct rule_result rule_evaluate(struct rule *rule, struct slice key, struct slice value,
                                 uint64_t default_ttl_ms, struct rule_message *error) {
    struct evaluation evaluation = {
        rule, key, value, .default_s = default_ttl_ms ? (double)default_ttl_ms / 1000 : NEVER_S};
    struct sandbox_job job = {evaluate, &evaluation, evaluation_budget, rule->standing_price};
    struct sandbox_outcome outcome = sandbox_run(rule->engine->sandbox, &job);
    uint64_t work = outcome.work + evaluation.document.work;
    if (outcome.error) {
        describe_failure(&evaluation, outcome.error, error);
        return (struct rule_result){RULE_FAILED, default_ttl_ms, work};
    }
    double seconds = evaluation.result_s;
    if (seconds <= 0) return (struct rule_result){RULE_DO_NOT_CACHE, 0, work};
    if (seconds > MAX_TTL_S) return (struct rule_result){RULE_CACHE, 0, work};
    return (struct rule_result){RULE_CACHE, (uint64_t)MAX(seconds * 1000 + 0.5, 1), work};
}
