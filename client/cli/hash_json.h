/* A hash as JSON, both ways: an object of its fields. A name that is not UTF-8 cannot be a
 * member's, so a hash that has one is [{"field": name, "value": value}, ...]. */
#pragma once

#include "client/cli/cli.h"
#include "proto/base/columns.h"

/* Its items are fields and their values in turn. */
void json_hash(struct json_writer *json, const zc_result *hash);

/* Appends fields and their values in turn. False unless `json` is a hash with at least one. */
bool read_hash(struct slice json, struct columns *words);
