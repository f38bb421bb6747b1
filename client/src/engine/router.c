#include "client/src/engine/router.h"

#include <stdio.h>
#include <stdlib.h>

#include "proto/base/random.h"
#include "proto/frame.h"

enum {
    TICK_US = 10000,
    STALL_US = 250000,     /* silence after which scouts go out */
    SUSPECT_US = 500000,   /* silence of a node, even to a scout, after which any other will do */
    PATIENCE_US = 3000000, /* it doubles at each move, so that a slow command can finish */
    DIAL_TIMEOUT_US = 2000000,
    LOCATE_EVERY_US = 50000,
    DISCOVER_EVERY_US = 500000,
    LEAST_REDIAL_US = 10000,
    MOST_REDIAL_US = 250000,
    LEAST_SEEK_US = 1000000,
    MOST_SEEK_US = 60000000,
};

void router_init(struct router *router, bool discovers, uint64_t random_seed) {
    *router = (struct router){.discovers = discovers, .random = random_seed};
    list_init(&router->links);
    list_init(&router->closed);
    router_served(router);
}

void router_free_link(struct client_link *link) {
    list_remove(&link->in_router);
    buffer_free(&link->output);
    free(link);
}

void router_free(struct router *router) {
    LIST_EACH (link, &router->links, struct client_link, in_router) router_free_link(link);
    LIST_EACH (link, &router->closed, struct client_link, in_router) router_free_link(link);
}

void router_heard(struct client_link *link, uint64_t now_us) {
    link->heard_us = now_us;
    if (link->state == CLIENT_LINK_READY) link->node->heard_us = now_us;
}

static bool is_same_cluster(const struct router *router, const struct known_node *node) {
    return node->cluster_id && node->cluster_id == router->cluster_id;
}

static void learn_addresses(struct router *router, const Wire__Route *route) {
    if (route->n_addresses) known_nodes_forget(&router->known, SOURCE_ROUTE);
    known_nodes_add(&router->known, SOURCE_ROUTE, route->leader_address);
    for (size_t i = 0; i < MIN(route->n_addresses, MAX_NODES); i++)
        known_nodes_add(&router->known, SOURCE_ROUTE, route->addresses[i]);
}

void router_take_route(struct router *router, struct client_link *link, const Wire__Route *route) {
    struct known_node *node = link->node;
    bool is_current = router->current && router->current->node == node;
    if (is_current && node->epoch != route->epoch) router->seek = (struct backoff){0};
    if (is_current && route->cluster_id) router->cluster_id = route->cluster_id;

    node->standing = *route->leader_address ? STANDING_FOLLOWS : STANDING_LEADERLESS;
    if (route->leads) node->standing = STANDING_LEADS;
    node->cluster_id = route->cluster_id;
    node->epoch = route->epoch;
    node->index = route->index;
    link->state = CLIENT_LINK_READY;
    link->locating = false;
    if (is_current ||
        (!router->current && (known_node_is_trusted(node) || is_same_cluster(router, node))))
        learn_addresses(router, route);
}

void router_served(struct router *router) {
    router->redial = (struct backoff){0};
    router->patience_us = PATIENCE_US;
    router->unserved_us = UINT64_MAX;
}

void router_close(struct router *router, struct client_link *link) {
    if (link == router->current) router->current = NULL;
    link->node->link_count--;
    if (link->state == CLIENT_LINK_WANTED) {
        router_free_link(link);
        return;
    }
    link->state = CLIENT_LINK_CLOSED;
    link->payload.length = link->output.length = 0;
    list_remove(&link->in_router);
    list_append(&router->closed, &link->in_router);
}

void router_blame(struct router *router, const struct client_link *link, const char *cause,
                  bool denied, uint64_t now_us) {
    if (router->denied || !(link == router->current || known_node_is_trusted(link->node))) return;
    snprintf(router->trouble, sizeof router->trouble, "%.180s: %.256s", link->node->address, cause);
    router->denied = denied && !router->current;
    router->denied_us = now_us;
}

void router_discovered(struct router *router, const char *const *addresses, size_t count,
                       const char *cause, uint64_t now_us) {
    router->discovering = false;
    router->discovery_due_us = now_us + DISCOVER_EVERY_US;
    if (count == 0) {
        if (!router->denied) snprintf(router->trouble, sizeof router->trouble, "%s", cause);
        return;
    }
    known_nodes_forget(&router->known, SOURCE_DISCOVERED);
    for (size_t i = 0; i < count; i++)
        known_nodes_add(&router->known, SOURCE_DISCOVERED, addresses[i]);
    router->redial.due_us = now_us;
}

/* A node that answers only with verdicts has stalled too, however short the timeouts are. */
static bool is_stalled(const struct router *router, enum router_load load, uint64_t now_us) {
    return load != ROUTER_IDLE && router->current && now_us > router->unserved_us &&
           now_us - router->unserved_us >= STALL_US;
}

static bool is_suspect(const struct router *router, uint64_t now_us) {
    return now_us >= router->current->node->heard_us + router->slack_us + SUSPECT_US;
}

/* True if the current link, if there is one, brings no answers. */
static bool is_adrift(const struct router *router, enum router_load load, uint64_t now_us) {
    return !router->current || router->current->node->standing == STANDING_LEADERLESS ||
           is_stalled(router, load, now_us);
}

/* Only an address that the user vouched for may take us to another cluster id, as after a reset. */
static bool is_eligible(const struct router *router, const struct client_link *link, bool adrift,
                        uint64_t now_us) {
    return link != router->current && link->state == CLIENT_LINK_READY &&
           now_us < link->heard_us + STALL_US &&
           (is_same_cluster(router, link->node) || (adrift && known_node_is_trusted(link->node)));
}

