/* A hash as JSON, in the shape that proto/json/binary.h gives. */
#pragma once

#include "client/cli/cli.h"

/* Its items are fields and their values in turn. */
void json_hash(struct json_writer *json, const zc_result *hash);
