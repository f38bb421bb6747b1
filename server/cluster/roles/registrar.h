/* The conversation with ZooKeeper: one request at a time, a fresh ballot after every change, and a
 * change of the view kept in doubt until ZooKeeper shows that it can no longer land (Z1, Z3). */
#pragma once

#include "election/election.h"

struct partition;

struct registrar {
    bool connected;
    uint64_t connected_boot_us;
    char trouble[CAUSE_BYTES];

    struct ballot ballot;
    bool stale;            /* something may have changed since the last read was requested */
    uint64_t read_boot_us; /* when the ballot was requested */
    uint64_t requested_boot_us, retry_boot_us;
    bool busy;
    struct election_request request;

    /* The change of the view that is unanswered or in doubt. */
    enum {
        CHANGE_NONE,
        CHANGE_SENT,
        CHANGE_IN_DOUBT,
        CHANGE_ORPHANED, /* a creation in doubt from an earlier session: it needs fresh grounds */
    } change;
    struct election_request change_request;
};

void registrar_init(struct registrar *registrar);
void registrar_take_event(struct partition *node, const struct election_event *event);

/* Reads or resends, if that is called for. */
void registrar_advance(struct partition *node);

/* Has the ballot read again if it is older than that, but never ahead of a resend. */
void registrar_refresh(struct partition *node, uint64_t max_age_us);

/* Whether the ballot is current, and one of the requests below may be made. */
bool registrar_is_ready(const struct registrar *registrar);

/* Whether the last view seen is in ZooKeeper, with no change of ours that could still land. */
bool registrar_view_is_settled(const struct registrar *registrar);

void registrar_enqueue(struct partition *node);
void registrar_withdraw(struct partition *node, const struct candidate *own);

/* Deletes another node's znode, unless the view has changed since the ballot (D1). */
void registrar_accuse(struct partition *node, const struct candidate *accused);

/* Replaces the ballot's view, or creates it. node_learn_view hears how it went. */
void registrar_write_view(struct partition *node, const struct view *view);
