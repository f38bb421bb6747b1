/* Where a cluster's znodes are: which servers, and under which path.
 *
 * ZooKeeper's library is given only numeric addresses. With names it resolves them on every pass of
 * its loop, stops pinging when that fails, and spins while it is disconnected. */
#pragma once

#include <netinet/in.h>

#include "proto/base/address.h"

enum {
    MAX_SERVERS = 16,
    MAX_SERVER_ADDRESSES = 2 * MAX_SERVERS,
    MAX_CHROOT_BYTES = 255,
    NUMERIC_ADDRESS_BYTES = INET6_ADDRSTRLEN + sizeof "%interface-name.:65535",
};

struct servers {
    size_t count;
    struct address addresses[MAX_SERVERS];
    char chroot[MAX_CHROOT_BYTES + 1]; /* "" or "/a/b" */
};

/* In the library's form: ",HOST:PORT,HOST:PORT,", with no brackets around IPv6. */
struct resolved_servers {
    char list[MAX_SERVER_ADDRESSES * NUMERIC_ADDRESS_BYTES + 2];
};

/* Returns NULL, or a complaint as in address.h. */
const char *servers_parse(const char *text, struct servers *servers);

/* Blocks on the resolver. Returns NULL if any name resolved, or else why the last one did not. */
const char *servers_resolve(const struct servers *servers, struct resolved_servers *resolved);

bool servers_include_all(const struct resolved_servers *known,
                         const struct resolved_servers *found);
