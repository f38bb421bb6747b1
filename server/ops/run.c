#include "server/ops/run.h"

#include <assert.h>
#include <stdlib.h>

#include "proto/base/bounds.h"
#include "server/ops/arguments.h"
#include "server/ops/keeping/entries.h"
#include "server/ops/keeping/names.h"
#include "server/ops/keeping/sharing.h"
#include "server/ops/keeping/upkeep.h"
#include "server/ops/listening/tracker.h"
#include "server/ops/monitoring/monitor.h"
#include "server/ops/monitoring/stopwatch.h"
#include "server/ops/table.h"
#include "server/ops/transactions/multi.h"

/* In place of the key count of a request that cannot run. */
#define REFUSED SIZE_MAX

enum { REFUSAL_WORK = 32 }; /* for an error that lists the caches */

static struct turn begin_turn(const struct op_context *context) {
    return (struct turn){.dataset = context->dataset,
                         .effects = context->effects,
                         .memory_limit = MIN(context->memory_limit, POOL_MAX_BYTES),
                         .now_wall_ms = context->now_wall_ms,
                         .clock_us = context->clock_us,
                         .script_timeout_us = context->script_timeout_us,
                         .script_spent_us = context->script_spent_us,
                         .client = context->client,
                         .earlier_progress = context->earlier_progress,
                         .followers = context->followers,
                         .tracker = context->tracker,
                         .watches = context->watches,
                         .topics = context->topics,
                         .messages = context->messages,
                         .monitor = context->monitor,
                         .history = context->history};
}

static size_t count_keys(const struct request *request) {
    if (UNLIKELY(!request->op || !request_has_right_arity(request))) return REFUSED;
    return request_key_count(request);
}

/* Returns the count, or REFUSED if a key is too long. */
static inline size_t hash_keys(const struct cache *cache, const struct request *request,
                               size_t count, struct cache_key *keys) {
    for (size_t i = 0; i < count; i++) {
        struct slice text = request->args[request->op->first_key + i * request->op->key_step];
        if (UNLIKELY(text.length > MAX_KEY_BYTES)) return request->op->runs_scripts ? 0 : REFUSED;
        keys[i] = cache_key(cache, text);
    }
    return count;
}

static void refuse(struct execution *run, const struct request *request) {
    if (!request->op)
        ops_refuse_unknown(request, run->reply);
    else if (!request_has_right_arity(request))
        refuse_arity(run);
    else
        refuse_long_key(run->reply);
}

/* A script's reads are tracked one by one, as it makes them. */
static void track_reads(struct execution *run, const struct request *request) {
    if (!run->turn.transaction) tracker_catch_up(run->turn.tracker);
    if (run->key_count && !request->op->runs_scripts && !request_writes(request))
        tracker_note_reads(run->turn.tracker, run->keyspace->id, run->keys, run->key_count);
}

static inline void step(struct execution *run, const struct request *request,
                        const struct cache_key *keys, size_t key_count) {
    run->request = request;
    run->op = request->op;
    run->args = request->args;
    run->arg_count = request->arg_count;
    if (UNLIKELY(key_count == REFUSED)) {
        refuse(run, request);
        return;
    }
    run->keys = keys;
    run->key_count = key_count;
    run->turn.work += key_count;
    if (UNLIKELY(run->turn.tracker)) track_reads(run, request);
    request->op->run(run);
    if (UNLIKELY(*run->task) && !run->unfinished) ops_abandon(run->turn.dataset, run->task);
}

void execution_step(struct execution *run, const struct request *request,
                    const struct cache_key *keys, size_t key_count) {
    step(run, request, keys, key_count);
}

static inline void execute(struct execution *run, const struct request *request,
                           const struct cache_key *keys, size_t key_count) {
    if (UNLIKELY(run->multi.is_open))
        multi_step(run, request, keys, key_count);
    else
        step(run, request, keys, key_count);
}

static bool must_stop(const struct execution *run) {
    return (run->unfinished || run->turn.work >= TURN_WORK ||
            columns_size(&run->reply->columns) >= run->enough_reply_bytes) &&
           !run->multi.is_open;
}

/* Neighbouring requests, whose keys are hashed and fetched together before any of them runs. */
struct window {
    size_t request_count, key_count;
    size_t key_counts[PREFETCHED_KEYS];
    struct cache_key keys[PREFETCHED_KEYS];
};

/* Takes no request if the first has more keys than a window holds. */
static void fill_window(struct window *window, const struct cache *cache,
                        const struct request *requests, size_t available) {
    size_t taken = 0, filled = 0;
    for (; taken < MIN(available, PREFETCHED_KEYS); taken++) {
        size_t count = count_keys(&requests[taken]);
        if (count != REFUSED) {
            if (count > PREFETCHED_KEYS - filled) break;
            count = hash_keys(cache, &requests[taken], count, window->keys + filled);
        }
        window->key_counts[taken] = count;
        if (count != REFUSED) filled += count;
    }
    window->request_count = taken;
    window->key_count = filled;
}

