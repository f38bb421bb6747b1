#include "tests/sim/clients/library_client.h"

#include <stdlib.h>

#include "client/src/engine/engine.h"
#include "tests/sim/network/line.h"
#include "tests/sim/world.h"

/* The socket behind one of the engine's links. */
struct attachment {
    struct list in_client;
    struct line line;
    struct client_link *link;
};

static uint64_t draw_timeout_us(struct world *world) {
    bool is_hasty = !world->settings.gentle && one_in(world, 3);
    return is_hasty ? draw_scale(world, MS_US, SECOND_US) : world->settings.request_timeout_us;
}

static void take_result(struct world *world, struct caller *caller, const zc_result *result) {
    struct errand *errand = &caller->errand;
    const struct history_operation *operation = &errand->operations[errand->settled];
    if (caller->is_near_hit[errand->settled]) {
        errand_pass_over(world, errand);
        return;
    }
    if (result->status == ZC_NOT_APPLIED || result->status == ZC_MAYBE_APPLIED) {
        judge_error(world, caller->client->process.machine, errand->operations[0].start_us,
                    result->bytes.data);
        errand_fail(world, errand,
                    result->status == ZC_NOT_APPLIED ? HISTORY_NOT_APPLIED : HISTORY_MAYBE_APPLIED);
        return;
    }
    if (result->type == ZC_ERROR)
        world_fail(world, "the library gave a strange error: %s", result->bytes.data);
    errand_answer(world, errand, result->status == ZC_OK,
                  result->type == ZC_BYTES ? strtoll(result->bytes.data, NULL, 10)
                                           : result->integer);
    near_judge_note_answer(world, &caller->client->near, operation, caller->sent_place);
}

static void finish(struct world *world, const struct client_job *job) {
    struct caller *caller = CONTAINER_OF(job, struct caller, job);
    if (world->now_us > job->deadline_us + 5 * MS_US)
        world_fail(world, "a call of the library outlived its deadline");
    for (size_t i = 0; i < job->count; i++) take_result(world, caller, &caller->results[i]);
    zc_results_free(caller->results, job->count);
    near_judge_glance(world, &caller->client->near);
    after(world, workload_rest_us(world), &caller->rested);
}

/* The library cannot tell which keys a command changes, so only the leader's notices can. */
static void disguise_increment(struct caller *caller, size_t index) {
    zc_bytes *words = caller->words[index];
    words[0] = zc_text("INCR");
    words[1] = caller->ops[index].key;
    caller->ops[index] = (zc_op){.kind = ZC_COMMAND, .words = words, .word_count = 2};
}

/* True if the near cache has answered the whole errand. */
static bool serve_near(struct world *world, struct caller *caller) {
    struct near_judge *near = &caller->client->near;
    if (!near->cache) return false;
    for (size_t i = 0; i < caller->job.count; i++)
        if (caller->ops[i].kind == ZC_INCREMENT && one_in(world, 2)) disguise_increment(caller, i);
    bool is_whole = near_serve(near->cache, &caller->job, world->now_us);
    for (size_t i = 0; i < caller->job.count; i++) {
        caller->is_near_hit[i] = caller->results[i].type == ZC_BYTES;
        if (caller->is_near_hit[i])
            near_judge_hit(world, near, caller->errand.operations[i].key, &caller->results[i]);
    }
    return is_whole;
}

static void on_rested(struct world *world, struct timer *timer) {
    struct caller *caller = CONTAINER_OF(timer, struct caller, rested);
    struct errand *errand = &caller->errand;
    workload_plan(world, caller->client->process.machine, errand);
    for (size_t i = 0; i < errand->count; i++)
        caller->ops[i] = library_op(&errand->operations[i], &errand->words[i]);
    caller->job = (struct client_job){.ops = caller->ops,
                                      .results = caller->results,
                                      .count = errand->count,
                                      .cache = "",
                                      .deadline_us = world->now_us + draw_timeout_us(world)};
    caller->sent_place = ledger_length(&world->ledger);
    if (serve_near(world, caller)) {
        finish(world, &caller->job);
        return;
    }
    engine_submit(caller->client->engine, &caller->job, world->now_us);
    within(world, 0, &caller->client->process.wake);
}

static void dial(struct world *world, struct library_client *client,
                 const struct engine_action *action) {
    struct attachment *attachment = must_allocate(sizeof *attachment);
    list_append(&client->attachments, &attachment->in_client);
    line_dial(world, &attachment->line, &client->process, action->address);
    attachment->link = action->link;
    attachment->link->host = attachment->line.socket->user = attachment;
}

