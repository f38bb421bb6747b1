#include "election/zookeeper.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "election/znodes.h"

enum { RESOLVE_EVERY_MS = 500, FIRST_PATIENCE_MS = 900, CLOSE_TIMEOUT_MS = 1000 };

/* An event replaces an untaken one of its sort, which bounds the queue and loses no news. */
enum slot { SLOT_ANSWER, SLOT_CHANGED, SLOT_CONNECTED, SLOT_DISCONNECTED, SLOT_COUNT };

struct zookeeper_link {
    struct servers servers;
    char servers_text[96]; /* for messages */
    char auth[MAX_PASSWORD_BYTES + 1];
    uint32_t session_timeout_ms;
    void (*wake)(void *context);
    void *context;
    pthread_t worker;

    /* All else is under the lock, which the worker releases only for calls that block. */
    struct lock lock;
    bool closing, worker_finished, worker_abandoned;

    struct session session;
    struct znodes znodes;
    struct resolved_servers session_servers;
    uint64_t session_number;
    uint64_t resolve_at_ms, replace_at_ms; /* these count only while disconnected */
    uint64_t patience_ms;                  /* with a handle that has no session yet */

    /* What the owner has been told. */
    bool connected;
    uint64_t connection_count;
    char cause[CAUSE_BYTES];

    bool has_request;
    struct election_request request;
    uint64_t posted_count;
    struct {
        uint64_t order; /* 0 when empty */
        struct election_event event;
    } slots[SLOT_COUNT];
};

static void post(struct zookeeper_link *link, enum slot slot, const struct election_event *event) {
    link->slots[slot].event = *event;
    link->slots[slot].order = ++link->posted_count;
    if (!link->closing) link->wake(link->context);
}

static void post_kind(struct zookeeper_link *link, enum slot slot, enum election_event_kind kind,
                      const char *cause) {
    struct election_event event = {.kind = kind};
    snprintf(event.cause, sizeof event.cause, "%s", cause);
    post(link, slot, &event);
}

static void report_disconnected(struct zookeeper_link *link, const char *what, const char *detail) {
    char cause[CAUSE_BYTES];
    snprintf(cause, sizeof cause, "%s ZooKeeper at %s%s%s", what, link->servers_text,
             detail ? ": " : "", detail ? detail : "");
    link->connected = false;
    if (strcmp(cause, link->cause) == 0) return;
    memcpy(link->cause, cause, sizeof cause);
    post_kind(link, SLOT_DISCONNECTED, ELECTION_DISCONNECTED, cause);
}

static void report_connected(struct zookeeper_link *link) {
    link->connected = true;
    link->connection_count = link->session.connection_count;
    link->cause[0] = '\0';
    link->patience_ms = 0;
    post_kind(link, SLOT_CONNECTED, ELECTION_CONNECTED, "");
}

static void report_lost_connection(struct zookeeper_link *link) {
    report_disconnected(link, "lost the connection to", NULL);
    link->resolve_at_ms = steady_now_ms() + RESOLVE_EVERY_MS;
    link->replace_at_ms = steady_now_ms() + link->session.granted_timeout_ms;
}

static void close_session(struct zookeeper_link *link) {
    lock_release(&link->lock);
    session_close(&link->session);
    lock_acquire(&link->lock);
}

/* A server that is just starting may accept a connection and never answer it. A new handle has
 * nothing to lose, so it is given little time at first. */
static void replace_session(struct zookeeper_link *link, const struct resolved_servers *servers) {
    close_session(link);
    link->session_servers = *servers;
    link->session_number++;
    link->patience_ms =
        MIN(MAX(2 * link->patience_ms, FIRST_PATIENCE_MS), link->session_timeout_ms);
    link->replace_at_ms = steady_now_ms() + link->patience_ms;
    lock_release(&link->lock);
    bool opened = session_open(&link->session, servers, link->session_timeout_ms);
    lock_acquire(&link->lock);
    if (!opened) report_disconnected(link, "cannot open a socket to", NULL);
}

/* The library redials by itself. But it knows no new address, and a wiped server turns an old
 * session away without ever saying that it has expired. */
static void help_to_connect(struct zookeeper_link *link) {
    struct resolved_servers found;
    lock_release(&link->lock);
    const char *failure = servers_resolve(&link->servers, &found);
    lock_acquire(&link->lock);
    link->resolve_at_ms = steady_now_ms() + RESOLVE_EVERY_MS;
    if (link->session.connected || link->closing) return;

    bool is_open = link->session.handle != NULL;
    bool is_overdue = steady_now_ms() >= link->replace_at_ms;
    if (failure) {
        report_disconnected(link, "cannot look up", failure);
        if (is_open && is_overdue) replace_session(link, &link->session_servers);
        return;
    }
    if (is_open) report_disconnected(link, "cannot connect to", NULL);
    if (!is_open || is_overdue || !servers_include_all(&link->session_servers, &found))
        replace_session(link, &found);
}

static void drop_expired_session(struct zookeeper_link *link) {
    report_disconnected(link, "the session expired in", NULL);
    close_session(link);
    link->resolve_at_ms = steady_now_ms();
}

