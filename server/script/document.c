#include "server/script/document.h"

#include <lauxlib.h>

#include "server/script/meter.h"

enum { USUAL_MEMBERS = 4 };
enum { WORK_PER_FIELD = 4, WORK_PER_REAL = 10, WORK_PER_PARSED_VALUE = 4, BYTES_PER_WORK = 8 };

/* Its address is the registry's key for the metatable of arrays. */
static const char array_mark;

struct builder {
    lua_State *lua;
    bool is_exact;
    uint32_t found;
};

static void push_place(lua_State *lua, struct json_step place) {
    if (place.name.bytes)
        lua_pushlstring(lua, place.name.bytes, place.name.length);
    else
        lua_pushinteger(lua, (lua_Integer)place.index + 1);
}

static void mark_array(lua_State *lua) {
    if (lua_rawgetp(lua, LUA_REGISTRYINDEX, &array_mark) == LUA_TNIL) {
        lua_pop(lua, 1);
        lua_newtable(lua);
        lua_pushvalue(lua, -1);
        lua_rawsetp(lua, LUA_REGISTRYINDEX, &array_mark);
    }
    lua_setmetatable(lua, -2);
}

bool document_is_marked_array(lua_State *lua, int index) {
    if (!lua_getmetatable(lua, index)) return false;
    lua_rawgetp(lua, LUA_REGISTRYINDEX, &array_mark);
    bool is_marked = lua_rawequal(lua, -1, -2);
    lua_pop(lua, 2);
    return is_marked;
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
        if (builder->is_exact)
            lua_pushlightuserdata(lua, NULL);
        else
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
        int members = builder->is_exact ? USUAL_MEMBERS : 1;
        lua_createtable(lua, 0, field->kind == JSON_OBJECT ? members : 0);
        if (builder->is_exact && field->kind == JSON_ARRAY) mark_array(lua);
        return;
    case JSON_END:
        break;
    }
    if (field->depth) lua_rawset(lua, -3);
}

static void build(struct builder builder, struct json_scanner *scanner, struct slice text,
                  const struct json_path *paths, size_t path_count, struct document *document) {
    static const char *const faults[] = {
        [JSON_INVALID] = "the value is not JSON",
        [JSON_TOO_DEEP] = "the value is nested more than 64 deep",
        [JSON_TOO_MANY_VALUES] = "the value has more than 250,000 parts",
    };
    if (text.length > DOCUMENT_MAX_BYTES) {
        *document = (struct document){.fault = "the value is larger than 8 MiB"};
        return;
    }
    int top = lua_gettop(builder.lua);
    struct json_selection selection = {paths, path_count, DOCUMENT_MAX_VALUES, add_field, &builder};
    struct json_scan scan = json_scan(scanner, text, &selection);
    *document = (struct document){
        .fault = faults[scan.verdict],
        .found = builder.found,
        .work = scan.values * WORK_PER_PARSED_VALUE + text.length / BYTES_PER_WORK,
    };
    if (document->fault) lua_settop(builder.lua, top);
}

void document_push(lua_State *lua, struct json_scanner *scanner, struct slice text,
                   const struct json_path *paths, size_t path_count, struct document *document) {
    build((struct builder){.lua = lua}, scanner, text, paths, path_count, document);
}

const char *document_push_exactly(lua_State *lua, struct json_scanner *scanner, struct slice text) {
    meter_charge(meter_of(lua), MIN(text.length, DOCUMENT_MAX_BYTES) / BYTES_PER_WORK);
    struct document document;
    build((struct builder){.lua = lua, .is_exact = true}, scanner, text, &(struct json_path){0}, 1,
          &document);
    return document.fault;
}
