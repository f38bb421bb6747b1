#include "tests/sim/faults/operator.h"

#include "tests/sim/world.h"

static void ask(struct world *world, unsigned node, unsigned task, const char *command,
                const char *option) {
    struct operator_console *console = &world->console;
    if (console->task != CONSOLE_IDLE) return;
    TRACE(world, "operator", "asks %s: %s %s", machine_name(node), command, option ? option : "");
    console->task = task;
    console->node = node;
    resp_socket_open(world, &console->resp, &console->process, node);
    struct buffer output = {0};
    RESP_PUT(&output, command, option);
    socket_flush(world, console->resp.socket, &output);
    buffer_free(&output);
    after(world, world->settings.request_timeout_us + SECOND_US, &console->process.wake);
}

void operator_look(struct world *world, unsigned node) {
    ask(world, node, CONSOLE_LOOKING, "ZC.STATUS", NULL);
}

void operator_rescue(struct world *world, unsigned node) {
    ask(world, node, CONSOLE_DIAGNOSING, "ZC.STATUS", NULL);
}

static bool is_registered(const struct world *world, const struct host *host) {
    for (size_t i = 0; i < world->zookeeper.znode_count; i++)
        if (node_named(world->zookeeper.znodes[i].identity.id) == host->process.machine)
            return true;
    return false;
}

void operator_reset(struct world *world, unsigned node, bool forced) {
    struct operator_console *console = &world->console;
    if (console->task != CONSOLE_IDLE) return;
    judge_excuse_loss(world);
    /* X4: whatever might not answer is mended, or stopped. */
    nemesis_mend(world, MEND_BUT_LEAVE_DOWN);
    EACH_HOST (host, world) {
        if (is_registered(world, host)) continue;
        console->stopped_nodes |= MACHINE(host->process.machine);
        host->shutdowns++;
        host_end(world, host, ENDING_KILLED);
    }
    ask(world, node, CONSOLE_RESETTING, "ZC.RESET", forced ? "FORCE" : NULL);
}

static void end_task(struct world *world) {
    struct operator_console *console = &world->console;
    resp_socket_close(world, &console->resp);
    if (console->task == CONSOLE_RESETTING) console->last_reset_us = world->now_us;
    console->task = CONSOLE_IDLE;
    EACH_HOST (host, world) {
        if (!(console->stopped_nodes & MACHINE(host->process.machine))) continue;
        host->shutdowns--;
        host_wake(world, host);
    }
    console->stopped_nodes = 0;
}

static void take_reply(struct world *world, const char *text) {
    TRACE(world, "operator", "reads %.400s", text);
    bool is_diagnosis = world->console.task == CONSOLE_DIAGNOSING;
    if (is_diagnosis && !strstr(text, "zcache cluster reset"))
        world_fail(world, "the cluster is stuck, and its status does not advise a reset");
    end_task(world);
    if (is_diagnosis) operator_reset(world, world->console.node, false);
}

static void on_wake(struct world *world, struct timer *timer) {
    struct operator_console *console = &world->console;
    bool has_news = process_take_ready(&console->process) != NULL;
    struct resp_reply reply;
    if (has_news && resp_socket_read(&console->resp, &reply))
        take_reply(world, reply.text);
    else if (!has_news || console->resp.socket->ended)
        end_task(world);
    else
        after(world, world->settings.request_timeout_us + SECOND_US, timer);
}

void operator_init(struct world *world) {
    process_init(&world->console.process, OPERATOR_MACHINE, on_wake);
}
