/* Source text on a terminal, and pointing at a place in it. */
#pragma once

#include "proto/base/buffer.h"

/* The columns that printable UTF-8 takes. */
size_t width_of(struct slice text);

/* Escapes what would act on a terminal, but keeps line ends, tabs and backslashes. */
void append_readable(struct buffer *out, struct slice text);

/* Appends the text, indented, with a caret under the byte at `offset`, or just after the end. */
void append_with_caret(struct buffer *out, struct slice text, size_t offset);
