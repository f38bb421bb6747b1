/* All the client's logic: batching, tickets, retries, deadlines and the choice of node.
 *
 * It reads no clock, opens no socket and takes no lock. The host reports what happened, with the
 * time on any steady clock. Before it sleeps, it calls engine_turn and then takes actions until
 * there are none, so no step is ever re-entered. The handshake is the host's job. */
#pragma once

#include "client/src/engine/link.h"
#include "client/src/near/near.h"
#include "client/src/operations/job.h"
#include "proto/frame.h"

struct engine;

struct engine_config {
    const char *const *addresses; /* at most MAX_NODES; they are copied */
    size_t address_count;
    bool discovers;       /* the host can look nodes up in ZooKeeper */
    uint64_t random_seed; /* all the randomness that it gets; the session comes from it */
    uint64_t slack_us;    /* how long a healthy node may keep a Request waiting */
    struct near_config near;
};

struct engine_action {
    enum engine_action_kind {
        ENGINE_FINISH,   /* `job` has all its results */
        ENGINE_DIAL,     /* connect `link` to `address`, shake hands, then report its frames */
        ENGINE_SEND,     /* `link` has new output */
        ENGINE_CLOSE,    /* close `link` and forget it; each dialled link ends so, once */
        ENGINE_DISCOVER, /* look the nodes up, and call engine_discovered */
    } kind;
    struct client_job *job;
    struct client_link *link;
    const char *address;
};

/* NULL means no memory. */
struct engine *engine_open(const struct engine_config *config);

/* Unfinished jobs are forgotten, and all links are freed. */
void engine_close(struct engine *engine);

/* NULL if there is none. With one, time must be above 0, and the host turns the engine and reports
 * frames also while it has no job. */
struct near_cache *engine_near(const struct engine *engine);

void engine_submit(struct engine *engine, struct client_job *job, uint64_t now_us);
bool engine_has_jobs(const struct engine *engine);

/* A frame that came after the handshake. The first is a Route. */
void engine_link_frame(struct engine *engine, struct client_link *link, const struct frame *frame,
                       uint64_t now_us);

/* Part of a large frame has moved, or the node's name is being resolved: this is not silence. */
void engine_link_progress(struct engine *engine, struct client_link *link, uint64_t now_us);

/* The connection failed or ended; ENGINE_CLOSE follows. `denied` means that the handshake failed
 * over the password, the cluster's name or the version. */
void engine_link_failed(struct engine *engine, struct client_link *link, const char *cause,
                        bool denied, uint64_t now_us);

/* `cause` says why, if `count` is 0. */
void engine_discovered(struct engine *engine, const char *const *addresses, size_t count,
                       const char *cause, uint64_t now_us);

/* Runs timers, and sends what is waiting. Returns the time by which it wants the next turn, which
 * is UINT64_MAX once it has no job, no connection in the making and no copy to serve. */
uint64_t engine_turn(struct engine *engine, uint64_t now_us);

bool engine_next_action(struct engine *engine, struct engine_action *action);
