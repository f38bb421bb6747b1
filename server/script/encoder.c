#include "server/script/encoder.h"

#include <lauxlib.h>
#include <math.h>

#include "proto/base/text.h"
#include "server/script/document.h"
#include "server/script/meter.h"
#include "server/script/numbers.h"

enum { WORK_PER_VALUE = 8, WORK_PER_REAL = 300, WORK_PER_ESCAPE = 6, BYTES_PER_WORK = 4 };
enum { MAX_SPARSE_LENGTH = 10, STACK_PER_LEVEL = 6, SHORT_STRING_BYTES = 32 };

static void refuse_size(lua_State *lua) {
    luaL_error(lua, "cannot write more than %d MiB as JSON", (int)(DOCUMENT_MAX_BYTES / MIB));
}

/* Those of a short string are not worth a pass. */
static uint64_t count_escapes(struct slice text) {
    if (text.length <= SHORT_STRING_BYTES) return 0;
    uint64_t count = 0;
    for (size_t i = 0; i < text.length; i++) {
        unsigned char byte = (unsigned char)text.bytes[i];
        count += byte < ' ' || byte == '"' || byte == '\\' || byte >= 0x7f;
    }
    return count;
}

static void write_string(struct encoder *encoder, lua_State *lua, int index) {
    struct slice text;
    text.bytes = lua_tolstring(lua, index, &text.length);
    if (text.length > DOCUMENT_MAX_BYTES) refuse_size(lua);
    meter_charge(meter_of(lua),
                 text.length / BYTES_PER_WORK + count_escapes(text) * WORK_PER_ESCAPE);
    if (text_plain_length(text) < text.length && text_utf8_length(text) < text.length)
        luaL_error(lua, "cannot write a string that is not UTF-8 as JSON");
    json_string(encoder->json, text);
}

/* It is under its value on the stack. */
static void write_key(struct encoder *encoder, lua_State *lua) {
    int type = lua_type(lua, -2);
    if (type == LUA_TSTRING) {
        write_string(encoder, lua, -2);
        return;
    }
    if (type != LUA_TNUMBER)
        luaL_error(lua, "cannot write a %s as a key in JSON", lua_typename(lua, type));
    lua_pushvalue(lua, -2);
    number_to_text(lua, -1);
    write_string(encoder, lua, -1);
    lua_pop(lua, 1);
}

static void write_number(struct encoder *encoder, lua_State *lua) {
    if (lua_isinteger(lua, -1)) {
        json_integer(encoder->json, lua_tointeger(lua, -1));
        return;
    }
    double real = lua_tonumber(lua, -1);
    if (!isfinite(real)) luaL_error(lua, "cannot write NaN or infinity as JSON");
    meter_charge(meter_of(lua), WORK_PER_REAL);
    json_double(encoder->json, real);
}

/* Of the table on top of the stack. -1 if it is an object. */
static lua_Integer array_length(lua_State *lua) {
    lua_Integer length = 0, count = 0;
    for (lua_pushnil(lua); lua_next(lua, -2); count++) {
        lua_pop(lua, 1);
        meter_charge(meter_of(lua), WORK_PER_VALUE);
        lua_Integer key = lua_isinteger(lua, -1) ? lua_tointeger(lua, -1) : 0;
        if (key < 1) {
            lua_pop(lua, 1);
            return -1;
        }
        length = MAX(length, key);
    }
    if (length > MAX_SPARSE_LENGTH && length > 2 * count)
        luaL_error(lua, "cannot write an array that is mostly gaps as JSON; use strings as keys");
    return count || document_is_marked_array(lua, -1) ? length : -1;
}

/* NOLINTBEGIN(misc-no-recursion): write_table bounds the depth */
static void write_and_pop(struct encoder *encoder, lua_State *lua, int depth);

static void write_object(struct encoder *encoder, lua_State *lua, int depth) {
    json_begin_object(encoder->json);
    for (lua_pushnil(lua); lua_next(lua, -2);) {
        write_key(encoder, lua);
        write_and_pop(encoder, lua, depth + 1);
    }
    json_end_object(encoder->json);
}

static void write_table(struct encoder *encoder, lua_State *lua, int depth) {
    if (depth == JSON_MAX_DEPTH)
        luaL_error(lua, "cannot write tables nested more than %d deep as JSON", JSON_MAX_DEPTH);
    luaL_checkstack(lua, STACK_PER_LEVEL, NULL);
    /* A table that was emptied is as slow to walk as ever. */
    meter_charge(meter_of(lua), meter_of(lua)->block_price);
    lua_Integer length = array_length(lua);
    if (length < 0) {
        write_object(encoder, lua, depth);
        return;
    }
    json_begin_array(encoder->json);
    for (lua_Integer i = 1; i <= length; i++) {
        lua_rawgeti(lua, -1, i);
        write_and_pop(encoder, lua, depth + 1);
    }
    json_end_array(encoder->json);
}

static void write_and_pop(struct encoder *encoder, lua_State *lua, int depth) {
    meter_charge(meter_of(lua), WORK_PER_VALUE);
    switch (lua_type(lua, -1)) {
    case LUA_TNIL:
    case LUA_TLIGHTUSERDATA:
        json_null(encoder->json);
        break;
    case LUA_TBOOLEAN:
        json_bool(encoder->json, lua_toboolean(lua, -1));
        break;
    case LUA_TNUMBER:
        write_number(encoder, lua);
        break;
    case LUA_TSTRING:
        write_string(encoder, lua, -1);
        break;
    case LUA_TTABLE:
        write_table(encoder, lua, depth);
        break;
    default:
        luaL_error(lua, "cannot write a %s as JSON", luaL_typename(lua, -1));
    }
    if (encoder->text.length > DOCUMENT_MAX_BYTES) refuse_size(lua);
    lua_pop(lua, 1);
}
/* NOLINTEND(misc-no-recursion) */

struct slice encoder_write(struct encoder *encoder, lua_State *lua, int index) {
    json_writer_free(encoder->json);
    buffer_clear(&encoder->text);
    encoder->json = json_writer_new(&encoder->text);
    lua_pushvalue(lua, index);
    write_and_pop(encoder, lua, 0);
    return buffer_slice(&encoder->text);
}

void encoder_free(struct encoder *encoder) {
    json_writer_free(encoder->json);
    buffer_free(&encoder->text);
}
