#include "election/discover.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "election/lock.h"
#include "election/zookeeper.h"

/* The library leaves a silent server for the next after two thirds of the session's timeout. */
enum { MIN_SESSION_TIMEOUT_MS = 300, MAX_SESSION_TIMEOUT_MS = 3000, CLOSE_TIMEOUT_MS = 100 };

/* On the heap, as a caller's thread may have a small stack. */
struct lookup {
    struct lock lock;
    bool woken;
    struct election_request read;
    struct election_event event;
};

static void wake(void *context) {
    struct lookup *lookup = context;
    lock_acquire(&lookup->lock);
    lookup->woken = true;
    lock_notify(&lookup->lock);
    lock_release(&lookup->lock);
}

static bool await_event(struct lookup *lookup, struct zookeeper_link *link, uint64_t deadline_ms) {
    while (steady_now_ms() < deadline_ms) {
        if (zookeeper_link_take(link, &lookup->event)) return true;
        lock_acquire(&lookup->lock);
        if (!lookup->woken) lock_wait(&lookup->lock, deadline_ms);
        lookup->woken = false;
        lock_release(&lookup->lock);
    }
    return false;
}

static bool await_ballot(struct lookup *lookup, struct zookeeper_link *link, uint64_t deadline_ms,
                         struct discovery *found) {
    const struct election_event *event = &lookup->event;
    bool connected = false, reading = false;
    while (await_event(lookup, link, deadline_ms)) {
        if (event->cause[0]) memcpy(found->cause, event->cause, sizeof found->cause);
        switch (event->kind) {
        case ELECTION_BALLOT:
            return true;
        case ELECTION_REFUSED:
            if (connected && !event->conflict) return false;
            reading = false;
            break;
        case ELECTION_UNKNOWN:
            reading = false;
            break;
        case ELECTION_CONNECTED:
        case ELECTION_DISCONNECTED:
            connected = event->kind == ELECTION_CONNECTED;
            break;
        case ELECTION_DONE:
        case ELECTION_CHANGED:
            break;
        }
        if (connected && !reading) zookeeper_link_submit(link, &lookup->read);
        reading |= connected;
    }
    return false;
}

static void add_address(struct discovery *found, const struct identity *node) {
    if (!node->address[0] || found->address_count == MAX_NODES) return;
    for (size_t i = 0; i < found->address_count; i++)
        if (strcmp(found->addresses[i], node->address) == 0) return;
    memcpy(found->addresses[found->address_count++], node->address, sizeof node->address);
}

/* Members count too: a node goes on serving while it has no session. */
static void list_addresses(const struct ballot *ballot, struct discovery *found) {
    const struct view *view = &ballot->view;
    for (size_t i = 0; i < view->member_count; i++)
        if (view->members[i].incarnation == view->leader) add_address(found, &view->members[i]);
    for (size_t i = 0; i < ballot->candidate_count; i++)
        add_address(found, &ballot->candidates[i].identity);
    for (size_t i = 0; i < view->member_count; i++) add_address(found, &view->members[i]);
}

static bool passes_check(const char *what, const char *text, const char *complaint,
                         struct discovery *found) {
    if (complaint)
        snprintf(found->cause, sizeof found->cause, "%s \"%.40s\" %s", what, text, complaint);
    return !complaint;
}

static void look_up(struct lookup *lookup, const char *servers, const char *cluster,
                    const char *auth, uint32_t timeout_ms, struct discovery *found) {
    uint64_t deadline_ms = steady_now_ms() + timeout_ms;
    struct zookeeper_link *link = zookeeper_link_open(&(struct zookeeper_options){
        .servers = servers,
        .cluster = cluster,
        .auth = auth,
        .session_timeout_ms =
            MAX(MIN_SESSION_TIMEOUT_MS, MIN(timeout_ms / 2, MAX_SESSION_TIMEOUT_MS)),
        .wake = wake,
        .context = lookup});
    if (!link) return;

    snprintf(found->cause, sizeof found->cause, "no answer from ZooKeeper at %s", servers);
    if (await_ballot(lookup, link, deadline_ms, found)) {
        list_addresses(&lookup->event.ballot, found);
        snprintf(found->cause, sizeof found->cause,
                 "no node of the cluster \"%s\" is registered in ZooKeeper at %s", cluster,
                 servers);
    }
    uint64_t now_ms = steady_now_ms(), left_ms = deadline_ms - MIN(deadline_ms, now_ms);
    zookeeper_link_close_within(link, (uint32_t)MIN(left_ms, CLOSE_TIMEOUT_MS));
}

bool discover_nodes(const char *servers, const char *cluster, const char *auth, uint32_t timeout_ms,
                    struct discovery *found) {
    *found = (struct discovery){.cause = "no memory or thread to spare for asking ZooKeeper"};
    if (!passes_check("ZooKeeper", servers, zookeeper_check_servers(servers), found) ||
        !passes_check("cluster", cluster, zookeeper_check_cluster(cluster), found))
        return false;

    struct lookup *lookup = calloc(1, sizeof *lookup);
    if (!lookup) return false;
    lookup->lock = (struct lock)LOCK_INITIALIZER;
    lookup->read.kind = ELECTION_READ;
    look_up(lookup, servers, cluster, auth, timeout_ms, found);
    free(lookup);
    if (found->address_count) found->cause[0] = '\0';
    return found->address_count > 0;
}
