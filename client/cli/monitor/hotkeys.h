/* Showing the result of ZC_HOT_KEYS. */
#pragma once

#include "client/cli/cli.h"

void print_hot_keys(struct buffer *out, const zc_result *hot_keys);
void write_hot_keys(struct json_writer *json, const zc_result *hot_keys);
