#include "server/io/server.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "proto/base/units.h"
#include "server/io/certificates.h"
#include "server/io/clients.h"
#include "server/io/clock.h"
#include "server/io/log.h"
#include "server/io/machine.h"
#include "server/io/peers.h"
#include "server/io/watchdog.h"

enum { UPKEEP_MS = 1000, LAST_WRITES_MS = 1000 };

static void perform(struct server *server, const struct action *action) {
    switch (action->kind) {
    case ACTION_FINISH:
        if (UNLIKELY(action->call->over_http))
            http_finish_call(server, action->call);
        else
            clients_finish_call(action->call);
        break;
    case ACTION_DIAL:
        peers_dial(server, action->link, action->text);
        break;
    case ACTION_CLOSE:
        peers_close(action->link);
        break;
    case ACTION_ELECTION:
        zookeeper_link_submit(server->zookeeper, action->request);
        break;
    case ACTION_LOG:
        log_line("%s", action->text);
        break;
    case ACTION_EXIT:
        server->exiting = true;
        if (!action->text || !*action->text) break;
        log_line("cannot go on: %s", action->text);
        server->exit_status = EXIT_FAILURE;
        break;
    }
}

void server_take_actions(struct server *server) {
    struct action action;
    while (partition_next_action(server->partition, &action)) perform(server, &action);
}

/* The turn that follows does the work. */
static void on_hurry(uv_idle_t *hurry) {
    (void)hurry;
}

static void on_alarm(uv_timer_t *alarm) {
    CONTAINER_OF(alarm, struct server, alarm)->alarm_boot_us = UINT64_MAX;
}

static void plan_sleep(struct server *server, uint64_t next_turn_boot_us, struct instant now) {
    if (next_turn_boot_us <= now.boot_us || partition_wants_turn(server->partition) ||
        !list_is_empty(&server->clients.due) || server->http.is_due) {
        uv_idle_start(&server->hurry, on_hurry);
        return;
    }
    uv_idle_stop(&server->hurry);
    if (next_turn_boot_us >= server->alarm_boot_us) return; /* waking early is harmless */
    server->alarm_boot_us = next_turn_boot_us;
    uv_timer_start(&server->alarm, on_alarm, (next_turn_boot_us - now.boot_us - 1) / 1000 + 1, 0);
}

static void on_turn(uv_prepare_t *turn) {
    struct server *server = CONTAINER_OF(turn, struct server, turn);
    peers_report_failures(server);
    http_run(server);
    struct instant now = clients_run(server, clock_now());
    uint64_t next_turn_boot_us = partition_turn(server->partition, now);
    peers_send_loans(server);
    server_take_actions(server);
    now = clients_run(server, now); /* those whose calls have just finished */
    http_run(server);
    peers_flush(server);
    clients_flush(server, now);

    plan_sleep(server, next_turn_boot_us, now);
    if (server->exiting) uv_stop(&server->loop);
}

static void on_upkeep(uv_timer_t *upkeep) {
    struct server *server = CONTAINER_OF(upkeep, struct server, upkeep);
    clients_check(server);
    http_check(server);
    front_trim(server->front);
}

static void wake_for_election(void *server) {
    uv_async_send(&((struct server *)server)->election_news);
}

static void on_election_news(uv_async_t *news) {
    struct server *server = CONTAINER_OF(news, struct server, election_news);
    struct election_event event;
    while (!server->exiting && zookeeper_link_take(server->zookeeper, &event)) {
        partition_election_event(server->partition, &event, clock_now());
        server_take_actions(server);
    }
}

static void stop_listening(struct server *server) {
    acceptor_stop(&server->clients.acceptor);
    acceptor_stop(&server->http.acceptor);
}

static void on_signal(uv_signal_t *handle, int number) {
    struct server *server = handle->data;
    const char *name = number == SIGINT ? "SIGINT" : "SIGTERM";
    if (server->signalled) {
        log_line("ending at once on a second signal, %s", name);
        _exit(128 + number);
    }
    server->signalled = true;
    log_line("stopping on %s", name);
    if (server->exiting) return;
    stop_listening(server);
    partition_stop(server->partition, clock_now());
    server_take_actions(server);
}

static void open_logic(struct server *server) {
    const struct config *config = server->config;
    bool is_generational = strcmp(config->policy, policy_name(POLICY_GENERATIONAL)) == 0;
    struct partition_config partition = {
        .standalone = !config->zookeeper,
        .cluster_size = config->cluster_size,
        .max_memory = config->max_memory,
        .headroom = config->headroom,
        .default_cache = {.max_entries = config->max_entries,
                          .default_ttl_ms = config->default_ttl_ms,
                          .policy = is_generational ? POLICY_GENERATIONAL : POLICY_LRU},
        .failure_timeout_us = config->failure_timeout_ms * 1000,
        .reset_after_us = config->reset_after_ms * 1000,
        .backlog_bytes = config->backlog_bytes,
        .clock_us = clock_boot_us,
        .script_timeout_us = config->script_timeout_ms * 1000,
        .files = config->data_dir ? &server->folder.files : NULL,
        .cluster = config->cluster,
        .save_interval_us = config->save_interval_ms * 1000};
    memcpy(partition.node_id, config->identity.id, sizeof partition.node_id);
    memcpy(partition.address, config->identity.address, sizeof partition.address);
    random_fill(&partition.random_seed, sizeof partition.random_seed);
    server->partition = partition_open(&partition, clock_now());

    struct front_config front = {.password = config->password,
                                 .readonly_password = config->readonly_password,
                                 .cluster = config->cluster,
                                 .request_timeout_us = config->request_timeout_ms * 1000,
                                 .max_clients = machine_allow_connections(config->tls.cert).clients,
                                 .max_buffer_bytes = client_buffer_bytes_for(config->max_memory),
                                 .headroom = config->headroom,
                                 .node_id = config->identity.id,
                                 .clock_us = clock_boot_us,
                                 .usage = machine_process_usage,
                                 .port = (uint16_t)config->port,
                                 .process_id = getpid()};
    random_fill(&front.client_id_base, sizeof front.client_id_base);
    front.client_id_base %= CLIENT_ID_BASES;
    server->front = front_open(&front, server->partition, clock_now());
}

