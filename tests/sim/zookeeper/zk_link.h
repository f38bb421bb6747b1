/* A node's link to ZooKeeper, as election/zookeeper.c and the client library keep it: it notices
 * silence late, keeps its session across connections, and replaces one that cannot reconnect. */
#pragma once

#include "election/election.h"
#include "tests/sim/timers.h"

enum zk_slot { ZK_ANSWER, ZK_CHANGED, ZK_CONNECTED, ZK_DISCONNECTED, ZK_SLOT_COUNT };

struct zk_link {
    struct timer timer; /* a packet arrives, or it is time to redial */
    uint64_t session;   /* 0 for none */
    bool connected;
    uint64_t heard_us, replace_at_us;

    enum { ZK_IDLE, ZK_ASKING, ZK_ANSWERING } exchange;
    bool is_barred; /* the request was sent into an obstacle */
    bool watches_view, watch_fired;
    int32_t watched_sequences[2];

    /* An event replaces an untaken one of its sort. */
    uint64_t posted_count, slot_orders[ZK_SLOT_COUNT];

    struct election_request request;
    struct election_event answer, notice;
};

void zk_link_open(struct world *world, struct zk_link *link);

/* Unless it closes cleanly and in reach of ZooKeeper, its session lingers. */
void zk_link_close(struct world *world, struct zk_link *link, bool cleanly);

void zk_link_submit(struct world *world, struct zk_link *link,
                    const struct election_request *request);

/* NULL if there is none. It lasts until the next call. */
const struct election_event *zk_link_take(struct zk_link *link);

/* Pings, redials or gives up, as the time calls for. */
void zk_link_attend(struct world *world, struct zk_link *link);

/* The connection breaks. A request on it is lost, lands unanswered, or lands much later. */
void zk_link_break(struct world *world, struct zk_link *link);

/* These fire its watches. */
void zk_link_note_view(struct world *world, struct zk_link *link);
void zk_link_note_removal(struct world *world, struct zk_link *link, int32_t sequence);
