/* ZooKeeper's side: the znodes, the sessions that own them, and the watches on them. */
#pragma once

#include "election/election.h"
#include "tests/sim/network/network.h"

enum { MOST_SESSIONS = 256 };

struct zk_server {
    unsigned outages; /* it runs while there are none */
    struct timer tick;

    int32_t view_version; /* or NO_VIEW */
    struct view view;
    int32_t next_sequence;
    size_t znode_count;
    struct znode {
        struct identity identity;
        int32_t sequence;
        uint64_t session;
    } znodes[MAX_CANDIDATES]; /* lowest first */

    uint64_t last_session, last_wiped_session;
    size_t session_count;
    struct zk_session {
        uint64_t id, heard_us;
    } sessions[MOST_SESSIONS];

    struct list strays; /* requests whose senders have given up on them */
};

void zk_server_init(struct world *world);
void zk_server_free(struct world *world);

/* An outage keeps the data, and gives every session its full time again. */
void zk_server_stop(struct world *world);
void zk_server_resume(struct world *world);
void zk_server_wipe(struct world *world);

uint64_t zk_session_open(struct world *world);
void zk_session_end(struct world *world, uint64_t session);

/* Keeps the session alive. False if it has ended. */
bool zk_session_touch(struct world *world, uint64_t session);

/* Fills in the kind, `conflict`, and the ballot of a read. */
void zk_server_perform(struct world *world, unsigned node, const struct election_request *request,
                       struct election_event *answer);

/* The request lands after the delay, if its session is still alive, and nobody gets the answer. */
void zk_server_take_stray(struct world *world, unsigned node,
                          const struct election_request *request, uint64_t delay_us);
