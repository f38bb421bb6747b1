/* Any bytes in JSON: a string if they are UTF-8, and {"base64": "..."} if not. */
#pragma once

#include "proto/json/json.h"

void binary_write(struct json_writer *json, struct slice bytes);

/* `words` are a hash's fields and their values in turn. They become an object. A name that is not
 * UTF-8 cannot be a member's, so a hash that has one is [{"field": name, "value": value}, ...]. */
void binary_write_hash(struct json_writer *json, const struct slice *words, size_t count);

/* Appends to `bytes`. False unless `text` is base64. */
bool binary_decode(struct slice text, struct buffer *bytes);
