#include "tests/sim/faults/faults.h"

#include "tests/sim/node/insight.h"
#include "tests/sim/trace.h"
#include "tests/sim/world.h"

static struct host *keep_down(struct world *world, struct fault *fault, unsigned node) {
    fault->downed |= MACHINE(node);
    world->hosts[node].shutdowns++;
    return &world->hosts[node];
}

static void obstruct(struct world *world, struct fault *fault, enum obstacle_kind kind,
                     unsigned others, bool both_ways) {
    unsigned own = MACHINE(fault->node);
    bool outbound = both_ways || one_in(world, 2);
    others &= ~own;
    fault->obstacle = (struct obstacle){
        .kind = kind,
        .from = outbound ? own : others,
        .to = outbound ? others : own,
        .both_ways = both_ways,
        .delay_us = draw_scale(world, 2 * MS_US, (world->settings.gentle ? 40 : 600) * MS_US)};
    trace_obstacle(world, &fault->obstacle);
    network_obstruct(world, &fault->obstacle);
}

static void cut(struct world *world, struct fault *fault, unsigned others) {
    enum obstacle_kind kind = one_in(world, 3) ? OBSTACLE_RESET : OBSTACLE_SILENCE;
    obstruct(world, fault, kind, others, one_in(world, 2));
}

static unsigned draw_other_node(struct world *world, const struct fault *fault) {
    unsigned count = world->settings.node_count;
    return MACHINE((fault->node + draw_between(world, 1, count - 1)) % count);
}

static void crash(struct world *world, struct fault *fault) {
    host_end(world, keep_down(world, fault, fault->node), ENDING_KILLED);
}

static void crash_all(struct world *world, struct fault *fault) {
    bool spares_one = one_in(world, 2);
    for (unsigned node = 0; node < world->settings.node_count; node++)
        if (!spares_one || node != fault->node)
            host_end(world, keep_down(world, fault, node), ENDING_KILLED);
}

static void cut_power(struct world *world, struct fault *fault) {
    host_end(world, keep_down(world, fault, fault->node), ENDING_POWER_CUT);
    obstruct(world, fault, OBSTACLE_SILENCE, ALL_MACHINES, true);
}

static void cut_all_power(struct world *world, struct fault *fault) {
    for (unsigned node = 0; node < world->settings.node_count; node++)
        host_end(world, keep_down(world, fault, node), ENDING_POWER_CUT);
}

static void fill_disk(struct world *world, struct fault *fault) {
    fault->fills_disk = world->hosts[fault->node].folder.is_full = true;
    judge_excuse_loss(world);
}

static void terminate(struct world *world, struct fault *fault) {
    host_signal_stop(world, keep_down(world, fault, fault->node));
}

static void terminate_all(struct world *world, struct fault *fault) {
    for (unsigned node = 0; node < world->settings.node_count; node++)
        host_signal_stop(world, keep_down(world, fault, node));
}

static void freeze(struct world *world, struct fault *fault) {
    fault->paused = MACHINE(fault->node);
    world->hosts[fault->node].pauses++;
}

static void cut_link(struct world *world, struct fault *fault) {
    cut(world, fault, draw_other_node(world, fault));
}

static void cut_from_peers(struct world *world, struct fault *fault) {
    cut(world, fault, ALL_NODES);
}

static void isolate(struct world *world, struct fault *fault) {
    cut(world, fault, ALL_NODES | MACHINE(ZOOKEEPER_MACHINE));
}

static void cut_from_clients(struct world *world, struct fault *fault) {
    cut(world, fault, ALL_CLIENTS);
}

static void deafen_clients(struct world *world, struct fault *fault) {
    fault->obstacle =
        (struct obstacle){.kind = OBSTACLE_SILENCE, .from = ALL_NODES, .to = ALL_CLIENTS};
    network_obstruct(world, &fault->obstacle);
}

/* Requests still arrive at once, so the data moves on while a reply is on its way. */
static void delay_replies(struct world *world, struct fault *fault) {
    fault->obstacle = (struct obstacle){.kind = OBSTACLE_SLOW,
                                        .from = ALL_NODES,
                                        .to = ALL_CLIENTS & ~ALL_REDIS_CLIENTS,
                                        .delay_us = draw_scale(world, 100 * MS_US, SECOND_US)};
    network_obstruct(world, &fault->obstacle);
}

static void cut_from_zookeeper(struct world *world, struct fault *fault) {
    cut(world, fault, MACHINE(ZOOKEEPER_MACHINE));
}

static void slow_down(struct world *world, struct fault *fault) {
    unsigned choices[] = {draw_other_node(world, fault), ALL_NODES, MACHINE(ZOOKEEPER_MACHINE),
                          ALL_MACHINES};
    unsigned others = choices[draw_below(world, COUNT_OF(choices))];
    obstruct(world, fault, OBSTACLE_SLOW, others, one_in(world, 2));
}

