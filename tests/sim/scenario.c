#include "tests/sim/scenario.h"

#include <inttypes.h>

#include "tests/sim/world.h"

#define LOOK_US (47 * MS_US)

/* A node that was dropped again and again waits 30 s to rejoin (D5). */
#define LONGEST_RECOVERY_US (50 * SECOND_US)

static void enter(struct world *world, enum phase phase) {
    static const char *const names[] = {"storm", "mended, but for the nodes that are down",
                                        "all mended", "whole", "over"};
    TRACE(world, "scenario", "---- %s", names[phase]);
    world->scenario.phase = phase;
    world->scenario.phase_us = world->now_us;
}

static bool has_lasted(const struct world *world, uint64_t span_us) {
    return world->now_us >= world->scenario.phase_us + span_us;
}

static void begin_storm(struct world *world) {
    struct scenario *scenario = &world->scenario;
    scenario->storms_left--;
    scenario->storm_count++;
    scenario->was_rescued = false;
    scenario->storm_span_us = draw_between(world, SECOND_US, 6 * SECOND_US);
    enter(world, PHASE_STORM);
    nemesis_unleash(world);
}

static void mend(struct world *world, enum phase phase) {
    nemesis_restrain(world);
    world->scenario.calm_since_us = world->now_us;
    nemesis_mend(world, phase == PHASE_SURVIVING ? MEND_BUT_LEAVE_DOWN : MEND_ALL);
    LIST_EACH (fault, &world->nemesis.faults, struct fault, in_nemesis)
        timers_cancel(&world->timers, &fault->end);
    enter(world, phase);
}

static bool is_meant_to_run(const struct host *host) {
    return host->shutdowns == 0;
}

/* One leader, first in the queue, and every node that is meant to run in sync. */
static bool is_whole(struct world *world) {
    const struct zk_server *server = &world->zookeeper;
    if (server->view_version == NO_VIEW || !server->znode_count ||
        server->znodes[0].identity.incarnation != server->view.leader ||
        !list_is_empty(&server->strays) || world->console.task != CONSOLE_IDLE)
        return false;
    size_t running_count = 0;
    EACH_HOST (host, world) {
        if (!is_meant_to_run(host)) continue;
        if (!insight_is_at_rest(host, &server->view)) return false;
        if (insight_heads_view(host, &server->view) && !insight_serves(world, host)) return false;
        running_count++;
    }
    return running_count && server->view.member_count == running_count;
}

/* After the last member has stopped cleanly, any node will do, unless that one has files (S3). */
static bool can_reopen(const struct host *host, const struct view *view) {
    return view->member_count == 0 &&
           (!view->last_incarnation || node_named(view->last_node_id) == host->process.machine);
}

static bool has_survivor(struct world *world) {
    const struct view *view = &world->zookeeper.view;
    EACH_HOST (host, world)
        if (is_meant_to_run(host) && !host->stop_signalled &&
            (insight_is_member(host, view) || can_reopen(host, view)))
            return world->zookeeper.view_version != NO_VIEW;
    return false;
}

static bool has_lost_member(struct world *world, const struct view *view) {
    size_t holder_count = 0;
    EACH_HOST (host, world) holder_count += insight_holds_data(host, view);
    return holder_count != view->member_count || (!view->leader && view->epoch);
}

static bool has_missed_takeover(struct world *world, const struct view *view) {
    EACH_HOST (host, world)
        if (insight_is_member(host, view) && insight_view(host).epoch < view->epoch) return true;
    return false;
}

/* The wipe may have swallowed the news of the last change, so the nodes' own views count too. */
static bool has_met_limit(struct world *world) {
    EACH_HOST (host, world) {
        struct view own = insight_view(host);
        if (has_lost_member(world, &own) || has_missed_takeover(world, &own)) return true;
    }
    const struct view *last = &world->judge.view;
    return has_lost_member(world, last) || has_missed_takeover(world, last);
}

/* The only limits that outlast the faults are those of a wipe. */
static bool needs_operator(const struct world *world) {
    const struct settings *settings = &world->settings;
    return world->judge.was_wiped && !settings->gentle && !world->scenario.was_rescued &&
           has_lasted(world, settings->session_timeout_us + 3 * settings->failure_timeout_us +
                                 30 * settings->zookeeper_latency_us + SECOND_US);
}

