#include "tests/sim/nemesis.h"

#include <stdlib.h>

#include "tests/sim/faults.h"
#include "tests/sim/insight.h"
#include "tests/sim/world.h"

static void end_fault(struct world *world, struct fault *fault) {
    if (fault->downed || fault->paused || fault->obstacle.from || fault->stops_zookeeper)
        TRACE(world, "nemesis", "ends %s: %s", machine_name(fault->node), fault->kind->name);
    fault_undo(world, fault);
    timers_cancel(&world->timers, &fault->end);
    list_remove(&fault->in_nemesis);
    free(fault);
}

static void on_fault_end(struct world *world, struct timer *timer) {
    end_fault(world, CONTAINER_OF(timer, struct fault, end));
    if (one_in(world, 2)) workload_rouse(world);
}

void nemesis_mend(struct world *world, enum mending mending) {
    LIST_EACH (fault, &world->nemesis.faults, struct fault, in_nemesis)
        if (mending == MEND_ALL || !fault->downed) end_fault(world, fault);
}

static const struct fault_kind *draw_kind(struct world *world) {
    for (;;) {
        uint64_t index = draw_below(world, fault_kind_count);
        if (world->nemesis.kinds >> index & 1) return &fault_kinds[index];
    }
}

/* Some end within a lease; most outlast the failure timeout. */
static uint64_t draw_duration_us(struct world *world) {
    if (one_in(world, 3)) return draw_scale(world, 2 * MS_US, 500 * MS_US);
    return draw_scale(world, 300 * MS_US, (world->settings.gentle ? 6 : 4) * SECOND_US);
}

static void strike(struct world *world, unsigned node) {
    struct nemesis *nemesis = &world->nemesis;
    const struct fault_kind *kind = draw_kind(world);
    if (!nemesis->strikes_left) return;
    if (world->console.task == CONSOLE_RESETTING && !kind->hides_no_node) return;
    nemesis->strikes_left--;

    TRACE(world, "nemesis", "strikes %s: %s", machine_name(node), kind->name);
    struct fault *fault = must_allocate(sizeof *fault);
    *fault = (struct fault){.end.fire = on_fault_end, .kind = kind, .node = node};
    kind->begin(world, fault);
    list_append(&nemesis->faults, &fault->in_nemesis);
    after(world, draw_duration_us(world), &fault->end);
    judge_fault(world, fault);
    if (one_in(world, 2)) workload_rouse(world);
}

static unsigned draw_victim(struct world *world) {
    if (one_in(world, 2))
        EACH_HOST (host, world)
            if (insight_heads_view(host, &world->judge.view)) return host->process.machine;
    return (unsigned)draw_below(world, world->settings.node_count);
}

static void on_next_strike(struct world *world, struct timer *timer) {
    strike(world, draw_victim(world));
    if (world->nemesis.strikes_left)
        after(world, draw_scale(world, 4 * MS_US, 2 * SECOND_US), timer);
}

static void on_aimed_strike(struct world *world, struct timer *timer) {
    (void)timer;
    strike(world, one_in(world, 2) ? world->nemesis.aimed_node : draw_victim(world));
}

void nemesis_notice(struct world *world, enum moment moment, unsigned node) {
    struct nemesis *nemesis = &world->nemesis;
    if (moment == MOMENT_TAKEOVER || moment == MOMENT_JOINER_AWAITED) workload_rouse(world);
    bool is_frequent = moment == MOMENT_RECORD || moment == MOMENT_COMMIT;
    if (!nemesis->strikes_left || !(nemesis->moments >> moment & 1) ||
        !one_in(world, is_frequent ? 12 : 2))
        return;
    nemesis->aimed_node = node;
    within(world, one_in(world, 2) ? 0 : draw_scale(world, 50, 20 * MS_US), &nemesis->aimed_strike);
}

void nemesis_unleash(struct world *world, unsigned strike_count) {
    world->nemesis.strikes_left = strike_count;
    workload_rouse(world);
    after(world, draw_scale(world, 500, 50 * MS_US), &world->nemesis.next_strike);
}

void nemesis_init(struct world *world) {
    struct nemesis *nemesis = &world->nemesis;
    *nemesis =
        (struct nemesis){.next_strike.fire = on_next_strike, .aimed_strike.fire = on_aimed_strike};
    list_init(&nemesis->faults);
    nemesis->moments = (unsigned)draw_below(world, 1 << MOMENT_COUNT);
    for (uint64_t wanted = draw_between(world, 2, 7); wanted;) {
        uint64_t index = draw_below(world, fault_kind_count);
        if (world->settings.gentle && !fault_kinds[index].tolerated) continue;
        nemesis->kinds |= 1u << index;
        wanted--;
    }
}
