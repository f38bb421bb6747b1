/* One batch on its way from a connection to the leader, wherever that is, and back. It is sent
 * again to each new leader under the same ticket, and finishes exactly once. */
#pragma once

#include "proto/base/list.h"
#include "proto/client.pb-c.h"
#include "server/cluster/listener.h"
#include "server/ops/reply.h"
#include "server/ops/request.h"

/* A point in one cluster's history. */
struct position {
    uint64_t cluster_id, index;
};

/* Ticket in proto/client.proto explains the fields. */
struct ticket {
    uint64_t session, seq, answered_below;
    struct position since;
};

static inline struct ticket ticket_of(const Wire__Ticket *ticket) {
    if (!ticket) return (struct ticket){0};
    return (struct ticket){.session = ticket->session,
                           .seq = ticket->seq,
                           .answered_below = ticket->answered_below,
                           .since = {ticket->cluster_id, ticket->index}};
}

/* The same numbers as Verdict in proto/client.proto. */
enum verdict { VERDICT_ANSWERED, VERDICT_NOT_APPLIED, VERDICT_MAYBE_APPLIED, VERDICT_STALE_TICKET };

struct call {
    /* The connection sets these for each submission, and keeps what they point to, and the call,
     * in place until it finishes. */
    enum call_kind {
        CALL_BATCH,
        CALL_STATUS,       /* answers with the status as JSON */
        CALL_RESET,        /* `zcache cluster reset`; answers OK or an error */
        CALL_FORCED_RESET, /* even if a leader is serving */
    } kind;
    struct batch batch;   /* at most MAX_BATCH_REQUESTS, or one transaction */
    bool writes;          /* this batch, or the rest of its Request, can change the data */
    struct ticket ticket; /* session 0 for a client with none: the node lends its own */
    uint64_t timeout_us;
    struct reply reply;        /* empty, with its form set */
    struct listener *listener; /* the connection's; may be NULL */
    struct slice caller;       /* as in op_context */
    bool untracked;            /* the client keeps no copy of what this batch reads */
    bool over_http;            /* tells the host whose call has finished */

    /* When it has finished. With VERDICT_ANSWERED the reply holds the results of the first
     * `answered` commands, at least one; submit the rest again. Otherwise the reply is empty.
     * VERDICT_STALE_TICKET comes only for a client's own ticket. */
    enum verdict verdict;
    size_t answered;
    /* With any verdict: changes that the client must hear of right after the reply. The connection
     * empties them, and frees them in the end. */
    struct notices notices;

    /* The partition's own. */
    struct passage {
        struct list in_transit; /* among this node's unfinished calls */
        struct list in_queue;   /* in the one queue that it waits in */
        struct list in_lent;    /* among the writes that carry this node's ticket */
        uint64_t tag, begun_boot_us, deadline_boot_us;
        uint64_t observed_index;
        unsigned sendings; /* that may have run */
        bool lent_ticket, finished;
        bool is_asleep, has_slept, is_deserted;
        uint64_t listener;     /* its handle, or 0 */
        struct hearer *hearer; /* while it is with the leader */
        struct task *task;
        struct contact *origin; /* for a call that a follower forwarded */
    } passage;
};