static bool refuse_if_unsendable(struct zookeeper_link *link) {
    const struct election_request *request = &link->request;
    if (!link->connected)
        post_kind(link, SLOT_ANSWER, ELECTION_REFUSED,
                  link->cause[0] ? link->cause : "not yet connected to ZooKeeper");
    else if (request->kind != ELECTION_READ && request->session != link->session_number)
        post_kind(link, SLOT_ANSWER, ELECTION_REFUSED, "the ZooKeeper session has changed");
    else
        return false;
    return true;
}

static void answer_request(struct zookeeper_link *link) {
    link->has_request = false;
    if (refuse_if_unsendable(link)) return;
    struct election_event answer;
    lock_release(&link->lock);
    znodes_perform(&link->znodes, &link->request, &answer);
    lock_acquire(&link->lock);
    answer.ballot.session = link->session_number;
    post(link, SLOT_ANSWER, &answer);
}

/* A watch that fires during a read is reported after that read's ballot, never before it. */
static void take_next_step(struct zookeeper_link *link) {
    struct session *session = &link->session;
    if (session->expired) {
        drop_expired_session(link);
    } else if (link->connected && !session->connected) {
        report_lost_connection(link);
    } else if (session->connected && session->connection_count != link->connection_count) {
        report_connected(link);
    } else if (session->watch_fired) {
        session->watch_fired = false;
        post_kind(link, SLOT_CHANGED, ELECTION_CHANGED, "");
    } else if (link->has_request) {
        answer_request(link);
    } else if (!link->connected && steady_now_ms() >= link->resolve_at_ms) {
        help_to_connect(link);
    } else {
        lock_wait(&link->lock, link->connected ? NO_DEADLINE : link->resolve_at_ms);
    }
}

static void *work(void *context) {
    struct zookeeper_link *link = context;
    lock_acquire(&link->lock);
    while (!link->closing) take_next_step(link);
    close_session(link);
    explicit_bzero(link->auth, sizeof link->auth);
    link->worker_finished = true;
    bool abandoned = link->worker_abandoned;
    lock_notify(&link->lock);
    lock_release(&link->lock);
    if (abandoned) free(link);
    return NULL;
}

/* The worker, and the library's threads after it, take none of the process's signals. */
static bool start_worker(struct zookeeper_link *link) {
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int failure = pthread_create(&link->worker, NULL, work, link);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return !failure;
}

const char *zookeeper_check_auth(const char *auth) {
    if (!auth) return NULL;
    const char *colon = strchr(auth, ':');
    if (colon && colon > auth && colon[1] && strlen(auth) <= MAX_PASSWORD_BYTES) return NULL;
    return "the credentials for ZooKeeper must be USER:PASSWORD, in at most 4096 bytes";
}

struct zookeeper_link *zookeeper_link_open(const struct zookeeper_options *options) {
    struct zookeeper_link *link = calloc(1, sizeof *link);
    if (!link) return NULL;
    if (servers_parse(options->servers, &link->servers)) goto fail;
    if (zookeeper_check_cluster(options->cluster) || zookeeper_check_auth(options->auth)) goto fail;

    snprintf(link->servers_text, sizeof link->servers_text, "%s", options->servers);
    link->session_timeout_ms = options->session_timeout_ms;
    link->wake = options->wake;
    link->context = options->context;
    link->lock = (struct lock)LOCK_INITIALIZER;
    link->session.lock = &link->lock;
    if (options->auth)
        link->session.auth = memcpy(link->auth, options->auth, strlen(options->auth));
    znodes_init(&link->znodes, &link->session, link->servers.chroot, options->cluster);
    if (start_worker(link)) return link;
fail:
    free(link);
    return NULL;
}

void zookeeper_link_submit(struct zookeeper_link *link, const struct election_request *request) {
    lock_acquire(&link->lock);
    link->request = *request;
    /* Refused here, since a disconnected worker may be waiting for the resolver. */
    link->has_request = !refuse_if_unsendable(link);
    lock_notify(&link->lock);
    lock_release(&link->lock);
}

bool zookeeper_link_take(struct zookeeper_link *link, struct election_event *event) {
    lock_acquire(&link->lock);
    size_t oldest = SLOT_COUNT;
    for (size_t i = 0; i < SLOT_COUNT; i++) {
        uint64_t order = link->slots[i].order;
        if (order && (oldest == SLOT_COUNT || order < link->slots[oldest].order)) oldest = i;
    }
    if (oldest != SLOT_COUNT) {
        *event = link->slots[oldest].event;
        link->slots[oldest].order = 0;
    }
    lock_release(&link->lock);
    return oldest != SLOT_COUNT;
}

void zookeeper_link_close_within(struct zookeeper_link *link, uint32_t timeout_ms) {
    uint64_t deadline_ms = steady_now_ms() + timeout_ms;
    pthread_t worker = link->worker;
    lock_acquire(&link->lock);
    link->closing = true;
    lock_notify(&link->lock);
    while (!link->worker_finished && lock_wait(&link->lock, deadline_ms)) continue;
    bool abandoned = link->worker_abandoned = !link->worker_finished;
    lock_release(&link->lock);

    if (abandoned) {
        pthread_detach(worker);
    } else {
        pthread_join(worker, NULL);
        free(link);
    }
}

void zookeeper_link_close(struct zookeeper_link *link) {
    zookeeper_link_close_within(link, CLOSE_TIMEOUT_MS);
}
