/* The commands of Redis types that zcache does not have. */
#pragma once

#include "proto/base/slice.h"

/* The type that a command works on, such as "lists", or NULL for any other name. */
const char *absent_type_of(struct slice command);
