/* The near cache as callers see it. Nothing here locks, or waits for the engine. */
#include <stdlib.h>

#include "client/src/near/near_state.h"
#include "client/src/operations/translate.h"

static struct slice key_of(const zc_op *op) {
    return (struct slice){op->key.data, op->key.length};
}

bool near_covers(const struct near_cache *near, const zc_op *op) {
    if (op->kind != ZC_GET && op->kind != ZC_GET_WITH_TTL) return false;
    if (near->strategy != ZC_NEAR_BY_PREFIX) return true;
    struct columns_reader prefixes = columns_read(&near->prefixes);
    while (prefixes.number_count)
        if (slice_starts_with(key_of(op), columns_take_bytes(&prefixes))) return true;
    return false;
}

/* The bound and the holds are read first: each gives way only after copies have been voided. */
static struct near_copy *find_servable(struct near_cache *near, const char *cache, struct slice key,
                                       uint64_t now_us) {
    uint32_t hash = copies_hash(&near->table, key);
    if (now_us >= near->vouched_until_us || near->holds_on_all || near->holds[hash % HOLD_CLASSES])
        return NULL;
    struct near_copy *copy = copies_find(&near->table, cache, key, hash);
    return copy && now_us < copy->until_us ? copy : NULL;
}

static bool serve_read(struct near_cache *near, const char *cache, const zc_op *op,
                       zc_result *result, bool follows_write, uint64_t now_us) {
    struct seat *seat = seats_take_any(near->table.seats);
    if (!seat) return false;
    struct near_copy *copy = follows_write ? NULL : find_servable(near, cache, key_of(op), now_us);
    char *value = copy ? malloc(copy->value_length + 1) : NULL;
    if (value) {
        result->type = ZC_BYTES;
        result->memory = memcpy(value, copy_value(copy), copy->value_length + 1);
        result->bytes = (zc_bytes){value, copy->value_length};
        if (op->kind == ZC_GET_WITH_TTL)
            result->integer =
                copy->expires_us == UINT64_MAX ? -1 : (int64_t)((copy->expires_us - now_us) / 1000);
        if (!copy->visited) copy->visited = true;
        seat_count_hit(seat, copy->tag);
    } else {
        seat_count_miss(seat);
    }
    seat_leave(seat);
    return value;
}

size_t near_answer(struct near_cache *near, const char *cache, const zc_op *ops, size_t count,
                   zc_result *results, uint64_t now_us) {
    size_t served = 0;
    bool follows_write = false;
    for (size_t i = 0; i < count; i++) {
        results[i] = (zc_result){0};
        if (near_covers(near, &ops[i]))
            served += serve_read(near, cache, &ops[i], &results[i], follows_write, now_us);
        else
            follows_write |= translate_writes(&ops[i]);
    }
    return served;
}

bool near_serve(struct near_cache *near, struct client_job *job, uint64_t now_us) {
    job->served = near_answer(near, job->cache, job->ops, job->count, job->results, now_us);
    return job->served == job->count;
}

static void change_holds(struct near_cache *near, const struct client_job *job, uint32_t change) {
    for (size_t i = 0; i < job->count; i++) {
        struct slice key;
        if (!translate_writes(&job->ops[i])) continue;
        if (translate_sole_key(&job->ops[i], &key))
            near->holds[copies_hash(&near->table, key) % HOLD_CLASSES] += change;
        else
            near->holds_on_all += change;
    }
}

void near_hold(struct near_cache *near, struct client_job *job) {
    job->holds = true;
    change_holds(near, job, 1);
}

void near_release(struct near_cache *near, struct client_job *job) {
    if (job->holds) change_holds(near, job, (uint32_t)-1);
}

zc_near_stats near_statistics(const struct near_cache *near) {
    zc_near_stats stats = {.size = sizeof stats,
                           .invalidations = near->invalidations,
                           .evictions = near->table.evictions,
                           .flushes = near->flushes,
                           .entries = near->table.entries,
                           .bytes = near->table.bytes};
    for (size_t i = 0; i < SEAT_COUNT; i++) {
        stats.hits += near->table.seats[i].hits;
        stats.misses += near->table.seats[i].misses;
    }
    return stats;
}
