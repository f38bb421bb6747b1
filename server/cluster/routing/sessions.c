#include "server/cluster/routing/sessions.h"

#include <stdlib.h>

#include "proto/base/random.h"
#include "server/cluster/replication/changes.h"
#include "server/cluster/timing.h"

#define MAX_KEPT_BYTES (16 * MIB)
#define MAX_RECENT_BYTES MAX_REPLY_BYTES
#define RECENT_US (5 * SECOND_US) /* longer than a failover */
#define KEPT_US (600 * SECOND_US)
#define BOOKKEEPING_BYTES ((size_t)256)

struct session {
    struct session *next_in_bucket;
    uint64_t id, answered_below, highest_seq;
    struct list outcomes; /* in the order they ran, which is nearly by seq */
};

struct outcome {
    struct list in_all, in_session;
    struct session *session;
    uint64_t seq, index, added_boot_us, progress;
    uint32_t count;
    size_t number_count, result_bytes;
    char *taken_results;
    uint64_t numbers[]; /* and then the results' bytes, unless those were taken */
};

static struct columns_reader results_of(const struct outcome *outcome) {
    const char *bytes = outcome->taken_results;
    if (!bytes) bytes = (const char *)(outcome->numbers + outcome->number_count);
    return (struct columns_reader){.numbers = outcome->numbers,
                                   .number_count = outcome->number_count,
                                   .bytes = {bytes, outcome->result_bytes}};
}

static size_t cost_of(const struct outcome *outcome) {
    return BOOKKEEPING_BYTES + outcome->number_count * sizeof(uint64_t) + outcome->result_bytes;
}

/* Where the session is, or would go. */
static struct session **slot_of(const struct sessions *sessions, uint64_t id) {
    uint64_t state = id ^ sessions->hash_seed;
    struct session **slot = &sessions->buckets[random_below(&state, SESSION_BUCKETS)];
    while (*slot && (*slot)->id != id) slot = &(*slot)->next_in_bucket;
    return slot;
}

static void release(struct sessions *sessions, struct outcome *outcome) {
    sessions->bytes -= cost_of(outcome);
    list_remove(&outcome->in_all);
    list_remove(&outcome->in_session);
    free(outcome->taken_results);
    free(outcome);
}

static void forget(struct sessions *sessions, struct outcome *outcome) {
    struct session *session = outcome->session;
    sessions->horizon = MAX(sessions->horizon, outcome->index);
    release(sessions, outcome);
    if (!list_is_empty(&session->outcomes)) return;
    *slot_of(sessions, session->id) = session->next_in_bucket;
    free(session);
}

void sessions_init(struct sessions *sessions, uint64_t hash_seed, struct headroom headroom) {
    *sessions = (struct sessions){.hash_seed = hash_seed, .headroom = headroom};
    list_init(&sessions->outcomes);
}

void sessions_clear(struct sessions *sessions) {
    LIST_EACH (outcome, &sessions->outcomes, struct outcome, in_all) forget(sessions, outcome);
    free(sessions->buckets);
    sessions_init(sessions, sessions->hash_seed, sessions->headroom);
}

enum recall sessions_recall(const struct sessions *sessions, const struct ticket *ticket,
                            struct reply *reply, size_t *count, uint64_t *progress) {
    const struct session *session = sessions->buckets ? *slot_of(sessions, ticket->session) : NULL;
    if (session && ticket->seq < session->answered_below) return RECALL_ABANDONED;
    if (session && ticket->seq <= session->highest_seq) {
        LIST_EACH (outcome, &session->outcomes, struct outcome, in_session) {
            if (outcome->seq != ticket->seq) continue;
            *progress = outcome->progress;
            if (outcome->count == 0) return RECALL_NEW;
            columns_append(&reply->columns, results_of(outcome));
            *count = outcome->count;
            return RECALL_ANSWERED;
        }
    }
    return ticket->since.index < sessions->horizon ? RECALL_FORGOTTEN : RECALL_NEW;
}

