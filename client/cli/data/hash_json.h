/* A hash as JSON, both ways, in the shape that proto/json/binary.h gives. */
#pragma once

#include "client/cli/cli.h"
#include "proto/base/columns.h"

/* Its items are fields and their values in turn. */
void json_hash(struct json_writer *json, const zc_result *hash);

/* Appends fields and their values in turn. False unless `json` is a hash with at least one. */
bool read_hash(struct slice json, struct columns *words);
