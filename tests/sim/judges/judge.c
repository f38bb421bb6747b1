#include "tests/sim/judges/judge.h"

#include "server/cluster/roles/view.h"
#include "tests/sim/world.h"

/* A halt that is on its way when the operator's call ends still counts as ordered. */
#define ORDER_LINGERS_US SECOND_US

static struct record_of_node *record_of(struct world *world, const struct host *host) {
    return &world->judge.nodes[host->process.machine];
}

static const char *name_of(const struct host *host) {
    return machine_name(host->process.machine);
}

static bool is_reset_ordered(const struct world *world) {
    const struct operator_console *console = &world->console;
    return console->task == CONSOLE_RESETTING ||
           (console->last_reset_us && world->now_us < console->last_reset_us + ORDER_LINGERS_US);
}

void judge_effort(struct world *world, const struct host *host, enum effort effort) {
    static const struct {
        const char *name;
        unsigned most;
    } limits[] = {[EFFORT_TURN] = {"turns", 5000},
                  [EFFORT_DIAL] = {"dials", 250},
                  [EFFORT_REQUEST] = {"requests to ZooKeeper", 200},
                  [EFFORT_LOG_LINE] = {"log lines", 100}};
    struct record_of_node *record = record_of(world, host);
    if (record->second != world->now_us / SECOND_US)
        memset(record->efforts, 0, sizeof record->efforts);
    record->second = world->now_us / SECOND_US;
    if (++record->efforts[effort] > limits[effort].most)
        world_fail(world, "a busy loop: over %u %s in a second, at %s", limits[effort].most,
                   limits[effort].name, name_of(host));
}

static void announce_moments(struct world *world, unsigned node, struct glimpse before,
                             struct glimpse now) {
    if (now.stands > before.stands) nemesis_notice(world, MOMENT_CANDIDACY, node);
    if (now.leads > before.leads) nemesis_notice(world, MOMENT_TAKEOVER, node);
    if (now.serves > before.serves) nemesis_notice(world, MOMENT_LEASED, node);
    if (now.waits_to_reset > before.waits_to_reset) nemesis_notice(world, MOMENT_RESET_WAIT, node);
    if (now.awaited_joiners > before.awaited_joiners)
        nemesis_notice(world, MOMENT_JOINER_AWAITED, node);
    if (now.leads && now.committed_index > before.committed_index)
        nemesis_notice(world, MOMENT_COMMIT, node);
}

void judge_turn(struct world *world, const struct host *host) {
    judge_effort(world, host, EFFORT_TURN);
    struct glimpse now = insight_glimpse(world, host);
    if (now.serves)
        EACH_HOST (other, world)
            if (other != host && insight_serves(world, other))
                world_fail(world, "two nodes serve: %s and %s", name_of(host), name_of(other));

    struct record_of_node *record = record_of(world, host);
    struct glimpse before = record->glimpse;
    record->glimpse = now;
    if (before.incarnation != now.incarnation &&
        same_process(before.incarnation, now.incarnation) &&
        view_member(&world->judge.view, before.incarnation) && !is_reset_ordered(world))
        world_fail(world, "a member dropped its data: %s", name_of(host));
    announce_moments(world, host->process.machine, before, now);
}

void judge_log_line(struct world *world, const struct host *host, const char *line) {
    judge_effort(world, host, EFFORT_LOG_LINE);
    if (strstr(line, "malformed")) world_fail(world, "one node misunderstood another: %s", line);
}

void judge_request(struct world *world, const struct host *host,
                   const struct election_request *request) {
    judge_effort(world, host, EFFORT_REQUEST);
    uint64_t after_us = world->settings.reset_after_us;
    bool is_overdue = after_us && world->now_us - host->started_us >= after_us * 95 / 100;
    if (request->kind == ELECTION_WRITE_VIEW && (is_reset_ordered(world) || is_overdue))
        record_of(world, host)->licensed_cluster_id = request->view.cluster_id;
}

void judge_view(struct world *world, unsigned writer, const struct view *view) {
    struct judge *judge = &world->judge;
    if (view->cluster_id != judge->view.cluster_id) {
        EACH_HOST (host, world)
            if (insight_holds_data(host, &judge->view) &&
                view->cluster_id != judge->nodes[writer].licensed_cluster_id)
                world_fail(world, "a needless reset: %s still holds the data", name_of(host));
        judge->has_whole_save = false;
        EACH_HOST (host, world)
            if (view_member(&judge->view, record_of(world, host)->saved_incarnation))
                judge->has_whole_save |= !host->partition || !insight_copy(host);
    }
    EACH_HOST (host, world)
        if (record_of(world, host)->distant_since_us && insight_is_member(host, view) &&
            !insight_is_member(host, &judge->view))
            world_fail(world, "a node that is too far away was added: %s", name_of(host));
    if (view->member_count > MAX(judge->view.member_count, 1))
        nemesis_notice(world, MOMENT_JOINER_ADDED, writer);
    judge->view = *view;
    judge->was_wiped = false;
}