static struct session *open_session(struct sessions *sessions, uint64_t id) {
    if (!sessions->buckets)
        sessions->buckets = must_allocate_zeroed(SESSION_BUCKETS, sizeof(struct session *));
    struct session **slot = slot_of(sessions, id);
    if (!*slot) {
        *slot = must_allocate_zeroed(1, sizeof **slot);
        (*slot)->id = id;
        list_init(&(*slot)->outcomes);
    }
    return *slot;
}

static struct outcome *copy_outcome(const Wire__Outcome *wire, char *results) {
    size_t copied_bytes = results ? 0 : wire->results.len;
    size_t shape_bytes = wire->n_shape * sizeof(uint64_t);
    struct outcome *outcome = must_allocate(sizeof *outcome + shape_bytes + copied_bytes);
    *outcome = (struct outcome){.seq = wire->seq,
                                .index = wire->index,
                                .count = wire->count,
                                .progress = wire->progress,
                                .number_count = wire->n_shape,
                                .result_bytes = wire->results.len,
                                .taken_results = results};
    if (shape_bytes) memcpy(outcome->numbers, wire->shape, shape_bytes);
    if (copied_bytes) memcpy(outcome->numbers + wire->n_shape, wire->results.data, copied_bytes);
    return outcome;
}

/* A long command's last word on its progress gives way to the next, or to its answer. */
static void release_progress(struct sessions *sessions, struct session *session, uint64_t seq) {
    LIST_EACH (earlier, &session->outcomes, struct outcome, in_session)
        if (earlier->seq == seq && earlier->count == 0) release(sessions, earlier);
}

void sessions_remember(struct sessions *sessions, const Wire__Outcome *wire, char *results,
                       uint64_t now_boot_us) {
    struct session *session = open_session(sessions, wire->session);
    if (wire->seq <= session->highest_seq) release_progress(sessions, session, wire->seq);
    session->answered_below = MAX(session->answered_below, wire->answered_below);
    session->highest_seq = MAX(session->highest_seq, wire->seq);
    LIST_EACH (earlier, &session->outcomes, struct outcome, in_session) {
        if (earlier->seq >= session->answered_below) break;
        release(sessions, earlier);
    }

    struct outcome *outcome = copy_outcome(wire, results);
    outcome->session = session;
    outcome->added_boot_us = now_boot_us;
    list_append(&sessions->outcomes, &outcome->in_all);
    list_append(&session->outcomes, &outcome->in_session);
    sessions->bytes += cost_of(outcome);
    if (sessions->bytes > headroom_fit(sessions->headroom, MAX_KEPT_BYTES))
        sessions_age(sessions, now_boot_us);
}

void sessions_age(struct sessions *sessions, uint64_t now_boot_us) {
    LIST_EACH (outcome, &sessions->outcomes, struct outcome, in_all) {
        uint64_t age_us = now_boot_us - outcome->added_boot_us;
        size_t allowed_bytes = headroom_fit(sessions->headroom,
                                            age_us < RECENT_US ? MAX_RECENT_BYTES : MAX_KEPT_BYTES);
        if (age_us < KEPT_US && sessions->bytes <= allowed_bytes) break;
        forget(sessions, outcome);
    }
}

void sessions_pack(const struct sessions *sessions, struct buffer *packed) {
    LIST_EACH (outcome, &sessions->outcomes, struct outcome, in_all) {
        Wire__Outcome wire = WIRE__OUTCOME__INIT;
        wire.session = outcome->session->id;
        wire.answered_below = outcome->session->answered_below;
        wire.seq = outcome->seq;
        wire.index = outcome->index;
        wire.count = outcome->count;
        wire.progress = outcome->progress;
        wire.shape = (uint64_t *)outcome->numbers;
        wire.n_shape = outcome->number_count;
        wire.results = field_of_slice(results_of(outcome).bytes);
        changes_pack_outcome(packed, &wire);
    }
    changes_pack_horizon(packed, sessions->horizon);
}
