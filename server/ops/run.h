/* Runs batches on the leader. Every change is applied at once and also written down as an effect,
 * for the log. Work is bounded by counting, to about a millisecond a call, and a script by its time
 * budget. */
#pragma once

#include "server/data/dataset.h"
#include "server/ops/reply.h"
#include "server/ops/request.h"

struct history;
struct topics;
struct monitor;
struct tracker;
struct watches;

struct op_context {
    struct dataset *dataset;
    struct columns *effects; /* NULL when no log is kept */
    uint64_t memory_limit;   /* the smallest --max-memory in the cluster */
    uint64_t now_wall_ms;
    size_t followers; /* those in sync, which hold all that is committed */

    bool stops_early; /* the rest of the batch is cheap to bring again, so keep the reply small */

    uint64_t earlier_progress; /* the first command's, before a failover made it start again */

    uint64_t (*clock_us)(void); /* for script budgets and timings only; may be NULL */
    uint64_t script_timeout_us; /* 0 for the default */
    uint64_t *script_spent_us;  /* scripts add their time to it; may be NULL */

    uint64_t client; /* names the connection in all the cluster, if batch_needs_client; or 0 */
    struct tracker *tracker; /* if it is to hear what the commands read */
    struct history *history; /* may be NULL */
    struct monitor *monitor; /* without one, nothing is counted, and its commands must not come */
    struct slice caller;     /* for the slow log: an address, and perhaps a space and a name */
    struct watches *watches; /* may be NULL if nobody sends WATCH */

    /* Only PUBLISH and PUBSUB need these. */
    const struct topics *topics; /* the whole cluster's */
    struct columns *messages;    /* gets a channel and a text for each */
};

/* One long command's progress. */
struct task;

/* Runs the batch's first commands, appends their results, and returns how many that was. It stops
 * early once the reply is large or the time is spent; the caller brings the rest as a new batch.
 *
 * 0 means that the first command needs more turns, and has not replied yet.
 * Call again with the same batch and `*task`, which starts as NULL, or abandon the task. */
size_t ops_run(const struct op_context *context, const struct batch *batch, struct reply *reply,
               struct task **task);
void ops_abandon(struct dataset *dataset, struct task **task);

/* The Unix time until which the command wants no turn, unless it is woken; or 0. */
uint64_t ops_sleeps_until_wall_ms(const struct task *task);

/* An unfinished command has had no effect, but for a few that are safe to run again. */
bool ops_has_taken_effect(const struct task *task);

/* What an unfinished command must know if it starts again, or 0. An SQL DELETE counts its rows. */
uint64_t ops_progress(const struct task *task);

/* The connection `context->client`, which the leader had to know, has gone.
 * The calls of one turn share `work`, from 0. False if it has run out: call again next turn. */
bool ops_client_left(const struct op_context *context, size_t *work);

/* The error for a command that nobody knows. */
void ops_refuse_unknown(const struct request *request, struct reply *reply);

/* Frees a slice of the entries that are due, too old or over a limit, and logs what reads have
 * changed: generations and the highest touch counts. Call it each 10 ms. True if more is waiting.
 */
bool ops_reclaim(const struct op_context *context);