static void send_output(struct world *world, struct attachment *attachment) {
    socket_flush(world, attachment->line.socket, &attachment->link->output);
    socket_send(world, attachment->line.socket, attachment->link->payload);
    attachment->link->payload.length = 0;
}

static void detach(struct world *world, struct attachment *attachment) {
    socket_close(world, attachment->line.socket);
    list_remove(&attachment->in_client);
    free(attachment);
}

static void discover(struct world *world, struct library_client *client) {
    const struct zk_server *server = &world->zookeeper;
    const char *addresses[MAX_NODES];
    size_t count = server->outages ? 0 : MIN(server->znode_count, MAX_NODES);
    for (size_t i = 0; i < count; i++) addresses[i] = server->znodes[i].identity.address;
    engine_discovered(client->engine, addresses, count, "no node is registered", world->now_us);
    within(world, world->settings.zookeeper_latency_us, &client->process.wake);
}

static void perform(struct world *world, struct library_client *client,
                    const struct engine_action *action) {
    switch (action->kind) {
    case ENGINE_FINISH:
        finish(world, action->job);
        break;
    case ENGINE_DIAL:
        dial(world, client, action);
        break;
    case ENGINE_SEND:
        send_output(world, action->link->host);
        break;
    case ENGINE_CLOSE:
        detach(world, action->link->host);
        break;
    case ENGINE_DISCOVER:
        discover(world, client);
        break;
    }
}

static void serve(struct world *world, struct library_client *client,
                  struct attachment *attachment) {
    struct engine *engine = client->engine;
    struct frame frame;
    enum line_news news;
    while ((news = line_read(world, &attachment->line, &frame)) == LINE_OPENED ||
           news == LINE_FRAME) {
        if (news == LINE_OPENED) continue;
        if (frame.type == FRAME_RESPONSE) client->near.node = attachment->line.socket->to;
        engine_link_frame(engine, attachment->link, &frame, world->now_us);
    }
    if (news == LINE_PARTIAL) engine_link_progress(engine, attachment->link, world->now_us);
    if (news == LINE_ENDED)
        engine_link_failed(engine, attachment->link, "the connection ended", false, world->now_us);
}

static void on_wake(struct world *world, struct timer *timer) {
    struct library_client *client = CONTAINER_OF(timer, struct library_client, process.wake);
    for (struct socket *socket; (socket = process_take_ready(&client->process));)
        serve(world, client, socket->user);
    uint64_t due_us = engine_turn(client->engine, world->now_us);
    struct engine_action action;
    while (engine_next_action(client->engine, &action)) perform(world, client, &action);
    if (client->near.is_eager) near_judge_glance(world, &client->near);
    if (due_us != UINT64_MAX) within(world, MAX(due_us, world->now_us + 10) - world->now_us, timer);
}

void library_client_init(struct world *world, struct library_client *client, unsigned machine) {
    process_init(&client->process, machine, on_wake);
    list_init(&client->attachments);
    const char *addresses[MOST_NODES];
    unsigned node_count = world->settings.node_count;
    unsigned first = (unsigned)draw_below(world, node_count);
    for (unsigned i = 0; i < node_count; i++) addresses[i] = machine_name((first + i) % node_count);

    struct engine_config config = {
        .addresses = addresses, .address_count = node_count, .random_seed = draw(world)};
    if (!world->settings.gentle) config.address_count = draw_between(world, 0, node_count);
    config.discovers = config.address_count == 0;
    if (one_in(world, 4)) config.near = client->near.config = near_judge_draw_config(world);
    client->engine = engine_open(&config);
    if (config.near.max_bytes) near_judge_start(world, &client->near, engine_near(client->engine));

    for (size_t i = 0; i < COUNT_OF(client->callers); i++) {
        struct caller *caller = &client->callers[i];
        *caller = (struct caller){.client = client, .rested.fire = on_rested};
        after(world, workload_rest_us(world), &caller->rested);
    }
}

void library_client_free(struct world *world, struct library_client *client) {
    LIST_EACH (attachment, &client->attachments, struct attachment, in_client)
        detach(world, attachment);
    engine_close(client->engine);
    for (size_t i = 0; i < COUNT_OF(client->callers); i++) {
        struct caller *caller = &client->callers[i];
        zc_results_free(caller->results, KEY_COUNT);
        errand_abandon(world, &caller->errand);
    }
}
