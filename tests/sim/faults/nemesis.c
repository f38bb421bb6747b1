#include "tests/sim/faults/nemesis.h"

#include <stdlib.h>

#include "tests/sim/faults/faults.h"
#include "tests/sim/faults/plots.h"
#include "tests/sim/node/insight.h"
#include "tests/sim/world.h"

static void end_fault(struct world *world, struct fault *fault) {
    if (fault->downed || fault->paused || fault->obstacle.from || fault->stops_zookeeper)
        TRACE(world, "nemesis", "ends %s: %s", machine_name(fault->node), fault->kind->name);
    judge_fault_end(world, fault);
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
        uint64_t index = draw_below(world, FAULT_COUNT);
        if (world->nemesis.kinds >> index & 1) return &fault_kinds[index];
    }
}

static uint64_t draw_duration_us(struct world *world, enum duration duration) {
    if (duration == LASTING) return draw_between(world, 1500 * MS_US, 4 * SECOND_US);
    if (duration == BRIEF || one_in(world, 3)) return draw_scale(world, 2 * MS_US, 500 * MS_US);
    return draw_scale(world, 300 * MS_US, (world->settings.gentle ? 6 : 4) * SECOND_US);
}

static void strike(struct world *world, const struct fault_kind *kind, unsigned node,
                   enum duration duration) {
    if (world->console.task == CONSOLE_RESETTING && !kind->hides_no_node) return;
    TRACE(world, "nemesis", "strikes %s: %s", machine_name(node), kind->name);
    struct fault *fault = must_allocate(sizeof *fault);
    *fault = (struct fault){.end.fire = on_fault_end, .kind = kind, .node = node};
    kind->begin(world, fault);
    list_append(&world->nemesis.faults, &fault->in_nemesis);
    after(world, draw_duration_us(world, duration), &fault->end);
    judge_fault(world, fault);
    if (one_in(world, 2)) workload_rouse(world);
}

static void strike_at_random(struct world *world, unsigned node) {
    if (!world->nemesis.strikes_left) return;
    world->nemesis.strikes_left--;
    strike(world, draw_kind(world), node, ANY_DURATION);
}

static unsigned draw_victim(struct world *world, enum victim victim) {
    unsigned count = world->settings.node_count;
    unsigned leader = (unsigned)draw_below(world, count);
    EACH_HOST (host, world)
        if (insight_heads_view(host, &world->judge.view)) leader = host->process.machine;
    if (victim == LEADER || (victim == ANYONE && one_in(world, 2))) return leader;
    return (leader + (unsigned)draw_between(world, 1, count - 1)) % count;
}

static void on_next_strike(struct world *world, struct timer *timer) {
    strike_at_random(world, draw_victim(world, ANYONE));
    if (world->nemesis.strikes_left)
        after(world, draw_scale(world, 4 * MS_US, 2 * SECOND_US), timer);
}

static void on_aimed_strike(struct world *world, struct timer *timer) {
    (void)timer;
    strike_at_random(world,
                     one_in(world, 2) ? world->nemesis.aimed_node : draw_victim(world, ANYONE));
}

static void take_up_step(struct world *world, const struct plot_step *step) {
    struct nemesis *nemesis = &world->nemesis;
    nemesis->step = step->victim == NOBODY ? NULL : step;
    if (nemesis->step && step->cue == MOMENT_ANY)
        after(world, draw_scale(world, MS_US, 100 * MS_US), &nemesis->plotted_strike);
}

static void on_plotted_strike(struct world *world, struct timer *timer) {
    struct nemesis *nemesis = CONTAINER_OF(timer, struct nemesis, plotted_strike);
    const struct plot_step *step = nemesis->step;
    unsigned node = step->victim == ACTOR ? nemesis->actor : draw_victim(world, step->victim);
    strike(world, &fault_kinds[step->fault], node, step->duration);
    workload_rouse(world);
    take_up_step(world, step + 1);
}

static uint64_t draw_reaction_us(struct world *world) {
    return one_in(world, 2) ? 0 : draw_scale(world, 50, 20 * MS_US);
}

void nemesis_notice(struct world *world, enum moment moment, unsigned node) {
    struct nemesis *nemesis = &world->nemesis;
    if (moment == MOMENT_TAKEOVER || moment == MOMENT_COPY) workload_rouse(world);
    if (nemesis->step && nemesis->step->cue == moment && !timer_is_set(&nemesis->plotted_strike)) {
        nemesis->actor = node;
        after(world, draw_reaction_us(world), &nemesis->plotted_strike);
    }
    bool is_frequent = moment == MOMENT_RECORD || moment == MOMENT_COMMIT;
    if (nemesis->strikes_left && nemesis->moments >> moment & 1 &&
        one_in(world, is_frequent ? 12 : 2)) {
        nemesis->aimed_node = node;
        within(world, draw_reaction_us(world), &nemesis->aimed_strike);
    }
}

void nemesis_unleash(struct world *world) {
    struct nemesis *nemesis = &world->nemesis;
    if (world->settings.gentle) {
        nemesis->strikes_left = 1;
    } else if (one_in(world, 2)) {
        nemesis->strikes_left = (unsigned)draw_between(world, 2, 8);
    } else {
        nemesis->strikes_left = (unsigned)draw_below(world, 3);
        take_up_step(world, plots[draw_below(world, plot_count)].steps);
    }
    workload_rouse(world);
    after(world, draw_scale(world, 500, nemesis->step ? 2 * SECOND_US : 50 * MS_US),
          &nemesis->next_strike);
}

void nemesis_restrain(struct world *world) {
    world->nemesis.strikes_left = 0;
    world->nemesis.step = NULL;
    timers_cancel(&world->timers, &world->nemesis.plotted_strike);
}

bool nemesis_is_spent(const struct nemesis *nemesis) {
    return !nemesis->strikes_left && !nemesis->step && list_is_empty(&nemesis->faults);
}

void nemesis_init(struct world *world) {
    struct nemesis *nemesis = &world->nemesis;
    *nemesis = (struct nemesis){.next_strike.fire = on_next_strike,
                                .aimed_strike.fire = on_aimed_strike,
                                .plotted_strike.fire = on_plotted_strike};
    list_init(&nemesis->faults);
    nemesis->moments = (unsigned)draw_below(world, 1 << MOMENT_COUNT);
    for (uint64_t wanted = draw_between(world, 2, 7); wanted;) {
        uint64_t index = draw_below(world, FAULT_COUNT);
        if (world->settings.gentle && !fault_kinds[index].tolerated) continue;
        nemesis->kinds |= 1u << index;
        wanted--;
    }
}
