/* The titles and `name:value` lines of INFO. There are too many for printf. */
#pragma once

#include <stdint.h>

#include "proto/base/buffer.h"

void info_put_title(struct buffer *text, const char *title);
void info_put_text(struct buffer *text, const char *name, struct slice value);
void info_put_number(struct buffer *text, const char *name, uint64_t number);
void info_put_seconds(struct buffer *text, const char *name, uint64_t duration_us);

/* Two lines: in bytes, and as NAME_human. */
void info_put_size(struct buffer *text, const char *name, uint64_t bytes);