/* Each way takes at least half of the delay, so every round trip outlasts a lease. */
static void move_follower_away(struct world *world, struct fault *fault) {
    if (insight_heads_view(&world->hosts[fault->node], &world->judge.view))
        fault->node = (fault->node + 1) % world->settings.node_count;
    obstruct(world, fault, OBSTACLE_SLOW, ALL_NODES, true);
    fault->obstacle.delay_us = LEASE_US + BEAT_US;
}

static void make_flaky(struct world *world, struct fault *fault) {
    bool is_one_link = world->settings.gentle || one_in(world, 2);
    obstruct(world, fault, OBSTACLE_FLAKY,
             is_one_link ? draw_other_node(world, fault) : ALL_MACHINES, true);
}

static void break_zookeeper_link(struct world *world, struct fault *fault) {
    zk_link_break(world, &world->hosts[fault->node].zookeeper);
}

static void expire_session(struct world *world, struct fault *fault) {
    zk_session_end(world, world->hosts[fault->node].zookeeper.session);
}

static void stop_zookeeper(struct world *world, struct fault *fault) {
    fault->stops_zookeeper = true;
    zk_server_stop(world);
}

static void wipe_zookeeper(struct world *world, struct fault *fault) {
    stop_zookeeper(world, fault);
    zk_server_wipe(world);
    judge_wipe(world);
}

static void forget_outcomes(struct world *world, struct fault *fault) {
    insight_forget_outcomes(&world->hosts[fault->node]);
}

static void ask_for_status(struct world *world, struct fault *fault) {
    operator_look(world, fault->node);
}

static void order_reset(struct world *world, struct fault *fault) {
    operator_reset(world, fault->node, !one_in(world, 3));
}

const struct fault_kind fault_kinds[FAULT_COUNT] = {
    [FAULT_CRASH] = {"kill -9", crash, .tolerated = true, .hides_no_node = true},
    [FAULT_CRASH_ALL] = {"kill -9 for all", crash_all, .hides_no_node = true},
    [FAULT_POWER_CUT] = {"power cut", cut_power, .tolerated = true, .hides_no_node = true},
    [FAULT_POWER_CUT_ALL] = {"power cut for all", cut_all_power, .hides_no_node = true},
    [FAULT_FULL_DISK] = {"full disk", fill_disk, .tolerated = true, .hides_no_node = true},
    [FAULT_TERMINATE] = {"SIGTERM", terminate, .tolerated = true, .hides_no_node = true},
    [FAULT_TERMINATE_ALL] = {"SIGTERM for all", terminate_all, .hides_no_node = true},
    [FAULT_FREEZE] = {"SIGSTOP", freeze, .tolerated = true},
    [FAULT_CUT_LINK] = {"cut link", cut_link, .tolerated = true},
    [FAULT_CUT_FROM_PEERS] = {"cut from its peers", cut_from_peers, .tolerated = true},
    [FAULT_ISOLATE] = {"cut from its peers and ZooKeeper", isolate, .tolerated = true},
    [FAULT_CUT_FROM_CLIENTS] = {"cut from the clients", cut_from_clients, .tolerated = true},
    [FAULT_CUT_FROM_ZOOKEEPER] = {"cut from ZooKeeper", cut_from_zookeeper, .tolerated = true},
    [FAULT_SLOW] = {"slow links", slow_down, .tolerated = true},
    [FAULT_DISTANCE] = {"a follower's round trip above the lease", move_follower_away,
                        .tolerated = true},
    [FAULT_FLAKY] = {"flaky links", make_flaky, .tolerated = true},
    [FAULT_BREAK_ZOOKEEPER_LINK] = {"broken ZooKeeper connection", break_zookeeper_link,
                                    .tolerated = true, .hides_no_node = true},
    [FAULT_EXPIRE_SESSION] = {"expired session", expire_session, .tolerated = true},
    [FAULT_ZOOKEEPER_OUTAGE] = {"ZooKeeper outage", stop_zookeeper, .tolerated = true},
    [FAULT_WIPE] = {"ZooKeeper wipe", wipe_zookeeper, .tolerated = true},
    [FAULT_DEAF_CLIENTS] = {"no reply reaches any client", deafen_clients},
    [FAULT_LATE_REPLIES] = {"late replies, but for plain Redis clients", delay_replies},
    [FAULT_FORGET] = {"forgotten outcomes", forget_outcomes, .hides_no_node = true},
    [FAULT_STATUS] = {"status request", ask_for_status, .tolerated = true},
    [FAULT_RESET] = {"operator's reset", order_reset},
};

void fault_undo(struct world *world, struct fault *fault) {
    if (fault->obstacle.from) network_clear(world, &fault->obstacle);
    if (fault->stops_zookeeper) zk_server_resume(world);
    if (fault->fills_disk) world->hosts[fault->node].folder.is_full = false;
    EACH_HOST (host, world) {
        unsigned own = MACHINE(host->process.machine);
        if (fault->downed & own) host->shutdowns--;
        if (fault->paused & own) host->pauses--;
        if ((fault->downed | fault->paused) & own) host_wake(world, host);
    }
}
