#include "client/src/io/lookup.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "client/src/io/system.h"

enum { DISCOVERY_TIMEOUT_MS = 3000 };

static int resolve(const struct address *address, int flags, struct addrinfo **endpoints) {
    char port[8];
    snprintf(port, sizeof port, "%u", address->port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV | flags};
    return getaddrinfo(address->host, port, &hints, endpoints);
}

struct addrinfo *lookup_numeric(const struct address *address) {
    struct addrinfo *endpoints;
    return resolve(address, AI_NUMERICHOST, &endpoints) == 0 ? endpoints : NULL;
}

static void destroy(struct lookup *lookup) {
    if (lookup->descriptor >= 0) close(lookup->descriptor);
    if (lookup->endpoints) freeaddrinfo(lookup->endpoints);
    free(lookup->servers);
    free(lookup->cluster);
    system_free_secret(lookup->auth);
    free(lookup);
}

void lookup_release(struct lookup *lookup) {
    if (lookup && atomic_fetch_sub(&lookup->owners, 1) == 1) destroy(lookup);
}

static void *run(void *argument) {
    struct lookup *lookup = argument;
    if (lookup->servers)
        discover_nodes(lookup->servers, lookup->cluster, lookup->auth, DISCOVERY_TIMEOUT_MS,
                       &lookup->discovery);
    else
        lookup->resolver_error = resolve(&lookup->address, 0, &lookup->endpoints);
    lookup->done = true;
    eventfd_write(lookup->descriptor, 1);
    lookup_release(lookup);
    return NULL;
}

static struct lookup *start(struct lookup *lookup, bool has_question) {
    pthread_t thread;
    lookup->owners = 2;
    lookup->descriptor = eventfd(0, EFD_CLOEXEC);
    if (!has_question || lookup->descriptor < 0 || !system_start_thread(&thread, run, lookup)) {
        destroy(lookup);
        return NULL;
    }
    pthread_detach(thread);
    return lookup;
}

struct lookup *lookup_name(const struct address *address) {
    struct lookup *lookup = calloc(1, sizeof *lookup);
    if (!lookup) return NULL;
    lookup->address = *address;
    return start(lookup, true);
}

struct lookup *lookup_cluster(const char *servers, const char *cluster, const char *auth) {
    struct lookup *lookup = calloc(1, sizeof *lookup);
    if (!lookup) return NULL;
    lookup->servers = strdup(servers);
    lookup->cluster = strdup(cluster);
    lookup->auth = auth ? strdup(auth) : NULL;
    return start(lookup, lookup->servers && lookup->cluster && (lookup->auth || !auth));
}
