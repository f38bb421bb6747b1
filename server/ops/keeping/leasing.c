#include "server/ops/keeping/leasing.h"

#include "proto/base/random.h"
#include "server/ops/keeping/entries.h"

/* With a call each 10 ms, every bucket has its turn within 3 s. */
enum { SWEPT_BUCKETS = 128 };

enum { EMPTY_BUCKETS_PER_WORK = 64 };

/* The seed tells clusters apart, the time restarts, the client nodes, and the state the rest. */
uint64_t leasing_new_token(struct turn *turn) {
    uint64_t *state = &turn->dataset->leases.token_state;
    const uint64_t sources[] = {turn->dataset->hash_seed, turn->now_wall_ms, turn->client};
    for (size_t i = 0; i < COUNT_OF(sources); i++) *state = random_next(state) ^ sources[i];
    return random_next(state) >> 1 | 1;
}

static void perform_setting(struct turn *turn, uint64_t keyspace, struct cache_key key,
                            struct lease_terms terms) {
    struct effect setting = {
        .kind = EFFECT_SET_LEASE, .keyspace = keyspace, .key = key, .lease = terms};
    turn_perform(turn, &setting);
    leases_find(&turn->dataset->leases, keyspace, key)->is_inherited = false;
}

void leasing_set(struct turn *turn, uint64_t keyspace, struct cache_key key,
                 struct lease_terms terms) {
    perform_setting(turn, keyspace, key, terms);
    struct leases *leases = &turn->dataset->leases;
    struct lease_queue *queue = terms.token ? &leases->loads : &leases->misses;
    while (queue->bytes > MAX_LEASE_BYTES)
        leasing_end(turn, CONTAINER_OF(queue->oldest_first.next, struct lease, in_order));
}

void leasing_end(struct turn *turn, struct lease *lease) {
    struct effect end = {.kind = EFFECT_END_LEASE, .keyspace = lease->keyspace, .key = lease->key};
    if (lease_is_current(&turn->dataset->leases, lease))
        turn_perform(turn, &end);
    else
        leases_remove(turn->dataset, lease);
}

void leasing_end_all(struct turn *turn, uint64_t keyspace) {
    if (turn->dataset->leases.count)
        turn_perform(turn, &(struct effect){.kind = EFFECT_END_LEASES, .keyspace = keyspace});
}

size_t leasing_end_under(struct turn *turn, uint64_t keyspace, struct slice prefix, size_t bucket) {
    struct leases *leases = &turn->dataset->leases;
    while (leases->count > 0 && bucket < LEASE_BUCKETS) {
        for (struct lease *lease = leases->buckets[bucket++], *next; lease; lease = next) {
            next = lease->next;
            turn->work += 1 + MIN(prefix.length, lease->key.text.length) / BYTES_PER_WORK;
            if (lease->keyspace == keyspace && slice_starts_with(lease->key.text, prefix))
                leasing_end(turn, lease);
        }
        turn->work += bucket % EMPTY_BUCKETS_PER_WORK == 0;
        if (turn->work >= TURN_WORK) return bucket % LEASE_BUCKETS;
    }
    return 0;
}

void leasing_overtake(struct turn *turn, const struct keyspace *keyspace, struct slice key) {
    struct leases *leases = &turn->dataset->leases;
    struct lease *lease = leases_find(leases, keyspace->id, cache_key(keyspace->cache, key));
    if (!lease) return;
    if (!turn->transaction)
        leasing_end(turn, lease);
    else if (list_is_empty(&lease->in_overtaken))
        list_append(&leases->overtaken, &lease->in_overtaken);
}

void leasing_commit(struct turn *turn) {
    LIST_EACH (lease, &turn->dataset->leases.overtaken, struct lease, in_overtaken)
        leasing_end(turn, lease);
}

void leasing_roll_back(struct turn *turn) {
    struct list *overtaken = &turn->dataset->leases.overtaken;
    while (!list_is_empty(overtaken)) list_remove(overtaken->next);
}

void leasing_sweep(struct turn *turn) {
    struct leases *leases = &turn->dataset->leases;
    for (size_t i = 0; i < SWEPT_BUCKETS && leases->count > 0; i++) {
        struct lease *lease = leases->buckets[leases->next_swept++ % LEASE_BUCKETS];
        for (struct lease *next; lease; lease = next) {
            next = lease->next;
            uint64_t kept_ms = lease->terms.token ? LAPSED_LOAD_MS : LAPSED_MISS_MS;
            if (lease->terms.ends_wall_ms + kept_ms <= turn->now_wall_ms) leasing_end(turn, lease);
        }
    }
}

bool ops_client_left(const struct op_context *context, size_t *work) {
    if (*work >= TURN_WORK) return false;
    if (context->watches) watches_forget(context->watches, context->client);
    struct turn turn = {.dataset = context->dataset, .effects = context->effects, .work = *work};
    struct leases *leases = &context->dataset->leases;
    size_t seen = 1; /* charged afterwards, so that others' leases cannot stop all progress */
    LIST_EACH (lease, leases_held_by(leases, context->client), struct lease, in_held) {
        seen++;
        if (lease->terms.holder != context->client || !lease_is_current(leases, lease)) continue;
        if (++turn.work >= TURN_WORK) return false;
        struct lease_terms terms = lease->terms;
        terms.holder = 0;
        terms.ends_wall_ms = MIN(terms.ends_wall_ms, context->now_wall_ms + ORPHANED_LEASE_MS);
        perform_setting(&turn, lease->keyspace, lease->key, terms);
    }
    *work = turn.work + seen;
    return true;
}
