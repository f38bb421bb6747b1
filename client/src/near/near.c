#include "client/src/near/near.h"

#include <stdlib.h>

#include "client/src/engine/dispatch.h"
#include "client/src/near/near_state.h"
#include "client/src/operations/kinds.h"
#include "client/src/operations/translate.h"

enum {
    LEAST_TURN_US = 1000,
    MOST_TURN_US = 250000,
    LINGER_US = 5000000, /* pings go on for this long after the last use */
};

#define MAX_DEFERRED_BYTES (4 * MIB)
#define LONGEST_TTL_MS ((int64_t)1 << 48) /* for ever, without overflow */

static bool try_put_bytes(struct columns *columns, struct slice bytes) {
    if (!buffer_try_reserve(&columns->numbers, sizeof(uint64_t)) ||
        !buffer_try_reserve(&columns->bytes, bytes.length))
        return false;
    columns_put_bytes(columns, bytes);
    return true;
}

static bool copy_prefixes(struct near_cache *near, const char *const *prefixes) {
    if (near->strategy != ZC_NEAR_BY_PREFIX) return true;
    if (!prefixes || !*prefixes) return try_put_bytes(&near->prefixes, SLICE(""));
    for (; *prefixes; prefixes++)
        if (!try_put_bytes(&near->prefixes, slice_of(*prefixes))) return false;
    return true;
}

struct near_cache *near_open(const struct near_config *config, uint64_t seed) {
    struct near_cache *near = aligned_alloc(alignof(struct near_cache), sizeof *near);
    if (!near) return NULL;
    memset(near, 0, sizeof *near);
    near->strategy = config->strategy;
    near->staleness_us = config->staleness_us;
    near->turn_due_us = UINT64_MAX;
    list_init(&near->reports.unfinished);
    if (copies_init(&near->table, config->max_bytes, config->max_entries, seed) &&
        copy_prefixes(near, config->prefixes))
        return near;
    near_close(near);
    return NULL;
}

void near_close(struct near_cache *near) {
    LIST_EACH (report, &near->reports.unfinished, struct hit_report, in_reports)
        report_free(report);
    copies_free(&near->table);
    columns_free(&near->prefixes);
    columns_free(&near->deferred);
    free(near);
}

static bool is_tracked(const struct near_cache *near) {
    return near->strategy != ZC_NEAR_BY_TTL;
}

static void void_key(struct near_cache *near, struct slice key) {
    near->invalidations += copies_remove_key(&near->table, key);
}

static void void_all(struct near_cache *near) {
    if (!near->table.entries) return;
    copies_remove_all(&near->table);
    near->flushes++;
}

zc_op near_rephrase(const struct near_cache *near, const zc_op *op) {
    zc_op sent = *op;
    if (near_covers(near, op)) sent.kind = ZC_GET_WITH_TTL;
    return sent;
}

/* The node measured the time left after `sent_us`, and in whole milliseconds. */
static uint64_t expiry_of(int64_t left_ms, uint64_t sent_us) {
    if (left_ms < 0) return UINT64_MAX;
    return sent_us + (uint64_t)MIN(MAX(left_ms - 1, 0), LONGEST_TTL_MS) * 1000;
}

/* An earlier sending's result is not tracked, and a write in doubt may have run after this read. */
static void observe_read(struct near_cache *near, const char *cache, const zc_op *op,
                         zc_result *result, uint64_t sent_us, bool resent) {
    struct copy_table *table = &near->table;
    struct slice key = {op->key.data, op->key.length};
    struct near_copy *old = copies_find(table, cache, key, copies_hash(table, key));
    if (old) copies_remove(table, old);
    if (result->type != ZC_BYTES) return;

    uint64_t expires_us = expiry_of(result->integer, sent_us);
    uint64_t until_us =
        is_tracked(near) ? expires_us : MIN(expires_us, sent_us + near->staleness_us);
    if (op->kind == ZC_GET) result->integer = 0;
    if (resent || sent_us <= near->doubted_us) return;
    copies_add(table, cache, key, (struct slice){result->bytes.data, result->bytes.length},
               until_us, expires_us);
    near->used_us = sent_us;
}

/* With tracking, the keys that an answered write has changed come with its Response. */
static void observe_write(struct near_cache *near, const zc_op *op, const zc_result *result,
                          uint64_t sent_us) {
    bool in_doubt = result->status == ZC_MAYBE_APPLIED;
    if (in_doubt) near->doubted_us = sent_us;
    struct slice key;
    if (translate_sole_key(op, &key))
        void_key(near, key);
    else if (in_doubt || !is_tracked(near))
        void_all(near);
}

