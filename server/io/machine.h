/* What the machine, or the container, allows this process. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

#include "server/front/front.h"

/* The tightest limit of this process's cgroups, v1 or v2, or UINT64_MAX. */
uint64_t machine_memory_limit(void);

/* A text that changes whenever the kernel starts. Leaves "" if it is unknown. */
bool machine_boot_id(char *id, size_t capacity);

/* Raises the limit of open files, and shares them out. */
struct allowance {
    size_t clients, http_connections;
};
struct allowance machine_allow_connections(bool uses_tls);

/* The address by which others are most likely to reach this host. It sends nothing. */
bool machine_own_address(sa_family_t family, char *host, size_t capacity);

/* What this process has taken. A figure that the system does not give is 0. */
struct process_usage machine_process_usage(void);
