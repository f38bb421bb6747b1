/* Jobs on their way to the cluster. The oldest ones' commands form the flight: one Request, which
 * keeps its ticket and its commands for as long as any sending of it may have run. The other jobs
 * wait and form the next flight, so no write ever overtakes a read (rule L5).
 *
 * Each job finishes exactly once. A write ends as ZC_NOT_APPLIED only if it can never run. */
#pragma once

#include "client/src/engine/link.h"
#include "client/src/near/near.h"
#include "client/src/operations/job.h"
#include "proto/client.pb-c.h"
#include "proto/frame.h"

struct history_point {
    uint64_t cluster_id, index;
};

struct flight {
    struct columns commands;
    char cache[MAX_NAME_BYTES + 1];
    struct history_point since;
    uint64_t first_seq;
    uint64_t sent_us;       /* the first sending was no earlier */
    size_t count, answered; /* there is a flight while these differ */
    bool on_wire;           /* a node has yet to answer the latest sending */
    bool in_doubt;          /* an earlier sending may have run */
};

struct dispatch {
    struct list jobs; /* oldest first, so those in the flight lead */
    struct list finished;
    struct flight flight;
    struct near_cache *near; /* may be NULL */
    uint64_t session, next_seq;
    struct history_point latest;
    uint64_t learnt_us; /* when a node last named a point */
    uint64_t expiry_us; /* no job expires before this */
    uint64_t resume_us; /* nothing is sent before this */
};

void dispatch_init(struct dispatch *dispatch, uint64_t session);
void dispatch_free(struct dispatch *dispatch);
void dispatch_add(struct dispatch *dispatch, struct client_job *job, uint64_t now_us);
void dispatch_learn(struct dispatch *dispatch, struct history_point point, uint64_t now_us);

/* Writes the flight to `link`, unless it is on the wire already. The link borrows its payload. */
void dispatch_send(struct dispatch *dispatch, struct client_link *link, uint64_t now_us);

/* False if the Response is broken, or is not the one that was due. */
bool dispatch_take_response(struct dispatch *dispatch, const Wire__Response *response,
                            struct slice payload, uint64_t now_us);

/* The link is gone. A Request that did not leave whole cannot have run. */
void dispatch_link_lost(struct dispatch *dispatch, bool left_whole);

/* Fails the jobs that are out of time at `now_us`, with `status` where no write is in doubt. True
 * if that abandons a flight on the wire: close its link before the next sending. */
bool dispatch_expire(struct dispatch *dispatch, uint64_t now_us, zc_status status,
                     const char *cause);

/* When to call dispatch_expire or dispatch_send next. */
uint64_t dispatch_next_turn_us(const struct dispatch *dispatch, uint64_t now_us);
