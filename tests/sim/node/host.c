#include "tests/sim/node/host.h"

#include <stdlib.h>

#include "tests/sim/node/port.h"
#include "tests/sim/world.h"

#define MILLION 1000000
#define MOST_DRIFT_PPM 49000
#define TURN_US 30
#define WALL_CLOCK_START_MS 1800000000000

uint64_t host_boot_us(const struct world *world, const struct host *host) {
    return host->clock_start_us + world->now_us * host->clock_rate_ppm / MILLION;
}

static struct instant read_clocks(const struct world *world, const struct host *host) {
    uint64_t boot_us = host_boot_us(world, host);
    return (struct instant){boot_us,
                            WALL_CLOCK_START_MS + (boot_us - host->clock_start_us) / MS_US};
}

static void start(struct world *world, struct host *host) {
    const struct settings *settings = &world->settings;
    const char *name = machine_name(host->process.machine);
    TRACE(world, name, "starts");
    struct partition_config config = {.cluster_size = settings->node_count,
                                      .max_memory = 64 * MIB,
                                      .failure_timeout_us = settings->failure_timeout_us,
                                      .reset_after_us = settings->reset_after_us,
                                      .backlog_bytes = settings->backlog_bytes,
                                      .tracking_bytes = settings->tracking_bytes,
                                      .random_seed = draw(world),
                                      .cluster = CLUSTER_NAME,
                                      .save_interval_us = settings->save_interval_us};
    if (settings->save_interval_us) config.files = &host->folder.files;
    snprintf(config.node_id, sizeof config.node_id, "%s", name);
    snprintf(config.address, sizeof config.address, "%s", name);
    struct front_config front_config = {.password = settings->password,
                                        .cluster = CLUSTER_NAME,
                                        .request_timeout_us = settings->request_timeout_us};
    host->partition = partition_open(&config, read_clocks(world, host));
    host->front = front_open(&front_config, host->partition, read_clocks(world, host));
    host->started_us = world->now_us;
    host->stop_signalled = host->exiting = false;
    world->network.listeners[host->process.machine] = &host->process;
    zk_link_open(world, &host->zookeeper);
    nemesis_notice(world, MOMENT_START, host->process.machine);
}

static void end_process(struct world *world, struct host *host, enum ending ending) {
    judge_ending(world, host, ending);
    host->has_open_files |= ending != ENDING_CLEAN;
    if (ending == ENDING_CLEAN && insight_copy(host)) host->has_open_files = false;
    if (one_in(world, 2)) memory_folder_run_chores(&host->folder);
    host->folder.chore_count = host->chores_due_us = 0;
    TRACE(world, machine_name(host->process.machine), ending == ENDING_CLEAN ? "exits" : "dies");
    world->network.listeners[host->process.machine] = NULL;
    zk_link_close(world, &host->zookeeper, ending == ENDING_CLEAN);
    process_end(world, &host->process, ending);
    LIST_EACH (port, &host->ports, struct port, in_host) {
        if (port->connection) connection_close(port->connection);
        free(port);
    }
    list_init(&host->ports);
    partition_close(host->partition);
    front_close(host->front);
    host->partition = NULL;
    host_wake(world, host);
}

void host_end(struct world *world, struct host *host, enum ending ending) {
    if (host->partition) end_process(world, host, ending);
    if (ending != ENDING_POWER_CUT) return;
    if (host->has_open_files) judge_excuse_loss(world);
    memory_folder_reboot(&host->folder, draw(world));
}

void host_wake(struct world *world, struct host *host) {
    within(world, draw_scale(world, 100, 5 * MS_US), &host->process.wake);
}

void host_signal_stop(struct world *world, struct host *host) {
    host->stop_signalled = true;
    within(world, 0, &host->process.wake);
}

static void finish_call(struct call *call) {
    struct port *port = connection_call_finished(call);
    if (port) socket_mark_ready(port->line.socket);
}

static void perform(struct world *world, struct host *host, const struct action *action) {
    switch (action->kind) {
    case ACTION_FINISH:
        finish_call(action->call);
        break;
    case ACTION_DIAL:
        judge_effort(world, host, EFFORT_DIAL);
        port_dial(world, host, action->link, action->text);
        break;
    case ACTION_CLOSE:
        port_send(world, action->link->host);
        port_close(world, action->link->host);
        break;
    case ACTION_ELECTION:
        judge_request(world, host, action->request);
        zk_link_submit(world, &host->zookeeper, action->request);
        if (action->request->kind != ELECTION_READ)
            nemesis_notice(world,
                           action->request->kind == ELECTION_WRITE_VIEW ? MOMENT_VIEW_SENT
                                                                        : MOMENT_ZNODE_SENT,
                           host->process.machine);
        break;
    case ACTION_LOG:
        judge_log_line(world, host, action->text);
        TRACE(world, machine_name(host->process.machine), "%s", action->text);
        break;
    case ACTION_EXIT:
        if (action->text || !host->stop_signalled)
            world_fail(world, "a node gave up: %s", action->text ? action->text : "for no reason");
        host->exiting = true;
        break;
    }
}

