/* Any bytes in JSON: a string if they are UTF-8, and {"base64": "..."} if not. */
#pragma once

#include "proto/json/json.h"

void binary_write(struct json_writer *json, struct slice bytes);

/* Appends to `bytes`. False unless `text` is base64. */
bool binary_decode(struct slice text, struct buffer *bytes);