struct client_link *router_choose(struct router *router, enum router_load load, uint64_t now_us) {
    bool adrift = is_adrift(router, load, now_us);
    struct client_link *best = NULL, *current = router->current;
    LIST_EACH (link, &router->links, struct client_link, in_router) {
        if (is_eligible(router, link, adrift, now_us) &&
            (!best || known_node_outranks(link->node, best->node)))
            best = link;
    }
    if (!best || !current) return best;
    if (known_node_outranks(best->node, current->node))
        return adrift || load != ROUTER_WAITING ? best : NULL;
    if (load != ROUTER_WAITING || !is_stalled(router, load, now_us)) return NULL;
    if (is_suspect(router, now_us)) return best;

    if (best->node->standing == STANDING_LEADERLESS ||
        now_us < current->heard_us + router->patience_us)
        return NULL;
    router->patience_us *= 2;
    return best;
}

void router_adopt(struct router *router, struct client_link *link, uint64_t now_us) {
    router->current = link;
    if (link->node->cluster_id) router->cluster_id = link->node->cluster_id;
    router->seek = (struct backoff){0};
    router->unserved_us = UINT64_MAX;
    router->denied = false;
    router->trouble[0] = '\0';
    router_heard(link, now_us);
}

bool router_take_denial(struct router *router, uint64_t now_us) {
    if (!router->denied) return false;
    if (!list_is_empty(&router->links) && now_us < router->denied_us + STALL_US) return false;
    router->denied = false;
    router->redial = (struct backoff){0};
    return true;
}

/* True if it is time to try again. The jitter keeps many clients from doing so in step. */
static bool back_off(struct router *router, struct backoff *backoff, uint64_t least_us,
                     uint64_t most_us, uint64_t now_us) {
    if (now_us < backoff->due_us) return false;
    backoff->pause_us = MIN(MAX(2 * backoff->pause_us, least_us), most_us);
    backoff->due_us =
        now_us + backoff->pause_us - random_below(&router->random, backoff->pause_us / 4);
    return true;
}

/* A second link to the current node tells a busy node from a frozen one. */
static void survey(struct router *router, bool current_too, uint64_t now_us) {
    for (size_t i = 0; i < COUNT_OF(router->known.nodes); i++) {
        struct known_node *node = &router->known.nodes[i];
        bool is_current = router->current && router->current->node == node;
        if (is_current ? !current_too || node->link_count > 1 : !node->sources || node->link_count)
            continue;
        struct client_link *link = malloc(sizeof *link);
        if (!link) return;
        *link = (struct client_link){.node = node, .heard_us = now_us};
        node->link_count++;
        list_append(&router->links, &link->in_router);
    }
}

static void locate(struct client_link *link) {
    Wire__Locate locate = WIRE__LOCATE__INIT;
    if (!link->locating && frame_try_write(&link->output, FRAME_LOCATE, &locate.base, SLICE("")))
        link->locating = link->has_news = true;
}

/* Through a stall the scouts stay, and keep asking. Otherwise only a better node's stays, until
 * the Request is answered. */
static void tend_scouts(struct router *router, bool stalled, uint64_t now_us) {
    bool asking = stalled && now_us >= router->locate_due_us;
    if (asking) router->locate_due_us = now_us + LOCATE_EVERY_US;
    LIST_EACH (link, &router->links, struct client_link, in_router) {
        if (link == router->current) continue;
        if (now_us >= link->heard_us + DIAL_TIMEOUT_US) {
            router_blame(router, link, "no answer", false, now_us);
            router_close(router, link);
        } else if (link->state != CLIENT_LINK_READY) {
            continue;
        } else if (stalled) {
            if (asking) locate(link);
        } else if (!router->current || !is_eligible(router, link, false, now_us) ||
                   !known_node_outranks(link->node, router->current->node)) {
            router_close(router, link);
        }
    }
}

static bool has_scouts(const struct router *router) {
    return router->current ? router->links.next != router->links.previous
                           : !list_is_empty(&router->links);
}

/* True if the current node is silent, there is nobody to dial, or a few surveys found nobody. */
static bool known_nodes_fail(const struct router *router, uint64_t now_us) {
    if (router->current) return is_suspect(router, now_us);
    return !has_scouts(router) || router->redial.pause_us > 4 * (uint64_t)LEAST_REDIAL_US;
}

static void look_for_nodes(struct router *router, bool stalled, uint64_t now_us) {
    if (!router->denied &&
        back_off(router, &router->redial, LEAST_REDIAL_US, MOST_REDIAL_US, now_us))
        survey(router, stalled, now_us);

    if (router->discovers && !router->discovering && known_nodes_fail(router, now_us) &&
        now_us >= router->discovery_due_us)
        router->discovering = router->wants_discovery = true;
}

uint64_t router_turn(struct router *router, enum router_load load, uint64_t now_us) {
    if (load == ROUTER_WAITING)
        router->unserved_us = MIN(router->unserved_us, now_us + router->slack_us);
    bool stalled = is_stalled(router, load, now_us);
    bool searching = load != ROUTER_IDLE && is_adrift(router, load, now_us);
    if (has_scouts(router)) tend_scouts(router, stalled, now_us);

    if (searching)
        look_for_nodes(router, stalled, now_us);
    else if (load != ROUTER_IDLE && router->current->node->standing != STANDING_LEADS &&
             back_off(router, &router->seek, LEAST_SEEK_US, MOST_SEEK_US, now_us))
        survey(router, false, now_us);

    if (searching || has_scouts(router)) return now_us + TICK_US;
    return load == ROUTER_WAITING ? router->unserved_us + STALL_US : UINT64_MAX;
}
