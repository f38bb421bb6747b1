/* A password as editors save it: with any line end, and perhaps a byte-order mark. */
#pragma once

#include "proto/base/buffer.h"

/* Finds the secret on the first line of `file`, or returns why there is none. */
const char *secret_find(struct slice file, struct slice *secret);