static void execute_with_many_keys(struct execution *run, const struct request *request,
                                   struct stopwatch *watch) {
    size_t count = count_keys(request);
    struct cache_key *keys = must_allocate(count * sizeof *keys);
    count = hash_keys(run->keyspace->cache, request, count, keys);
    execute(run, request, keys, count);
    if (watch) stopwatch_note(watch, run, request, count == REFUSED);
    free(keys);
}

/* Returns how many requests it began. `watch` may be NULL. */
static size_t run_window(struct execution *run, const struct request *requests, size_t available,
                         struct stopwatch *watch) {
    struct window window;
    fill_window(&window, run->keyspace->cache, requests, available);
    if (window.request_count == 0) {
        execute_with_many_keys(run, requests, watch);
        return 1;
    }
    /* A lone key has no other to share its wait with. */
    if (window.key_count > 1) cache_prefetch(run->keyspace->cache, window.keys, window.key_count);

    const struct cache_key *keys = window.keys;
    size_t begun = 0;
    do {
        size_t key_count = window.key_counts[begun];
        execute(run, &requests[begun], keys, key_count);
        if (LIKELY(watch)) stopwatch_note(watch, run, &requests[begun], key_count == REFUSED);
        begun++;
        if (key_count != REFUSED) keys += key_count;
    } while (begun < window.request_count && !must_stop(run));
    return begun;
}

void execution_run(struct execution *run, const struct request *request) {
    /* Its time goes to the command that it runs in. */
    if (run->turn.monitor && request->op)
        command_stats_of(&run->turn.monitor->commands, request->op)->calls++;
    run_window(run, request, 1, NULL);
}

/* Stops after a command that can run, as that may have created the cache. */
static size_t run_without_cache(struct execution *run, const struct batch *batch) {
    size_t answered = 0;
    while (answered < batch->count && (answered == 0 || !must_stop(run))) {
        const struct request *request = &batch->requests[answered++];
        if (request->op && request->op->needs_no_cache) {
            execute(run, request, NULL, request_has_right_arity(request) ? 0 : REFUSED);
            break;
        }
        answered += multi_acknowledge(request, run->reply) - 1;
        refuse_cache_name(run->turn.dataset, batch->cache, run->reply);
        run->turn.work += REFUSAL_WORK;
    }
    return answered;
}

static void leave_keyspace(struct turn *turn, struct keyspace *keyspace) {
    keyspace_note_size(turn->dataset, keyspace);
    upkeep_request(turn->dataset, keyspace);
    /* If the reply must wait for a commit anyway, this is the cheapest time for it. */
    if (turn->effects && keyspace->settings.policy == POLICY_GENERATIONAL &&
        columns_size(turn->effects) > 0)
        share_generations(turn, keyspace);
}

void execution_move(struct execution *run, struct keyspace *keyspace) {
    leave_keyspace(&run->turn, run->keyspace);
    keyspace_lead(keyspace, run->turn.memory_limit, run->turn.effects != NULL);
    run->keyspace = keyspace;
}

size_t ops_run(const struct op_context *context, const struct batch *batch, struct reply *reply,
               struct task **task) {
    assert(context->dataset->founded);
    struct execution run = {.turn = begin_turn(context), .reply = reply, .task = task};
    run.enough_reply_bytes = context->stops_early
                                 ? EARLY_STOP_REPLY_BYTES
                                 : headroom_scale(context->dataset->headroom, LARGE_REPLY_BYTES);
    run.batch_end = batch->requests + batch->count;
    run.keyspace = open_keyspace(&run.turn, batch->cache);
    if (UNLIKELY(*task)) execution_resume(&run);
    if (UNLIKELY(!run.keyspace)) return run_without_cache(&run, batch);
    keyspace_lead(run.keyspace, run.turn.memory_limit, context->effects != NULL);

    struct stopwatch watch;
    stopwatch_start(&watch, &run, batch->requests, context->caller);
    size_t begun = 0;
    while (begun < batch->count && (begun == 0 || !must_stop(&run)))
        begun += run_window(&run, batch->requests + begun, batch->count - begun, &watch);
    stopwatch_stop(&watch, &run, batch->requests + begun - run.unfinished);
    if (LIKELY(run.keyspace)) leave_keyspace(&run.turn, run.keyspace);
    if (!run.unfinished) return begun;

    /* Only a batch's first command keeps its progress. A later one starts again as the first. */
    if (begun > 1) ops_abandon(context->dataset, task);
    return begun - 1;
}

bool ops_reclaim(const struct op_context *context) {
    struct turn turn = begin_turn(context);
    return upkeep_advance(&turn);
}
