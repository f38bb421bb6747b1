#include "tests/sim/clients/visitor.h"

#include "tests/sim/world.h"

#define LOOK_US (150 * MS_US)

/* Enough for a reply that was held up by the last fault. */
#define WAKING_US SECOND_US

static const char *name_of(const struct visitor *visitor) {
    return machine_name(visitor->process.machine);
}

static void trace_words(struct world *world, const struct visitor *visitor, const char *verb,
                        const char *const *words, size_t count) {
    if (world->trace_level < TRACE_FRAMES) return;
    struct buffer text = {0};
    buffer_printf(&text, "%s %s:", verb, machine_name(visitor->resp.socket->to));
    for (size_t i = 0; i < count; i++) buffer_printf(&text, " %.40s", words[i] ? words[i] : "nil");
    world_trace(world, name_of(visitor), "%.*s", (int)text.length, text.bytes);
    buffer_free(&text);
}

void visitor_ask(struct world *world, struct visitor *visitor, const char *const *words) {
    size_t count = 0;
    while (words[count]) count++;
    trace_words(world, visitor, "asks", words, count);
    struct buffer output = {0};
    resp_put_command(&output, words);
    socket_flush(world, visitor->resp.socket, &output);
    buffer_free(&output);
    visitor->asked_count++;
}

static void hang_up(struct world *world, struct visitor *visitor) {
    resp_socket_close(world, &visitor->resp);
    visitor->asked_count = visitor->heard_count = 0;
    after(world, workload_rest_us(world), &visitor->timer);
}

static void begin_round(struct world *world, struct visitor *visitor) {
    if (one_in(world, 32)) resp_socket_close(world, &visitor->resp);
    if (!visitor->resp.socket) {
        resp_socket_open(world, &visitor->resp, &visitor->process,
                         (unsigned)draw_below(world, world->settings.node_count));
        visitor->asked_count = 0;
        if (visitor->habits->greet) visitor->habits->greet(world, visitor);
        visitor->resp.ignored_replies += visitor->asked_count;
    }
    visitor->asked_count = visitor->heard_count = 0;
    visitor->asked_us = world->now_us;
    visitor->asked_place = ledger_length(&world->ledger);
    visitor->habits->ask(world, visitor);
}

static void on_timer(struct world *world, struct timer *timer) {
    struct visitor *visitor = CONTAINER_OF(timer, struct visitor, timer);
    after(world, LOOK_US, timer);
    if (!visitor_waits(visitor))
        begin_round(world, visitor);
    else if (socket_is_orphaned(visitor->resp.socket))
        hang_up(world, visitor);
    else if (visitor->habits->wait)
        visitor->habits->wait(world, visitor);
}

static void take_reply(struct world *world, struct visitor *visitor,
                       const struct resp_reply *reply) {
    trace_words(world, visitor, "hears", reply->words, reply->word_count);
    if (reply->type == '>') {
        visitor->habits->hear(world, visitor, reply);
    } else if (!visitor_waits(visitor) || (reply->type == '-' && !resp_is_outage(reply->text))) {
        world_fail(world, "%s got a strange reply: %s", name_of(visitor), reply->text);
    } else {
        visitor->habits->hear(world, visitor, reply->type == '-' ? NULL : reply);
        if (++visitor->heard_count == visitor->asked_count)
            after(world, workload_rest_us(world), &visitor->timer);
    }
}

static void on_wake(struct world *world, struct timer *timer) {
    struct visitor *visitor = CONTAINER_OF(timer, struct visitor, process.wake);
    if (!process_take_ready(&visitor->process)) return;
    for (struct resp_reply reply; resp_socket_read(&visitor->resp, &reply);)
        take_reply(world, visitor, &reply);
    if (visitor->resp.socket->ended) hang_up(world, visitor);
}

uint64_t visitor_calm_wait_us(const struct world *world, const struct visitor *visitor) {
    if (!visitor_waits(visitor) || world->scenario.phase != PHASE_RESTING) return 0;
    return world->now_us - MAX(visitor->asked_us, world->scenario.phase_us);
}

bool visitor_has_overslept(const struct world *world, const struct visitor *visitor,
                           uint64_t news_us) {
    if (visitor_calm_wait_us(world, visitor) <= WAKING_US) return false;
    /* The delays of several faults add up, so a reply may be on its way for longer still. */
    const struct socket *far_end = visitor->resp.socket->peer;
    return !(far_end && far_end->flying.length) && news_us < world->now_us - WAKING_US;
}

void visitor_rouse(struct world *world, struct visitor *visitor, uint64_t within_us) {
    if (visitor->habits && !visitor_waits(visitor))
        within(world, draw_below(world, within_us), &visitor->timer);
}

void visitor_init(struct world *world, struct visitor *visitor, unsigned machine,
                  const struct habits *habits) {
    *visitor = (struct visitor){.habits = habits, .timer.fire = on_timer};
    process_init(&visitor->process, machine, on_wake);
    after(world, workload_rest_us(world), &visitor->timer);
}
