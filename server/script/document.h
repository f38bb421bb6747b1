/* A JSON document as Lua values, inside a sandbox's job. Objects and arrays become tables, and null
 * becomes nil. */
#pragma once

#include <lua.h>

#include "proto/json/fields.h"

struct document {
    const char *fault; /* NULL, or a sentence about "the value" */
    uint32_t found;    /* a bit for each path that led to something but null */
    uint64_t work;     /* of parsing: it depends on the text alone, so the meter is spared it */
};

/* Pushes one value, which holds only what the paths select. With a fault, pushes nothing. */
void document_push(lua_State *lua, struct json_scanner *scanner, struct slice text,
                   const struct json_path *paths, size_t path_count, struct document *document);
