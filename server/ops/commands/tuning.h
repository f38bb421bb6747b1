/* The names by which CONFIG knows the tunables. */
#pragma once

#include "proto/base/slice.h"
#include "server/data/tunables.h"
#include "server/script/script.h"

/* Where no flag gives one either. */
enum { UNTUNED_SCRIPT_TIMEOUT_US = SCRIPT_DEFAULT_TIMEOUT_US };

struct tunable_name {
    const char *name;
    enum tunable tunable;
};

/* From 0; NULL after the last. A tunable may have two names. */
const struct tunable_name *tunable_name_at(size_t index);