/* A key that is kept must go on as if nothing had happened, so the history shows a stale value,
 * and also a key that clean stops have lost. */
void judge_founding(struct world *world, const struct host *host, unsigned loaded_keys) {
    struct judge *judge = &world->judge;
    uint64_t cluster_id = insight_led_cluster(host);
    if (!cluster_id || cluster_id == judge->led_cluster_id || cluster_id != judge->view.cluster_id)
        return;
    judge->led_cluster_id = cluster_id;
    judge->warm_restart_count += loaded_keys != 0;
    if (judge->may_lose_entries || (judge->has_crashed && !judge->has_whole_save) ||
        !world->settings.save_interval_us || world->settings.reset_after_us)
        workload_note_reset(world, loaded_keys);
}

/* Killing a node that has yet to serve or follow must cost nothing (X7). */
void judge_ending(struct world *world, const struct host *host, enum ending ending) {
    uint64_t copy = insight_copy(host);
    if (!copy) return;
    record_of(world, host)->saved_incarnation = ending == ENDING_CLEAN ? copy : 0;
    world->judge.has_crashed |= ending != ENDING_CLEAN;
}

void judge_excuse_loss(struct world *world) {
    world->judge.may_lose_entries = true;
}

void judge_wipe(struct world *world) {
    judge_excuse_loss(world);
    world->judge.was_wiped = true;
}

/* The nodes that an obstacle may leave with no way to the leader, or to their clients. */
static unsigned stranded_nodes(const struct world *world, const struct fault *fault) {
    const struct obstacle *obstacle = &fault->obstacle;
    unsigned ends = obstacle->from | obstacle->to;
    if (fault->kind == &fault_kinds[FAULT_DISTANCE]) return MACHINE(fault->node);
    if (obstacle->kind == OBSTACLE_SLOW || !ends) return 0;
    if (fault->kind == &fault_kinds[FAULT_CUT_FROM_ZOOKEEPER]) return 0;
    if ((ends & ALL_NODES) != ALL_NODES) return ends;
    /* A leader that reaches ZooKeeper cannot tell these from its followers' deaths. */
    bool may_lead_alone = !(ends & MACHINE(ZOOKEEPER_MACHINE)) &&
                          (obstacle->kind == OBSTACLE_RESET || world->settings.node_count == 2);
    return may_lead_alone ? ALL_NODES : MACHINE(fault->node);
}

void judge_fault(struct world *world, const struct fault *fault) {
    unsigned touched = fault->downed | fault->paused | stranded_nodes(world, fault);
    EACH_HOST (host, world)
        if (touched & MACHINE(host->process.machine))
            record_of(world, host)->excused_until_us = NEVER_US;
    if (world->settings.gentle && fault->kind == &fault_kinds[FAULT_DISTANCE])
        world->judge.nodes[fault->node].distant_since_us = world->now_us;
}

void judge_fault_end(struct world *world, const struct fault *fault) {
    struct record_of_node *record = &world->judge.nodes[fault->node];
    if (record->distant_since_us &&
        world->now_us > record->distant_since_us + 2 * world->settings.failure_timeout_us &&
        insight_is_member(&world->hosts[fault->node], &world->judge.view))
        world_fail(world, "a node that is too far away was kept: %s", machine_name(fault->node));
    record->distant_since_us = 0;
}

void judge_recovery(struct world *world) {
    struct judge *judge = &world->judge;
    judge->may_lose_entries = is_reset_ordered(world);
    judge->has_crashed = false;
    EACH_HOST (host, world) {
        struct record_of_node *record = record_of(world, host);
        if (record->excused_until_us == NEVER_US) record->excused_until_us = world->now_us;
    }
    judge->expects_no_errors = world->settings.gentle;
}

void judge_error(struct world *world, unsigned client, uint64_t since_us, const char *text) {
    const struct judge *judge = &world->judge;
    TRACE(world, machine_name(client), "error: %.90s", text);
    bool is_excused = client < FIRST_LIBRARY_CLIENT &&
                      since_us <= judge->nodes[client - FIRST_REDIS_CLIENT].excused_until_us;
    if (judge->expects_no_errors && !is_excused)
        world_fail(world, "a client noticed a single fault: %s got \"%s\"", machine_name(client),
                   text);
}

bool judge_copies(struct world *world) {
    struct copy_summary first = insight_summarize_copy(&world->hosts[0]);
    EACH_HOST (host, world) {
        struct copy_summary summary = insight_summarize_copy(host);
        if (summary.applied_index != first.applied_index) return false;
        if (summary.digest != first.digest)
            world_fail(world, "copies in sync differ: %s and %s", name_of(world->hosts),
                       name_of(host));
    }
    return true;
}

bool judge_history(struct world *world) {
    const struct buffer *history = &world->workload.history;
    enum history_verdict verdict = history_check((const struct history_operation *)history->bytes,
                                                 history->length / sizeof(struct history_operation),
                                                 world->trace_level ? stdout : NULL);
    if (verdict == HISTORY_VIOLATED) world_fail(world, "the history is not linearizable");
    return verdict != HISTORY_UNDECIDED;
}
