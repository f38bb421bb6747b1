/* Why a query was refused or stopped, as a sentence for a person. */
#pragma once

#include <stdbool.h>

#include "proto/base/common.h"

/* Starts zeroed. The text has no class: a reply puts "ERR " before it. */
struct query_error {
    char text[400];
};

/* The first cause stays. Returns false, for the caller to return. */
bool query_fail(struct query_error *error, const char *format, ...) PRINTF_LIKE(2, 3);

static inline bool query_failed(const struct query_error *error) {
    return error->text[0] != '\0';
}
