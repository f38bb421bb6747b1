/* ZooKeeper as the cluster sees it: requests go in, one at a time, and events come out.
 *
 *   /zcache/<cluster>/election/n-<sequence>   one ephemeral znode for each candidate
 *   /zcache/<cluster>/view                    who leads and who is in sync
 *
 * These are plain data, so the simulator can stand in for election/zookeeper.c. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "proto/base/bounds.h"

/* A killed node's znode lingers until its session ends, so there may be more than nodes. */
enum { MAX_CANDIDATES = 2 * MAX_NODES };

/* One copy of the data in one process. */
struct identity {
    char id[MAX_NAME_BYTES + 1];
    char address[MAX_ADDRESS_BYTES + 1];
    uint64_t incarnation;
    uint64_t max_memory;
};

struct view {
    uint64_t cluster_id; /* random; a reset draws a new one */
    uint64_t epoch;
    uint64_t leader; /* a member's incarnation, or 0 once the last member has stopped cleanly */
    size_t member_count;
    struct identity members[MAX_NODES];
    char last_node_id[MAX_NAME_BYTES + 1]; /* that last member */
    uint64_t last_incarnation;             /* and its incarnation, if it keeps files */
};

struct candidate {
    struct identity identity; /* all zero if the znode's data is not ours */
    int32_t sequence;
    bool ours; /* the session that read it owns it */
};

enum { NO_VIEW = -1, ANY_VIEW = -2 };

/* What ZooKeeper held at some time after the read was requested. */
struct ballot {
    uint64_t session;     /* never 0, and never the same for two sessions */
    int32_t view_version; /* or NO_VIEW */
    struct view view;
    size_t candidate_count;
    struct candidate candidates[MAX_CANDIDATES]; /* lowest first */
};

struct election_request {
    enum election_request_kind {
        /* Syncs, reads a ballot, and watches the view, our znode and its predecessor. */
        ELECTION_READ,
        /* Creates a znode for `identity`, and its parents where they are missing. */
        ELECTION_ENQUEUE,
        /* Deletes the znode `sequence` if the view is at `view_version`, or with ANY_VIEW. */
        ELECTION_REMOVE,
        /* Replaces the view if it is at `view_version`; with NO_VIEW, creates it. */
        ELECTION_WRITE_VIEW,
    } kind;
    uint64_t session; /* all but a read are refused, unsent, in any other session */
    int32_t view_version;
    int32_t sequence;
    struct identity identity;
    struct view view;
};

enum { CAUSE_BYTES = 160 };

struct election_event {
    enum election_event_kind {
        /* Each request gets exactly one of these four. */
        ELECTION_BALLOT,
        ELECTION_DONE,
        ELECTION_REFUSED, /* it was not applied, and never will be */
        ELECTION_UNKNOWN, /* no reply: a change may have been applied, or may yet be */
        /* These come at any time. */
        ELECTION_CHANGED, /* a watch fired */
        ELECTION_CONNECTED,
        ELECTION_DISCONNECTED,
    } kind;
    struct ballot ballot;
    char cause[CAUSE_BYTES]; /* for a person, with REFUSED, UNKNOWN and DISCONNECTED */
    bool conflict;           /* REFUSED only because somebody else changed the znode first */
};
