#include "server/io/machine.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <uv.h>

#include "proto/base/common.h"
#include "server/io/clock.h"

/* For links, ZooKeeper, name lookups, files and the connections that are being refused. */
enum { RESERVED_FILES = 192 };

enum { MAX_HTTP_CONNECTIONS = 1024, RESIDENT_READING_US = 1000 };

static bool read_line(const char *path, char *line, size_t capacity) {
    FILE *file = fopen(path, "re");
    if (!file || !fgets(line, (int)capacity, file)) *line = '\0';
    if (file) fclose(file);
    line[strcspn(line, "\n")] = '\0';
    return *line;
}

bool machine_boot_id(char *id, size_t capacity) {
    return read_line("/proc/sys/kernel/random/boot_id", id, capacity);
}

static uint64_t read_limit(const char *path) {
    char text[32];
    uint64_t limit = read_line(path, text, sizeof text) ? strtoull(text, NULL, 10) : 0;
    return limit ? limit : UINT64_MAX; /* "max" reads as 0 */
}

/* A limit may be set on any ancestor, and a container may see its own group as the root. */
static uint64_t tightest_limit(const char *mount, char *group, const char *file) {
    uint64_t limit = UINT64_MAX;
    for (char *cut = group + strlen(group); cut; cut = strrchr(group, '/')) {
        *cut = '\0';
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s%s/%s", mount, group, file);
        uint64_t found = read_limit(path);
        limit = MIN(limit, found);
    }
    return limit;
}

uint64_t machine_memory_limit(void) {
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups) return UINT64_MAX;
    uint64_t limit = UINT64_MAX;
    /* Each line is NUMBER:CONTROLLERS:GROUP, and version 2 names no controller. */
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        char *group = strsep(&rest, "\n");
        uint64_t found = UINT64_MAX;
        if (group && !*controllers)
            found = tightest_limit("/sys/fs/cgroup", group, "memory.max");
        else if (group && strstr(controllers, "memory"))
            found = tightest_limit("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes");
        limit = MIN(limit, found);
    }
    fclose(groups);
    return limit;
}

struct allowance machine_allow_connections(bool uses_tls) {
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    struct rlimit raised = {files.rlim_max, files.rlim_max};
    size_t count = setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : files.rlim_cur;
    count -= MIN(count / 2, (size_t)RESERVED_FILES);
    size_t files_each = uses_tls ? 3 : 1; /* see relay.h */
    size_t for_http = MIN(count / 4 / files_each, (size_t)MAX_HTTP_CONNECTIONS);
    return (struct allowance){MIN(count - for_http * files_each, (size_t)MAX_CLIENTS), for_http};
}

/* The interface of the default IPv4 route, which is seldom a container bridge. */
static void find_default_interface(char name[static 32]) {
    FILE *routes = fopen("/proc/net/route", "re");
    if (!routes) return;
    for (char line[256], interface[32], destination[16]; fgets(line, sizeof line, routes);) {
        if (sscanf(line, "%31s %15s", interface, destination) != 2) continue;
        if (!*name && strcmp(destination, "00000000") == 0)
            memcpy(name, interface, sizeof interface);
    }
    fclose(routes);
}

/* 0 for an address that is of no use to others. */
static int rank(const uv_interface_address_t *interface, sa_family_t bound, const char *preferred) {
    const struct sockaddr_in6 *address = &interface->address.address6;
    bool ipv6 = address->sin6_family == AF_INET6;
    if (interface->is_internal) return 0;
    if (ipv6 && (bound != AF_INET6 || IN6_IS_ADDR_LINKLOCAL(&address->sin6_addr))) return 0;
    return 1 + 2 * (strcmp(interface->name, preferred) == 0) + !ipv6;
}

bool machine_own_address(sa_family_t family, char *host, size_t capacity) {
    char preferred[32] = "";
    find_default_interface(preferred);
    uv_interface_address_t *interfaces;
    int count, best = 0;
    if (uv_interface_addresses(&interfaces, &count)) return false;
    for (int i = 0; i < count; i++) {
        int merit = rank(&interfaces[i], family, preferred);
        if (merit > best && !uv_ip_name((struct sockaddr *)&interfaces[i].address, host, capacity))
            best = merit;
    }
    uv_free_interface_addresses(interfaces, count);
    return best > 0;
}

static uint64_t us_of(uv_timeval_t time) {
    return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_usec;
}

/* Reading it takes longer than all the rest of INFO. */
static size_t recent_resident_bytes(void) {
    static size_t bytes;
    static uint64_t stale_from_boot_us;
    uint64_t now_boot_us = clock_boot_us();
    if (now_boot_us >= stale_from_boot_us && uv_resident_set_memory(&bytes) == 0)
        stale_from_boot_us = now_boot_us + RESIDENT_READING_US;
    return bytes;
}

struct process_usage machine_process_usage(void) {
    uv_rusage_t usage = {0};
    uv_getrusage(&usage);
    return (struct process_usage){us_of(usage.ru_utime), us_of(usage.ru_stime),
                                  recent_resident_bytes()};
}