static bool open_zookeeper(struct server *server) {
    const struct config *config = server->config;
    struct zookeeper_options options = {.servers = config->zookeeper,
                                        .cluster = config->cluster,
                                        .auth = config->zookeeper_auth,
                                        .session_timeout_ms = (uint32_t)config->session_timeout_ms,
                                        .wake = wake_for_election,
                                        .context = server};
    server->zookeeper = zookeeper_link_open(&options);
    if (!server->zookeeper) log_line("cannot start the thread that talks to ZooKeeper");
    return server->zookeeper;
}

static void start_handles(struct server *server) {
    uv_loop_t *loop = &server->loop;
    uv_prepare_init(loop, &server->turn);
    uv_prepare_start(&server->turn, on_turn);
    uv_idle_init(loop, &server->hurry);
    uv_timer_init(loop, &server->alarm);
    uv_timer_init(loop, &server->upkeep);
    uv_timer_start(&server->upkeep, on_upkeep, UPKEEP_MS, UPKEEP_MS);
    uv_async_init(loop, &server->election_news, on_election_news);

    const int numbers[COUNT_OF(server->signals)] = {SIGTERM, SIGINT};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        uv_signal_init(loop, &server->signals[i]);
        server->signals[i].data = server;
        uv_signal_start(&server->signals[i], on_signal, numbers[i]);
        uv_unref((uv_handle_t *)&server->signals[i]);
    }
}

static void announce(const struct config *config) {
    log_line("zcached %s is listening on %s as node %s, with %s for data and %s", ZCACHE_VERSION,
             config->listen_text.text, config->identity.id,
             units_format_size(config->max_memory).text,
             config->password ? "a password" : "no password");
    if (config->headroom.lacking_bytes)
        log_line("the container leaves little memory beside the data, so the bounds on buffers, "
                 "queries and the like are %zu%% of the usual",
                 headroom_scale(config->headroom, 100));
    if (config->tls.cert)
        log_line("every connection must use TLS%s",
                 config->tls.demands_client_certs ? ", with a client certificate" : "");
    if (config->zookeeper)
        log_line("joining the cluster \"%s\" through ZooKeeper at %s, advertising %s",
                 config->cluster, config->zookeeper, config->identity.address);
}

static void on_last_writes_over(uv_timer_t *timer) {
    uv_stop(timer->loop);
}

/* Sends what is already answered. The system frees the data faster than we could. */
static void wind_down(struct server *server) {
    uv_prepare_stop(&server->turn);
    uv_idle_stop(&server->hurry);
    uv_timer_stop(&server->upkeep);
    uv_unref((uv_handle_t *)&server->election_news);
    stop_listening(server);
    clients_close_all(server, LAST_WRITES_MS);
    http_stop(server);
    peers_close_all(server);
    securer_cancel_all(&server->securer);

    uv_update_time(&server->loop);
    uv_timer_start(&server->alarm, on_last_writes_over, LAST_WRITES_MS, 0);
    uv_unref((uv_handle_t *)&server->alarm);
    uv_run(&server->loop, UV_RUN_NOWAIT);
    if (server->zookeeper) zookeeper_link_close(server->zookeeper);
    uv_run(&server->loop, UV_RUN_DEFAULT);
}

/* The node has left by now, so however long this takes, nobody waits. */
static void save_last(struct server *server) {
    uv_timer_stop(&server->alarm);
    for (enum disk_progress progress = DISK_BUSY; progress != DISK_CLOSED;) {
        uv_run(&server->loop, progress == DISK_WAITING ? UV_RUN_ONCE : UV_RUN_NOWAIT);
        progress = partition_wind_down(server->partition, clock_now());
        server_take_actions(server);
    }
    const char *failure = partition_disk_failure(server->partition);
    if (!failure || server->exit_status != EXIT_SUCCESS) return;
    log_line("%s", failure);
    server->exit_status = EXIT_FAILURE;
}

int server_run(struct server *server, const struct config *config) {
    *server = (struct server){.config = config, .alarm_boot_us = UINT64_MAX};
    list_init(&server->peers);
    int error = uv_loop_init(&server->loop);
    if (error) {
        log_line("cannot start the event loop: %s", uv_strerror(error));
        return EXIT_FAILURE;
    }
    start_handles(server);
    if (!certificates_load(server)) return EXIT_FAILURE;
    if (config->data_dir && !folder_open(&server->folder, &server->loop, config->data_dir))
        return EXIT_FAILURE;
    if (!clients_listen(server) || !http_listen(server)) return EXIT_FAILURE;
    announce(config);
    if (config->zookeeper && !open_zookeeper(server)) return EXIT_FAILURE;
    watchdog_start();
    open_logic(server);
    http_start(server);
    server_take_actions(server);

    uv_run(&server->loop, UV_RUN_DEFAULT);
    wind_down(server);
    save_last(server);
    log_line("stopped");
    return server->exit_status;
}
