/* One handle of ZooKeeper's library, and so at most one session.
 *
 * Calls go in rounds: begin, send any number, which travel together and run in order, then wait.
 * One thread makes all calls, outside the lock. The library's threads report under it. */
#pragma once

#include <zookeeper/zookeeper.h>

#include "election/election.h"
#include "election/lock.h"
#include "election/servers.h"
#include "proto/base/slice.h"

enum { MAX_ROUND_CALLS = MAX_CANDIDATES, MAX_MULTI_OPERATIONS = 3 };

/* Filled once session_wait has returned true, and good until the next round. */
struct session_reply {
    struct session *session;
    int code;
    struct Stat stat;
    bool is_open_to_all; /* from session_get_acl */
    struct slice data;   /* a znode's data, or names that each end in NUL; the session owns it */
};

struct session {
    struct lock *lock;
    const char *auth;  /* USER:PASSWORD, or NULL */
    zhandle_t *handle; /* NULL while closed */
    bool has_sent_auth;

    /* Under the lock. */
    bool connected;
    bool expired; /* only closing is left */
    bool watch_fired;
    uint64_t connection_count;
    uint32_t granted_timeout_ms;
    size_t awaited_count;

    size_t reply_count;
    struct session_reply replies[MAX_ROUND_CALLS];
    zoo_op_result_t multi_results[MAX_MULTI_OPERATIONS];
};

/* Starts to connect. The session must be zero but for its lock and `auth`, or closed. */
bool session_open(struct session *session, const struct resolved_servers *servers,
                  uint32_t timeout_ms);

/* Takes 1.5 s if the server is silent, and leaks calls that were not waited for. */
void session_close(struct session *session);

/* Call it before any round. The library takes credentials only while it has a connection, and from
 * then on repeats them by itself. Wrong ones show later, as ZNOAUTH. */
int session_authenticate(struct session *session);

/* For what the session creates: closed to all others, if it has credentials. */
struct ACL_vector *session_acl(const struct session *session);

bool session_owns(const struct session *session, const struct Stat *znode);

void session_begin(struct session *session);
const struct session_reply *session_sync(struct session *session);
const struct session_reply *session_watch(struct session *session, const char *path);
const struct session_reply *session_get(struct session *session, const char *path, bool watch);
const struct session_reply *session_list(struct session *session, const char *path);
const struct session_reply *session_create(struct session *session, const char *path,
                                           struct slice data, int mode);
const struct session_reply *session_get_acl(struct session *session, const char *path);
const struct session_reply *session_set_acl(struct session *session, const char *path);
const struct session_reply *session_multi(struct session *session, const zoo_op_t *operations,
                                          int count);

/* Returns false if the session expired first. The library fails calls to a silent server itself. */
bool session_wait(struct session *session);
