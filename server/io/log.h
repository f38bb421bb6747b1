/* Lines on standard error, each with the time in UTC. Control characters never reach it. */
#pragma once

#include "proto/base/common.h"

void log_line(const char *format, ...) PRINTF_LIKE(1, 2);
