/* The near cache's rules: which results are kept, what voids them,
 * and how long they may be served. It is a part of the engine, and so reads no clock. */
#pragma once

#include "client/src/engine/link.h"
#include "client/src/operations/job.h"
#include "proto/base/columns.h"
#include "proto/client.pb-c.h"

struct near_cache;
struct dispatch;

struct near_config {
    size_t max_bytes;   /* 0 means no near cache */
    size_t max_entries; /* 0 means no limit */
    uint64_t staleness_us;
    zc_near_strategy strategy;
    const char *const *prefixes; /* as in zc_options; they are copied */
};

/* NULL means no memory. */
struct near_cache *near_open(const struct near_config *config, uint64_t seed);
void near_close(struct near_cache *near);

/* ---- For any thread, at any time ---- */

/* Answers the reads that it can, and returns how many: the `served` of a job for the rest. A hit
 * takes so little time that making the job first would show. */
size_t near_answer(struct near_cache *near, const char *cache, const zc_op *ops, size_t count,
                   zc_result *results, uint64_t now_us);

/* The same for a job, before it is submitted. True if all was answered; an asynchronous job is
 * submitted still, to finish in order. */
bool near_serve(struct near_cache *near, struct client_job *job, uint64_t now_us);

/* For an asynchronous job, after near_serve: what it may write is not served until it finishes. */
void near_hold(struct near_cache *near, struct client_job *job);

/* The engine does this for a job that was submitted. */
void near_release(struct near_cache *near, struct client_job *job);

zc_near_stats near_statistics(const struct near_cache *near);

/* ---- For the engine ---- */

/* The operation to send in place of `op`. */
zc_op near_rephrase(const struct near_cache *near, const zc_op *op);

/* The job's next operation has its result, from a Request that was first sent at `sent_us`. */
void near_observe(struct near_cache *near, struct client_job *job, uint64_t sent_us, bool resent);

/* Call it after each Response, before its jobs finish. */
void near_end_response(struct near_cache *near, uint64_t now_us);

/* False if it is broken. */
bool near_take_invalidate(struct near_cache *near, const Wire__Invalidate *invalidate,
                          struct slice payload);

/* A link becomes current, or ceases to be. False means no memory. */
bool near_adopt_link(struct near_cache *near, struct client_link *link);
void near_lose_link(struct near_cache *near);

/* Adds reports and pings that are due. Returns the time by which it wants the next turn. */
uint64_t near_turn(struct near_cache *near, struct dispatch *dispatch, uint64_t now_us);

/* True if the job was the near cache's own, and is gone. */
bool near_finish(struct near_cache *near, struct client_job *job);
