#include "server/script/document.h"

#include <lauxlib.h>

#include "server/script/meter.h"

#define MAX_BYTES (8 * MIB)
enum { MAX_VALUES = 250000 };
enum { WORK_PER_FIELD = 4, WORK_PER_REAL = 10, WORK_PER_PARSED_VALUE = 4, BYTES_PER_WORK = 8 };

struct builder {
    lua_State *lua;
    uint32_t found;
};

static void push_place(lua_State *lua, struct json_step place) {
    if (place.name.bytes)
        lua_pushlstring(lua, place.name.bytes, place.name.length);
    else
        lua_pushinteger(lua, (lua_Integer)place.index + 1);
}

/* The stack holds each open table above its place in the one before. */
static void add_field(void *context, const struct json_field *field) {
    struct builder *builder = context;
    lua_State *lua = builder->lua;
    if (field->kind != JSON_NULL) builder->found |= field->paths;
    if (field->depth && field->kind != JSON_END) push_place(lua, field->place);
    meter_charge(meter_of(lua), field->kind == JSON_REAL ? WORK_PER_REAL : WORK_PER_FIELD);
    switch (field->kind) {
    case JSON_NULL:
        lua_pushnil(lua);
        break;
    case JSON_BOOLEAN:
        lua_pushboolean(lua, field->boolean);
        break;
    case JSON_INTEGER:
        lua_pushinteger(lua, field->integer);
        break;
    case JSON_REAL:
        lua_pushnumber(lua, field->real);
        break;
    case JSON_STRING:
        lua_pushlstring(lua, field->string.bytes, field->string.length);
        break;
    case JSON_OBJECT:
    case JSON_ARRAY:
        if (field->depth) luaL_checkstack(lua, LUA_MINSTACK / 2, NULL);
        lua_createtable(lua, 0, field->kind == JSON_OBJECT);
        return;
    case JSON_END:
        break;
    }
    if (field->depth) lua_rawset(lua, -3);
}

void document_push(lua_State *lua, struct json_scanner *scanner, struct slice text,
                   const struct json_path *paths, size_t path_count, struct document *document) {
    static const char *const faults[] = {
        [JSON_INVALID] = "the value is not JSON",
        [JSON_TOO_DEEP] = "the value is nested more than 64 deep",
        [JSON_TOO_MANY_VALUES] = "the value has more than 250,000 parts",
    };
    if (text.length > MAX_BYTES) {
        *document = (struct document){.fault = "the value is larger than 8 MiB"};
        return;
    }
    int top = lua_gettop(lua);
    struct builder builder = {lua, 0};
    struct json_selection selection = {paths, path_count, MAX_VALUES, add_field, &builder};
    struct json_scan scan = json_scan(scanner, text, &selection);
    *document = (struct document){
        .fault = faults[scan.verdict],
        .found = builder.found,
        .work = scan.values * WORK_PER_PARSED_VALUE + text.length / BYTES_PER_WORK,
    };
    if (document->fault) lua_settop(lua, top);
}
