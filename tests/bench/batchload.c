/* batchload: cacheload's load through libzcache. Each of its connections is here a caller, which
 * submits a batch, and the next from the callback of the last. Callers share clients.
 * With -m blocking, each caller is a thread that waits for its batch. */
#include <pthread.h>
#include <stdlib.h>

#include "proto/base/memory.h"
#include "tests/bench/driver.h"

struct slot {
    char *key, *value;
};

struct connection {
    const struct run *run;
    zc_client *client;
    uint64_t random_state, started_ns;
    struct slot *slots;
    zc_op *ops;
    struct tally tally;
    pthread_t thread;
};

static zc_callback on_answered;

static void make_batch(struct connection *connection) {
    const struct settings *settings = &connection->run->settings;
    for (size_t i = 0; i < settings->depth; i++) {
        number_entry(settings, connection->slots[i].key, connection->slots[i].value,
                     pick_key(settings, &connection->random_state));
        connection->ops[i].kind = pick_set(settings, &connection->random_state) ? ZC_SET : ZC_GET;
    }
    connection->started_ns = latency_now_ns();
}

static void submit_batch(struct connection *connection) {
    make_batch(connection);
    if (zc_submit(connection->client, connection->ops, connection->run->settings.depth, on_answered,
                  connection) != ZC_OK)
        die("%s", zc_error());
}

static void check_result(struct tally *tally, const zc_op *op, const zc_result *result) {
    tally->operations++;
    if (result->status == ZC_NOT_FOUND)
        tally->misses++;
    else if (result->status != ZC_OK)
        die("%s", result->bytes.data);
    else if (op->kind == ZC_GET && (result->bytes.length != op->value.length ||
                                    memcmp(result->bytes.data, op->value.data, op->value.length)))
        die("wrong value for %s", op->key.data);
}

/* Returns whether the run goes on. */
static bool take_results(struct connection *connection, const zc_result *results, size_t count) {
    uint64_t now_ns = latency_now_ns();
    latencies_add(&connection->tally.round_trips, now_ns - connection->started_ns);
    for (size_t i = 0; i < count; i++)
        check_result(&connection->tally, &connection->ops[i], &results[i]);
    return !run_is_over(connection->run, now_ns);
}

static void on_answered(void *context, const zc_result *results, size_t count) {
    if (take_results(context, results, count)) submit_batch(context);
}

static void *call_until_over(void *context) {
    struct connection *connection = context;
    size_t count = connection->run->settings.depth;
    zc_result *results = must_allocate_zeroed(count, sizeof *results);
    for (bool going = true; going; zc_results_free(results, count)) {
        make_batch(connection);
        zc_batch(connection->client, connection->ops, count, results);
        going = take_results(connection, results, count);
    }
    free(results);
    return NULL;
}

static void open_connection(struct connection *connection, const struct run *run, uint64_t seed) {
    const struct settings *settings = &run->settings;
    connection->run = run;
    connection->random_state = seed;

    connection->slots = must_allocate_zeroed(settings->depth, sizeof *connection->slots);
    connection->ops = must_allocate_zeroed(settings->depth, sizeof *connection->ops);
    for (size_t i = 0; i < settings->depth; i++) {
        struct slot slot = connection->slots[i] =
            (struct slot){key_new(settings), value_new(settings)};
        connection->ops[i] = (zc_op){.key = zc_text(slot.key),
                                     .value = zc_text(slot.value),
                                     .ttl_ms = settings->ttl_s * 1000};
    }
}

int main(int argument_count, char **arguments) {
    struct run run = {.settings = settings_read(argument_count, arguments)};
    size_t count = run.settings.connections;
    struct connection *connections = must_allocate_zeroed(count, sizeof *connections);
    size_t client_count = MIN(count, run.settings.clients);
    for (size_t i = 0; i < count; i++) {
        open_connection(&connections[i], &run, i);
        connections[i].client = i < client_count ? library_connect(&run.settings)
                                                 : connections[i - client_count].client;
    }

    bool blocking = strcmp(run.settings.method, "blocking") == 0;
    run_start(&run);
    for (size_t i = 0; i < count; i++) {
        if (!blocking)
            submit_batch(&connections[i]);
        else if (pthread_create(&connections[i].thread, NULL, call_until_over, &connections[i]))
            die("cannot start a thread");
    }
    struct tally total = {0};
    for (size_t i = 0; i < count; i++) {
        if (blocking) pthread_join(connections[i].thread, NULL);
        zc_wait(connections[i].client);
        total.operations += connections[i].tally.operations;
        total.misses += connections[i].tally.misses;
        latencies_merge(&total.round_trips, &connections[i].tally.round_trips);
    }
    run_report(&run, &total);
    for (size_t i = 0; i < client_count; i++) zc_close(connections[i].client);
    free(connections);
    return 0;
}
