#include "tests/sim/run.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_EVENTS = 2000000 };

static void draw_settings(struct world *world) {
    static const unsigned node_counts[] = {2, 2, 3, 3, 3, 3, 3, 4, 4, 5};
    struct settings *settings = &world->settings;
    settings->node_count = node_counts[draw_below(world, COUNT_OF(node_counts))];
    settings->gentle = one_in(world, 6);
    settings->network_latency_us = draw_scale(world, 100, 4 * MS_US);
    settings->zookeeper_latency_us = draw_scale(world, 300, 10 * MS_US);
    if (!settings->gentle && one_in(world, 32)) settings->zookeeper_latency_us = 150 * MS_US;
    settings->failure_timeout_us = one_in(world, 2) ? SECOND_US : 500 * MS_US;
    settings->session_timeout_us = draw_scale(world, 800 * MS_US, 6 * SECOND_US);
    settings->request_timeout_us =
        settings->gentle ? 4 * SECOND_US : draw_scale(world, 500 * MS_US, 5 * SECOND_US);
    settings->request_timeout_us += 20 * settings->zookeeper_latency_us;
    if (!settings->gentle && one_in(world, 6))
        settings->reset_after_us = draw_scale(world, 20 * MS_US, 2 * SECOND_US);
    settings->backlog_bytes = draw_scale(world, 256, 256 * KIB);
    if (one_in(world, 4)) settings->tracking_bytes = draw_scale(world, 32, 512);
    settings->splits_frames = one_in(world, 3);
    settings->password = one_in(world, 16) ? "a password" : NULL;
    settings->write_percent = (unsigned)draw_between(world, 10, 80);
    settings->ballast_bytes = one_in(world, 16) ? 60 * KIB : 40;
    if (one_in(world, 2))
        settings->save_interval_us = draw_scale(world, 100 * MS_US, 3 * SECOND_US);
}

static void trace_settings(const struct world *world) {
    const struct settings *settings = &world->settings;
    TRACE(world, "scenario",
          "%u nodes%s; timeouts in ms: failure %" PRIu64 ", session %" PRIu64 ", request %" PRIu64
          ", reset %" PRIu64 ", save %" PRIu64 "; backlog %zu bytes",
          settings->node_count, settings->gentle ? ", one fault at a time" : "",
          settings->failure_timeout_us / MS_US, settings->session_timeout_us / MS_US,
          settings->request_timeout_us / MS_US, settings->reset_after_us / MS_US,
          settings->save_interval_us / MS_US, settings->backlog_bytes);
}

static void populate(struct world *world) {
    ledger_open(world);
    network_init(&world->network);
    zk_server_init(world);
    for (unsigned node = 0; node < world->settings.node_count; node++) {
        host_init(world, &world->hosts[node], node);
        redis_client_init(world, &world->redis_clients[node], node);
    }
    for (unsigned i = 0; i < LIBRARY_CLIENTS; i++)
        library_client_init(world, &world->library_clients[i], FIRST_LIBRARY_CLIENT + i);
    if (one_in(world, 3)) tracking_client_init(world, &world->tracking_client);
    if (one_in(world, 3)) loaders_init(world);
    if (one_in(world, 3)) subscriber_init(world, &world->subscriber);
    operator_init(world);
    nemesis_init(world);
    scenario_init(world);
}

static void depopulate(struct world *world) {
    enum trace_level trace_level = world->trace_level;
    world->trace_level = TRACE_NOTHING;
    nemesis_mend(world, MEND_ALL);
    for (unsigned node = 0; node < world->settings.node_count; node++) {
        errand_abandon(world, &world->redis_clients[node].errand);
        resp_socket_close(world, &world->redis_clients[node].resp);
        host_end(world, &world->hosts[node], ENDING_KILLED);
        memory_folder_free(&world->hosts[node].folder);
    }
    for (unsigned i = 0; i < LIBRARY_CLIENTS; i++)
        library_client_free(world, &world->library_clients[i]);
    for (unsigned i = 0; i < LOADERS; i++)
        resp_socket_close(world, &world->loaders.each[i].visitor.resp);
    resp_socket_close(world, &world->tracking_client.visitor.resp);
    resp_socket_close(world, &world->subscriber.visitor.resp);
    resp_socket_close(world, &world->console.resp);
    buffer_free(&world->subscriber.places);
    buffer_free(&world->loaders.fills);
    buffer_free(&world->ledger.changes);
    buffer_free(&world->ledger.loaded);
    zk_server_free(world);
    network_free(world);
    buffer_free(&world->timers.heap);
    world->trace_level = trace_level;
}

static uint64_t run_events(struct world *world) {
    uint64_t count = 0;
    while (world->scenario.phase != PHASE_OVER && !world->failure[0]) {
        struct timer *timer = timers_take(&world->timers);
        world->now_us = timer->due_us;
        world_absorb(world, world->now_us);
        timer->fire(world, timer);
        if (++count == MOST_EVENTS) world_fail(world, "a busy loop: the run does not end");
    }
    return count;
}

struct run_result run_seed(uint64_t seed, enum trace_level trace_level, struct totals *totals) {
    struct world *world = must_allocate_zeroed(1, sizeof *world);
    world->random_state = random_next(&seed);
    world->trace_level = trace_level;
    draw_settings(world);
    trace_settings(world);
    populate(world);
    totals->events += run_events(world);
    depopulate(world);
    if (!world->failure[0]) totals->undecided_histories += !judge_history(world);

    totals->runs++;
    totals->simulated_us += world->now_us;
    totals->storms += world->scenario.storm_count;
    totals->rescues += world->scenario.rescue_count;
    totals->warm_restarts += world->judge.warm_restart_count;
    totals->epochs += world->judge.view.epoch;
    totals->operations += world->workload.history.length / sizeof(struct history_operation);
    for (size_t i = 0; i < EVIDENCE_COUNT; i++) totals->evidence[i] += world->evidence[i];
    struct run_result result = {.fingerprint = world->fingerprint};
    memcpy(result.failure, world->failure, sizeof result.failure);
    buffer_free(&world->workload.history);
    free(world);
    return result;
}
