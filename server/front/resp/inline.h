/* The words of an inline command, with Valkey's quoting: "\n \x41 \"" and 'it\'s'. */
#pragma once

#include "proto/base/buffer.h"

/* Unquotes the line in place, and appends a struct slice for each word. False if a quote is left
 * open. */
bool inline_split(char *line, size_t length, struct buffer *words);
