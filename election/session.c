#include "election/session.h"

#include <assert.h>
#include <stdlib.h>

enum { LAST_REPLIES_MS = 100 };

static void ignore_log_line(const char *line) {
    (void)line;
}

static void on_event(zhandle_t *handle, int type, int state, const char *path, void *context) {
    (void)path;
    struct session *session = context;
    lock_acquire(session->lock);
    if (type != ZOO_SESSION_EVENT) {
        session->watch_fired = true;
    } else if (state == ZOO_CONNECTED_STATE) {
        session->connected = true;
        session->connection_count++;
        session->granted_timeout_ms = (uint32_t)zoo_recv_timeout(handle);
    } else {
        session->connected = false;
        session->expired |= state == ZOO_EXPIRED_SESSION_STATE || state == ZOO_AUTH_FAILED_STATE;
    }
    lock_notify(session->lock);
    lock_release(session->lock);
}

bool session_open(struct session *session, const struct resolved_servers *servers,
                  uint32_t timeout_ms) {
    session->handle = zookeeper_init2(servers->list + 1, on_event, (int)MIN(timeout_ms, INT32_MAX),
                                      NULL, session, 0, ignore_log_line);
    if (session->handle) zoo_set_servers_resolution_delay(session->handle, -1);
    return session->handle != NULL;
}

void session_close(struct session *session) {
    if (session->handle) zookeeper_close(session->handle);
    session->handle = NULL;
    session->has_sent_auth = false;
    session_begin(session);
    lock_acquire(session->lock);
    session->connected = session->expired = session->watch_fired = false;
    session->awaited_count = 0;
    lock_release(session->lock);
}

int session_authenticate(struct session *session) {
    if (!session->auth || session->has_sent_auth) return ZOK;
    int code = zoo_add_auth(session->handle, "digest", session->auth, (int)strlen(session->auth),
                            NULL, NULL);
    session->has_sent_auth = code == ZOK;
    return code;
}

struct ACL_vector *session_acl(const struct session *session) {
    return session->auth ? &ZOO_CREATOR_ALL_ACL : &ZOO_OPEN_ACL_UNSAFE;
}

bool session_owns(const struct session *session, const struct Stat *znode) {
    return znode->ephemeralOwner == zoo_client_id(session->handle)->client_id;
}

void session_begin(struct session *session) {
    while (session->reply_count) free((char *)session->replies[--session->reply_count].data.bytes);
}

bool session_wait(struct session *session) {
    lock_acquire(session->lock);
    while (session->awaited_count && !session->expired) lock_wait(session->lock, NO_DEADLINE);
    /* The library now fails what it holds, but may forget a call that came as the session ended. */
    uint64_t deadline_ms = steady_now_ms() + LAST_REPLIES_MS;
    while (session->awaited_count && lock_wait(session->lock, deadline_ms)) continue;
    bool complete = session->awaited_count == 0;
    lock_release(session->lock);
    return complete;
}

static struct session_reply *expect_reply(struct session *session) {
    assert(session->reply_count < MAX_ROUND_CALLS);
    struct session_reply *reply = &session->replies[session->reply_count++];
    *reply = (struct session_reply){.session = session};
    lock_acquire(session->lock);
    session->awaited_count++;
    lock_release(session->lock);
    return reply;
}

static void on_done(int code, const void *context) {
    struct session_reply *reply = (struct session_reply *)context;
    struct session *session = reply->session;
    lock_acquire(session->lock);
    if (reply->code == ZOK) reply->code = code;
    if (--session->awaited_count == 0) lock_notify(session->lock);
    lock_release(session->lock);
}

/* A call that the library did not take gets no completion from it. */
static const struct session_reply *sent(struct session_reply *reply, int code) {
    if (code != ZOK) on_done(code, reply);
    return reply;
}

static void keep(const void *context, const char *bytes, size_t length) {
    struct session_reply *reply = (struct session_reply *)context;
    char *grown = realloc((char *)reply->data.bytes, reply->data.length + length);
    if (!grown) {
        reply->code = ZSYSTEMERROR;
        return;
    }
    memcpy(grown + reply->data.length, bytes, length);
    reply->data = (struct slice){grown, reply->data.length + length};
}

static void on_stat(int code, const struct Stat *stat, const void *context) {
    if (code == ZOK) ((struct session_reply *)context)->stat = *stat;
    on_done(code, context);
}

static void on_data(int code, const char *data, int length, const struct Stat *stat,
                    const void *context) {
    if (code == ZOK && length > 0) keep(context, data, (size_t)length);
    on_stat(code, stat, context);
}

static void on_name(int code, const char *name, const void *context) {
    if (code == ZOK) keep(context, name, strlen(name) + 1);
    on_done(code, context);
}

static void on_names(int code, const struct String_vector *names, const void *context) {
    for (int i = 0; code == ZOK && i < names->count; i++)
        keep(context, names->data[i], strlen(names->data[i]) + 1);
    on_done(code, context);
}

static void on_acl(int code, struct ACL_vector *acl, struct Stat *stat, const void *context) {
    struct session_reply *reply = (struct session_reply *)context;
    for (int i = 0; code == ZOK && i < acl->count; i++)
        reply->is_open_to_all |=
            acl->data[i].perms == ZOO_PERM_ALL && strcmp(acl->data[i].id.scheme, "world") == 0;
    on_stat(code, stat, context);
}

const struct session_reply *session_sync(struct session *session) {
    struct session_reply *reply = expect_reply(session);
    return sent(reply, zoo_async(session->handle, "/", on_name, reply));
}

const struct session_reply *session_watch(struct session *session, const char *path) {
    struct session_reply *reply = expect_reply(session);
    return sent(reply, zoo_aexists(session->handle, path, true, on_stat, reply));
}

const struct session_reply *session_get(struct session *session, const char *path, bool watch) {
    struct session_reply *reply = expect_reply(session);
    return sent(reply, zoo_aget(session->handle, path, watch, on_data, reply));
}

const struct session_reply *session_list(struct session *session, const char *path) {
    struct session_reply *reply = expect_reply(session);
    return sent(reply, zoo_aget_children(session->handle, path, false, on_names, reply));
}

const struct session_reply *session_create(struct session *session, const char *path,
                                           struct slice data, int mode) {
    struct session_reply *reply = expect_reply(session);
    return sent(reply, zoo_acreate(session->handle, path, data.bytes, (int)data.length,
                                   session_acl(session), mode, on_name, reply));
}

const struct session_reply *session_get_acl(struct session *session, const char *path) {
    struct session_reply *reply = expect_reply(session);
    return sent(reply, zoo_aget_acl(session->handle, path, on_acl, reply));
}

const struct session_reply *session_set_acl(struct session *session, const char *path) {
    struct session_reply *reply = expect_reply(session);
    return sent(reply,
                zoo_aset_acl(session->handle, path, -1, session_acl(session), on_done, reply));
}

const struct session_reply *session_multi(struct session *session, const zoo_op_t *operations,
                                          int count) {
    assert(count <= MAX_MULTI_OPERATIONS);
    struct session_reply *reply = expect_reply(session);
    return sent(reply, zoo_amulti(session->handle, count, operations, session->multi_results,
                                  on_done, reply));
}
