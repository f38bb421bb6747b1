/* Lua values as JSON, inside a sandbox's job. A table is an array if its keys are 1, 2, 3 and so
 * on, with few gaps. An empty one is an object, unless document.h made it from an array. */
#pragma once

#include <lua.h>

#include "proto/json/json.h"

/* Starts zeroed. It holds what an error would otherwise leak. */
struct encoder {
    struct buffer text;
    struct json_writer *json;
};

/* The text lasts until the encoder's next use. Raises an error for what JSON cannot hold. */
struct slice encoder_write(struct encoder *encoder, lua_State *lua, int index);
void encoder_free(struct encoder *encoder);
