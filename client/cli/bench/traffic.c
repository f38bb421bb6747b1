#include "client/cli/bench/traffic.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/base/common.h"
#include "proto/base/memory.h"
#include "proto/base/random.h"
#include "proto/base/text.h"

enum { KEY_DIGITS = 9 };
#define INTERRUPT_CHECK_NS (50ULL * 1000 * 1000)

struct worker {
    const struct traffic *traffic;
    pthread_t thread;
    uint64_t random_state, deadline_ns;
    char (*keys)[TRAFFIC_KEY_BYTES + 1];
    zc_op *ops;
    zc_result *results;
    struct traffic_figures figures;
    char error[sizeof((struct traffic *)NULL)->error];
};

static bool is_interrupted(const struct traffic *traffic) {
    sigset_t pending;
    sigpending(&pending);
    sigandset(&pending, &pending, &traffic->interrupts);
    return !sigisemptyset(&pending);
}

static struct worker *worker_new(const struct traffic *traffic, zc_kind kind, size_t batch) {
    struct worker *worker = must_allocate_zeroed(1, sizeof *worker);
    worker->traffic = traffic;
    worker->keys = must_allocate_zeroed(batch, sizeof *worker->keys);
    worker->ops = must_allocate_zeroed(batch, sizeof *worker->ops);
    worker->results = must_allocate_zeroed(batch, sizeof *worker->results);
    for (size_t i = 0; i < batch; i++) {
        snprintf(worker->keys[i], sizeof *worker->keys, "zcache-bench:%016" PRIx64 ":",
                 traffic->name);
        worker->ops[i] = (zc_op){.kind = kind, .key = {worker->keys[i], TRAFFIC_KEY_BYTES}};
        if (kind != ZC_SET) continue;
        worker->ops[i].value = traffic->value;
        worker->ops[i].ttl_ms = traffic->ttl_ms;
    }
    return worker;
}

/* Hands its error to the traffic. Returns false if it had one. */
static bool worker_free(struct traffic *traffic, struct worker *worker) {
    bool succeeded = !worker->error[0];
    if (!traffic->error[0]) memcpy(traffic->error, worker->error, sizeof traffic->error);
    free(worker->keys);
    free(worker->ops);
    free(worker->results);
    free(worker);
    return succeeded;
}

static void number_key(char *key, uint64_t number) {
    for (size_t i = 1; i <= KEY_DIGITS; i++, number /= 10)
        key[TRAFFIC_KEY_BYTES - i] = (char)('0' + number % 10);
}

static bool call(struct worker *worker, size_t count) {
    zc_status status = zc_batch(worker->traffic->client, worker->ops, count, worker->results);
    for (size_t i = 0; i < count; i++)
        worker->figures.misses += worker->results[i].status == ZC_NOT_FOUND;
    worker->figures.operations += count;
    zc_results_free(worker->results, count);
    if (status != ZC_OK) text_escape(slice_of(zc_error()), worker->error, sizeof worker->error);
    return status == ZC_OK;
}

static bool visit_every_key(struct traffic *traffic, zc_kind kind) {
    size_t batch = kind == ZC_SET ? MAX(1, MIN(1000, MIB / (traffic->value.length + 1))) : 1000;
    struct worker *worker = worker_new(traffic, kind, batch);
    uint64_t next = 0;
    while (next < traffic->key_count && (kind == ZC_DELETE || !is_interrupted(traffic))) {
        size_t count = MIN(batch, traffic->key_count - next);
        for (size_t i = 0; i < count; i++) number_key(worker->keys[i], next++);
        if (!call(worker, count)) break;
    }
    return worker_free(traffic, worker) && next == traffic->key_count;
}

bool traffic_store_all(struct traffic *traffic) {
    return visit_every_key(traffic, ZC_SET);
}

bool traffic_delete_all(struct traffic *traffic) {
    return visit_every_key(traffic, ZC_DELETE);
}

static void *work(void *argument) {
    struct worker *worker = argument;
    const struct traffic *traffic = worker->traffic;
    uint64_t ended_ns, checked_ns = 0;
    do {
        for (size_t i = 0; i < traffic->batch; i++)
            number_key(worker->keys[i], random_below(&worker->random_state, traffic->key_count));
        uint64_t started_ns = latency_now_ns();
        if (!call(worker, traffic->batch)) break;
        ended_ns = latency_now_ns();
        latencies_add(&worker->figures.calls, ended_ns - started_ns);
        if (ended_ns - checked_ns < INTERRUPT_CHECK_NS) continue;
        checked_ns = ended_ns;
        if (is_interrupted(traffic)) break;
    } while (ended_ns < worker->deadline_ns);
    return NULL;
}

/* Returns NULL once it has noted why it cannot. */
static struct worker *worker_start(struct traffic *traffic, zc_kind kind, uint64_t seed,
                                   uint64_t deadline_ns) {
    struct worker *worker = worker_new(traffic, kind, traffic->batch);
    worker->random_state = random_next(&seed);
    worker->deadline_ns = deadline_ns;
    int error = pthread_create(&worker->thread, NULL, work, worker);
    if (!error) return worker;
    snprintf(worker->error, sizeof worker->error, "cannot start a thread: %s; lower --threads",
             strerror(error));
    worker_free(traffic, worker);
    return NULL;
}

bool traffic_measure(struct traffic *traffic, zc_kind kind, struct traffic_figures *figures) {
    struct worker **workers = must_allocate_zeroed(traffic->thread_count, sizeof *workers);
    uint64_t started_ns = latency_now_ns(),
             deadline_ns = started_ns + traffic->duration_ms * 1000000;
    size_t started = 0;
    while (started < traffic->thread_count &&
           (workers[started] = worker_start(traffic, kind, started, deadline_ns)))
        started++;

    *figures = (struct traffic_figures){0};
    for (size_t i = 0; i < started; i++) {
        pthread_join(workers[i]->thread, NULL);
        figures->operations += workers[i]->figures.operations;
        figures->misses += workers[i]->figures.misses;
        latencies_merge(&figures->calls, &workers[i]->figures.calls);
        worker_free(traffic, workers[i]);
    }
    figures->seconds = (double)(latency_now_ns() - started_ns) / 1e9;
    free(workers);
    return !traffic->error[0] && !is_interrupted(traffic);
}
