/* Carries election.h's requests to a real ZooKeeper, on a thread of its own.
 *
 * It decides nothing and resends nothing, but it keeps a session by itself: it may be opened before
 * ZooKeeper or its name exists, follows changed addresses, and replaces a session that expired or
 * cannot be resumed. CONNECTED follows every connection, and DISCONNECTED every new cause for
 * having none. Watches may be lost meanwhile, so read after each CONNECTED. It prints nothing. */
#pragma once

#include "election/election.h"

struct zookeeper_link;

struct zookeeper_options {
    const char *servers; /* HOST[:PORT][,...][/chroot] */
    const char *cluster;
    const char *auth;            /* USER:PASSWORD, which alone may then touch the znodes; or NULL */
    uint32_t session_timeout_ms; /* asked for; ZooKeeper may grant another */
    /* Says that events are waiting. Runs on any thread, from open until close returns, and must
     * not block: uv_async_send fits. One call may stand for several events. */
    void (*wake)(void *context);
    void *context;
};

/* Each returns NULL for good text, or a constant complaint written to follow the quoted text. */
const char *zookeeper_check_servers(const char *servers);
const char *zookeeper_check_cluster(const char *cluster);

/* Takes NULL too. Its complaint stands alone, since the text is secret. */
const char *zookeeper_check_auth(const char *auth);

/* Returns at once, having copied the options. NULL if they fail the checks above, or if the system
 * has no memory or thread to spare. */
struct zookeeper_link *zookeeper_link_open(const struct zookeeper_options *options);

/* Copies the request and returns at once. Take its answer before submitting the next. */
void zookeeper_link_submit(struct zookeeper_link *link, const struct election_request *request);

/* Takes the oldest event, or returns false. After a wake-up, call it until it does. */
bool zookeeper_link_take(struct zookeeper_link *link, struct election_event *event);

/* Ends the session, which removes its znodes, and frees the link. An unanswered request may or may
 * not be applied. Blocks for milliseconds when ZooKeeper is healthy, and at most a second when it
 * is not. */
void zookeeper_link_close(struct zookeeper_link *link);

/* The same, with another bound. What is left to do by then is finished in the background. */
void zookeeper_link_close_within(struct zookeeper_link *link, uint32_t timeout_ms);