void near_observe(struct near_cache *near, struct client_job *job, uint64_t sent_us, bool resent) {
    const zc_op *op = &job->ops[job->settled];
    zc_result *result = &job->results[job->settled];
    if (near_covers(near, op))
        observe_read(near, job->cache, op, result, sent_us, resent);
    else if (!job->is_report && translate_writes(op))
        observe_write(near, op, result, sent_us);

    /* A node may give an error, or answer some other commands, without the leader. */
    bool needs_leader = job->is_report || kind_has(op, ON_ONE_ENTRY);
    if (needs_leader && result->type != ZC_ERROR) near->answered_us = sent_us;
}

static uint64_t turn_period_us(const struct near_cache *near) {
    return MIN(MAX(near->staleness_us / 4, LEAST_TURN_US), MOST_TURN_US);
}

static void void_deferred(struct near_cache *near) {
    if (near->defers_all) void_all(near);
    struct columns_reader keys = columns_read(&near->deferred);
    while (keys.number_count) void_key(near, columns_take_bytes(&keys));
    near->defers_all = false;
    columns_clear(&near->deferred);
}

void near_end_response(struct near_cache *near, uint64_t now_us) {
    void_deferred(near);
    if (!near->answered_us) return;
    near->vouched_until_us = near->answered_us + near->staleness_us;
    near->turn_due_us = MIN(near->turn_due_us, now_us + turn_period_us(near));
}

bool near_take_invalidate(struct near_cache *near, const Wire__Invalidate *invalidate,
                          struct slice payload) {
    if (invalidate->all && invalidate->after_response) near->defers_all = true;
    if (invalidate->all) void_all(near);
    struct columns_reader keys = SHAPE_READER(invalidate, payload);
    while (keys.number_count && !keys.broken) {
        struct slice key = columns_take_bytes(&keys);
        if (!invalidate->after_response)
            void_key(near, key);
        else if (columns_size(&near->deferred) > MAX_DEFERRED_BYTES ||
                 !try_put_bytes(&near->deferred, key))
            near->defers_all = true;
    }
    return columns_read_exactly(&keys);
}

bool near_adopt_link(struct near_cache *near, struct client_link *link) {
    if (!is_tracked(near)) return true;
    Wire__Track track = WIRE__TRACK__INIT;
    track.by_keys = near->strategy == ZC_NEAR_BY_KEYS;
    SHAPE_SET(&track, &near->prefixes);
    link->has_news = true;
    return frame_try_write(&link->output, FRAME_TRACK, &track.base,
                           buffer_slice(&near->prefixes.bytes));
}

void near_lose_link(struct near_cache *near) {
    if (is_tracked(near)) void_all(near);
    void_deferred(near);
}

static bool needs_ping(const struct near_cache *near, uint64_t now_us) {
    return is_tracked(near) && near->table.entries && now_us < near->used_us + LINGER_US &&
           near->vouched_until_us < now_us + near->staleness_us / 3 * 2;
}

static void start_reports(struct near_cache *near, struct dispatch *dispatch, uint64_t now_us) {
    struct hit_reports *reports = &near->reports;
    reports_add_hits(reports, &near->table, now_us);
    if (!list_is_empty(&reports->unfinished))
        near->used_us = now_us;
    else if (needs_ping(near, now_us))
        reports_add_ping(reports, now_us);
    LIST_EACH (report, &reports->unfinished, struct hit_report, in_reports)
        dispatch_add(dispatch, &report->job, now_us);
}

/* A hit wakes nobody, so turns go on for as long as there can be hits. */
uint64_t near_turn(struct near_cache *near, struct dispatch *dispatch, uint64_t now_us) {
    copies_reclaim(&near->table);
    if (now_us < near->turn_due_us) return near->turn_due_us;
    if (list_is_empty(&near->reports.unfinished)) start_reports(near, dispatch, now_us);
    near->turn_due_us =
        now_us < near->vouched_until_us ? now_us + turn_period_us(near) : UINT64_MAX;
    return near->turn_due_us;
}

bool near_finish(struct near_cache *near, struct client_job *job) {
    near_release(near, job);
    if (!job->is_report) return false;
    report_free(CONTAINER_OF(job, struct hit_report, job));
    return true;
}