static void take_actions(struct world *world, struct host *host) {
    ledger_read(world, host);
    struct action action;
    while (partition_next_action(host->partition, &action)) perform(world, host, &action);
    for (struct port *port; (port = front_next_notified(host->front));)
        socket_mark_ready(port->line.socket);
}

static void take_election_events(struct world *world, struct host *host, struct instant now) {
    for (const struct election_event *event; (event = zk_link_take(&host->zookeeper));) {
        unsigned loaded_keys = insight_loaded_keys(host);
        ledger_note_loaded(world, host);
        partition_election_event(host->partition, event, now);
        judge_founding(world, host, loaded_keys);
        take_actions(world, host);
    }
}

static void serve_sockets(struct world *world, struct host *host, struct instant now) {
    for (struct socket *socket; (socket = process_take_ready(&host->process));) {
        port_serve(world, host, socket, now);
        take_actions(world, host);
    }
}

static void do_chores(struct world *world, struct host *host) {
    if (!host->chores_due_us || world->now_us < host->chores_due_us) return;
    memory_folder_run_chores(&host->folder);
    if (one_in(world, 4)) memory_folder_write_back(&host->folder);
    host->chores_due_us = 0;
}

static void plan_chores(struct world *world, struct host *host) {
    if (host->folder.chore_count == 0) return;
    if (!host->chores_due_us)
        host->chores_due_us = world->now_us + draw_scale(world, 100, 50 * MS_US);
    within(world, host->chores_due_us - world->now_us, &host->process.wake);
}

/* Returns how the process ends: now and then somebody loses patience with the last save. */
static enum ending wind_down(struct world *world, struct host *host) {
    bool is_impatient = !world->settings.gentle && one_in(world, 8);
    while (partition_wind_down(host->partition, read_clocks(world, host)) != DISK_CLOSED) {
        take_actions(world, host);
        if (is_impatient && one_in(world, 6)) return ENDING_KILLED;
        memory_folder_run_chores(&host->folder);
    }
    take_actions(world, host);
    return ENDING_CLEAN;
}

static void run_loop_once(struct world *world, struct host *host) {
    struct instant now = read_clocks(world, host);
    if (host->stop_signalled) partition_stop(host->partition, now);
    if (one_in(world, 2)) process_favor_latest(&host->process);
    if (one_in(world, 2)) take_election_events(world, host, now);
    serve_sockets(world, host, now);
    take_election_events(world, host, now);
    LIST_EACH (port, &host->ports, struct port, in_host)
        if (port->link) port->link->unsent_bytes = socket_backlog(port->line.socket);
    uint64_t due_boot_us = partition_turn(host->partition, now);
    take_actions(world, host);
    LIST_EACH (port, &host->ports, struct port, in_host)
        if (port->link) port_send(world, port);
    struct port *due = front_next_due(host->front, now);
    if (due) socket_mark_ready(due->line.socket);
    serve_sockets(world, host, now);

    uint64_t sleep_us = 0;
    if (due_boot_us > now.boot_us && !partition_wants_turn(host->partition))
        sleep_us = MIN(due_boot_us - now.boot_us, SECOND_US) * MILLION / host->clock_rate_ppm;
    within(world, sleep_us + TURN_US, &host->process.wake);
}

static void on_wake(struct world *world, struct timer *timer) {
    struct host *host = CONTAINER_OF(timer, struct host, process.wake);
    if (host->pauses || (!host->partition && host->shutdowns)) return;
    if (!host->partition) start(world, host);
    do_chores(world, host);
    run_loop_once(world, host);
    plan_chores(world, host);
    judge_turn(world, host);
    if (host->exiting) host_end(world, host, wind_down(world, host));
}

void host_init(struct world *world, struct host *host, unsigned machine) {
    process_init(&host->process, machine, on_wake);
    list_init(&host->ports);
    memory_folder_init(&host->folder);
    host->clock_start_us = draw_scale(world, SECOND_US, MILLION * SECOND_US);
    /* The extremes are what tests a lease. */
    host->clock_rate_ppm = MILLION + MOST_DRIFT_PPM * draw_below(world, 3) / 2;
    after(world, draw_scale(world, 100, 200 * MS_US), &host->process.wake);
}
