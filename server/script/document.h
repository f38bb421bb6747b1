/* A JSON document as Lua values, inside a sandbox's job. Objects and arrays become tables. */
#pragma once

#include <lua.h>

#include "proto/base/common.h"
#include "proto/json/fields.h"

#define DOCUMENT_MAX_BYTES (8 * MIB)
enum { DOCUMENT_MAX_VALUES = 250000 };

struct document {
    const char *fault; /* NULL, or a sentence about "the value" */
    uint32_t found;    /* a bit for each path that led to something but null */
    uint64_t work;     /* of parsing: it depends on the text alone, so the meter is spared it */
};

/* Pushes one value, which holds only what the paths select, with nil for null. With a fault,
 * pushes nothing. */
void document_push(lua_State *lua, struct json_scanner *scanner, struct slice text,
                   const struct json_path *paths, size_t path_count, struct document *document);

/* Pushes all of it, so that it can be written again: null is a light userdata, and arrays are
 * marked. Or else pushes nothing, and returns the fault. */
const char *document_push_exactly(lua_State *lua, struct json_scanner *scanner, struct slice text);

bool document_is_marked_array(lua_State *lua, int index);
