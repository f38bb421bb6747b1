/* How a public function fails: each of these sets what zc_error gives, and returns the status. */
#pragma once

#include "client/include/zcache.h"
#include "proto/base/common.h"

zc_status fail_with(zc_status status, const char *format, ...) PRINTF_LIKE(2, 3);
zc_status fail_for_resources(void);

/* For a struct that starts with its size. A caller built with a newer header may pass fields that
 * we do not know, if they are zero. One built with an older header passes at least `first_size`. */
zc_status fail_unless_sized(const void *given, size_t first_size, size_t known_size,
                            const char *type);
