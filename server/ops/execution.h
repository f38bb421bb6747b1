/* What a handler is given: one command, its keys already hashed, and the turn that it runs in.
 *
 * A handler writes exactly one result, or else sets `unfinished` having changed nothing that the
 * command asked for (unless its task says so). It reaches entries through entries.h and room.h, so
 * every change is logged. */
#pragma once

#include "server/data/keyspace.h"
#include "server/ops/listing.h"
#include "server/ops/run.h"

enum {
    TURN_WORK = 8192, /* a unit is about 100 ns: one key found, written or evicted */
    WORK_PER_MS = 10000,
    FORMATTED_BYTES_PER_WORK = 16,
    BYTES_PER_WORK = 512, /* copied into the store and the log */
    PREFETCHED_KEYS = 64,
};

#define LARGE_REPLY_BYTES MIB
#define EARLY_STOP_REPLY_BYTES (64 * KIB)

/* One call of ops_run or ops_reclaim. */
struct turn {
    struct dataset *dataset;
    struct columns *effects;
    uint64_t memory_limit, now_wall_ms;
    size_t work;
    struct transaction *transaction; /* NULL outside one */
    uint64_t (*clock_us)(void);      /* the rest are op_context's */
    uint64_t script_timeout_us, *script_spent_us;
    uint64_t client, earlier_progress;
    size_t followers;
    struct tracker *tracker;
    struct history *history;
    const struct topics *topics;
    struct columns *messages;
    struct monitor *monitor;
    struct watches *watches;
};

/* How far a MULTI has come: see multi.h. */
struct multi {
    bool is_open, is_aborted;
    bool reply_is_full;      /* no more reads run */
    bool reply_is_overdrawn; /* by the result of a write: nothing more runs */
    size_t open_ended_work, plain_work;
    size_t earlier_logged_bytes;
};

struct execution {
    struct turn turn;
    struct keyspace *keyspace; /* may be NULL for a row that `needs_no_cache` */
    struct reply *reply;
    size_t enough_reply_bytes; /* no further command of the batch begins */
    struct task **task;
    struct multi multi;

    const struct request *request; /* in its batch */
    const struct request *batch_end;
    const struct op *op;
    const struct slice *args;
    size_t arg_count;
    const struct cache_key *keys; /* those that the row points out, none too long */
    size_t key_count;
    bool unfinished;
};

struct op {
    struct slice name; /* in lower case, and ending in NUL */
    void (*run)(struct execution *run);
    int arity;           /* words with the name; -N means at least N */
    uint8_t first_key;   /* 0 for none */
    uint8_t key_step;    /* keys repeat to the end, this far apart; 0 for a single key */
    uint8_t last_key;    /* where they stop instead, within the arity; or 0 */
    bool reads;          /* and hinders nobody, so the read-only password may run it */
    bool writes;         /* so a retry must not run it twice */
    bool only_surveys;   /* it names no key, and yet may run in a transaction */
    bool runs_scripts;   /* or compiles them, and so can take a whole time budget */
    bool may_sleep;      /* see execution_sleep */
    bool needs_no_cache; /* runs even if the selected one is missing */
    bool hides_words;    /* from the slow log, as they may hold a password */
    bool (*only_reads)(const struct request *request); /* overrules `reads` and `writes`; or NULL */
};

/* The request must have a row. */
static inline bool request_has_right_arity(const struct request *request) {
    int arity = request->op->arity;
    return arity > 0 ? request->arg_count == (size_t)arity : request->arg_count >= (size_t)-arity;
}

/* Those that its row points out. It must have the right arity. */
static inline size_t request_key_count(const struct request *request) {
    const struct op *op = request->op;
    if (op->first_key == 0 || op->first_key >= request->arg_count) return 0;
    if (!op->key_step) return 1;
    size_t end = op->last_key ? op->last_key + 1U : request->arg_count;
    return (end - op->first_key) / op->key_step;
}

struct task {
    uint64_t keyspace;       /* the id of the one that it began in */
    uint64_t spent_us;       /* in its turns so far */
    uint64_t reserved_bytes; /* a write's share of that keyspace's */
    struct buffer lifetimes; /* MSET under a TTL rule */
    uint64_t cursor;         /* KEYS, PUBSUB CHANNELS, ZC.EVENTS and ZC.OVERTAKE */
    struct listing listing;
    struct buffer described, next_name; /* ZC.CACHE LIST, ZC.STATS and PUBSUB CHANNELS */
    struct selection *selection;        /* ZC.PROCESS WHERE */
    struct columns selected_keys;
    struct query *query; /* ZC.QUERY */
    uint64_t queried_keyspace;
    bool has_taken_effect; /* CREATE INDEX and ZC.OVERTAKE, which may run again */
    struct list in_waiters;
    uint64_t sleeps_until_wall_ms;
    uint64_t awaited; /* what a sleeper waits for, in its handler's own terms */
};

/* Runs one command in `run->keyspace`, for a transaction. */
void execution_run(struct execution *run, const struct request *request);

/* For multi.c: gives a command one turn; readies an unfinished one for its next; changes caches. */
void execution_step(struct execution *run, const struct request *request,
                    const struct cache_key *keys, size_t key_count);
void execution_resume(struct execution *run);
void execution_move(struct execution *run, struct keyspace *keyspace);

/* Where to keep the command's progress. It lasts until the command has finished. */
struct task *execution_task(struct execution *run);

/* The same, and marks the command unfinished. */
struct task *execution_postpone(struct execution *run);

/* The same, and the command gets no turn until the queue is woken (waiters.h) or the time has come.
 * It may get one sooner, or start afresh with no task. Not in a transaction. */
struct task *execution_sleep(struct execution *run, struct list *queue, uint64_t until_wall_ms);

/* For going through all the keys in order. A long list is prefetched on the way. */
static inline const struct cache_key *execution_key(const struct execution *run, size_t index) {
    if (UNLIKELY(run->key_count > PREFETCHED_KEYS) && index % PREFETCHED_KEYS == 0)
        cache_prefetch(run->keyspace->cache, run->keys + index,
                       MIN(PREFETCHED_KEYS, run->key_count - index));
    return &run->keys[index];
}
