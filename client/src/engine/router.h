/* Chooses the node that requests go to. One link is current; the others are scouts.
 *
 * A survey dials every known node at once, so a dead one delays nothing. There is one when no link
 * is current, when the current link brings no results, and now and then while it ends at a
 * follower. */
#pragma once

#include "client/src/engine/known_nodes.h"
#include "client/src/engine/link.h"
#include "proto/client.pb-c.h"

struct backoff {
    uint64_t due_us, pause_us;
};

struct router {
    struct list links, closed;
    struct client_link *current;
    uint64_t cluster_id; /* the latest that a current link has shown */

    struct backoff redial; /* while no link is current, or it has stalled */
    struct backoff seek;   /* for the leader, while on a follower */
    uint64_t locate_due_us;
    uint64_t unserved_us; /* since when the current link owes results; UINT64_MAX if it does not */
    uint64_t patience_us; /* with a silent link whose node answers on another */
    uint64_t slack_us;    /* a Request owes nothing for this long */
    uint64_t random;

    bool discovers, discovering, wants_discovery;
    uint64_t discovery_due_us;

    bool denied;
    uint64_t denied_us;
    char trouble[448]; /* why there is no current link, for a person */
    struct known_nodes known;
};

enum router_load {
    ROUTER_IDLE,    /* there are no jobs */
    ROUTER_WANTED,  /* there are jobs, and moving costs nothing */
    ROUTER_WAITING, /* a Request is unanswered */
};

void router_init(struct router *router, bool discovers, uint64_t random_seed);
void router_free(struct router *router);

void router_heard(struct client_link *link, uint64_t now_us);
void router_take_route(struct router *router, struct client_link *link, const Wire__Route *route);

/* The current link has brought results, so old trouble is forgotten. */
void router_served(struct router *router);

/* The link moves to `closed`. */
void router_close(struct router *router, struct client_link *link);
void router_free_link(struct client_link *link);

/* Records why the link failed, for error messages. */
void router_blame(struct router *router, const struct client_link *link, const char *cause,
                  bool denied, uint64_t now_us);

void router_discovered(struct router *router, const char *const *addresses, size_t count,
                       const char *cause, uint64_t now_us);

/* The scout that should replace the current link now, or NULL. */
struct client_link *router_choose(struct router *router, enum router_load load, uint64_t now_us);

/* Close the current link first. */
void router_adopt(struct router *router, struct client_link *link, uint64_t now_us);

/* True, once, when a node has denied us and no other is about to accept. */
bool router_take_denial(struct router *router, uint64_t now_us);

/* Starts and ends scouts. Returns the time by which it wants the next turn. */
uint64_t router_turn(struct router *router, enum router_load load, uint64_t now_us);
