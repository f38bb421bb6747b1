/* Lines on standard error, each with the time in UTC. Control characters never reach it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proto/base/common.h"

void log_line(const char *format, ...) PRINTF_LIKE(1, 2);

/* For lines that others can cause at will. Starts zeroed. */
struct log_ration {
    uint64_t renewal_boot_us;
    unsigned lines; /* asked for since the last renewal */
};

/* Allows a few lines a minute, and logs that it leaves the rest out. */
bool log_ration_allows(struct log_ration *ration);
