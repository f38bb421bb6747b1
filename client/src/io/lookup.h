/* Questions for DNS and ZooKeeper. Each blocks a thread of its own, so that a caller can give up
 * at its deadline. */
#pragma once

#include <netdb.h>
#include <stdatomic.h>

#include "election/discover.h"
#include "proto/base/address.h"

struct lookup {
    int descriptor; /* readable once it is done */

    /* The answer, once it is done. */
    struct addrinfo *endpoints; /* take them, or they are freed with the lookup */
    int resolver_error;
    struct discovery discovery;

    atomic_bool done;
    atomic_int owners;
    struct address address;
    char *servers, *cluster, *auth;
};

/* Never blocks. NULL if the host is a name. */
struct addrinfo *lookup_numeric(const struct address *address);

/* NULL means that the system has no memory, thread or descriptor to spare. */
struct lookup *lookup_name(const struct address *address);
struct lookup *lookup_cluster(const char *servers, const char *cluster, const char *auth);

/* At any time; NULL is fine. */
void lookup_release(struct lookup *lookup);