static bool is_needlessly_down(struct world *world) {
    EACH_HOST (host, world)
        if (insight_serves(world, host) || (host->partition && !host->zookeeper.connected))
            return false;
    return has_survivor(world);
}

/* Each dead node ahead in the queue may cost a failure timeout, but none a session's (D2, D4). */
static void time_outage(struct world *world) {
    const struct settings *settings = &world->settings;
    struct scenario *scenario = &world->scenario;
    bool counts = scenario->phase != PHASE_STORM && is_needlessly_down(world);
    scenario->outage_us = counts ? scenario->outage_us + LOOK_US : 0;
    if (scenario->outage_us > (settings->node_count + 2) * (settings->failure_timeout_us +
                                                            10 * settings->zookeeper_latency_us))
        world_fail(world, "a member has survived, but is slow to lead");
}

static void note_recovery(struct world *world) {
    struct scenario *scenario = &world->scenario;
    uint64_t epoch = world->zookeeper.view.epoch;
    if (world->judge.expects_no_errors && epoch > scenario->whole_epoch + 1)
        world_fail(world, "a single fault moved the leader %" PRIu64 " times",
                   epoch - scenario->whole_epoch);
    scenario->whole_epoch = epoch;
    scenario->rest_span_us =
        scenario->storms_left ? 0 : draw_scale(world, 300 * MS_US, 4 * SECOND_US);
    judge_recovery(world);
    if (world->workload.audit == AUDIT_NONE) world->workload.audit = AUDIT_WANTED;
    enter(world, PHASE_RESTING);
}

static void await_recovery(struct world *world) {
    struct scenario *scenario = &world->scenario;
    if (is_whole(world)) {
        note_recovery(world);
    } else if (needs_operator(world) && world->console.task == CONSOLE_IDLE) {
        if (!has_met_limit(world))
            world_fail(world,
                       "the cluster is stuck after a wipe, for no reason that the limits list");
        scenario->was_rescued = true;
        scenario->rescue_count++;
        operator_rescue(world, (unsigned)draw_below(world, world->settings.node_count));
    }
}

static void rest(struct world *world) {
    struct scenario *scenario = &world->scenario;
    if (!is_whole(world) || world->zookeeper.view.epoch != scenario->whole_epoch) {
        enter(world, PHASE_RECOVERING); /* a fault's last echo; the deadline still runs */
        return;
    }
    if (!has_lasted(world, scenario->rest_span_us) || world->workload.audit != AUDIT_NONE ||
        !judge_copies(world))
        return;
    if (scenario->storms_left)
        begin_storm(world);
    else if (!loaders_wait_since(&world->loaders, scenario->phase_us + scenario->rest_span_us))
        enter(world, PHASE_OVER);
}

static void look(struct world *world, struct timer *timer) {
    struct scenario *scenario = &world->scenario;
    bool is_spent = nemesis_is_spent(&world->nemesis);
    switch (scenario->phase) {
    case PHASE_STORM:
        if (is_spent || has_lasted(world, scenario->storm_span_us))
            mend(world, one_in(world, 2) ? PHASE_SURVIVING : PHASE_RECOVERING);
        break;
    case PHASE_SURVIVING:
        if (is_spent || is_whole(world) || !has_survivor(world)) mend(world, PHASE_RECOVERING);
        break;
    case PHASE_RECOVERING:
        await_recovery(world);
        break;
    case PHASE_RESTING:
        rest(world);
        break;
    case PHASE_OVER:
        break;
    }
    time_outage(world);
    if (scenario->phase != PHASE_STORM &&
        world->now_us > scenario->calm_since_us + LONGEST_RECOVERY_US)
        world_fail(world, "the faults have ended, but %s",
                   scenario->phase == PHASE_RESTING ? "a client still waits, or the copies lag"
                                                    : "the cluster does not recover");
    after(world, LOOK_US, timer);
}

void scenario_init(struct world *world) {
    struct scenario *scenario = &world->scenario;
    *scenario = (struct scenario){.timer.fire = look, .phase = PHASE_RECOVERING};
    scenario->storms_left = (unsigned)draw_between(world, 1, 3);
    if (!world->settings.gentle && one_in(world, 8)) begin_storm(world);
    after(world, LOOK_US, &scenario->timer);
}
