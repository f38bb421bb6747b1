#include "client/src/engine/engine.h"

#include <stdio.h>
#include <stdlib.h>

#include "client/src/engine/dispatch.h"
#include "client/src/engine/router.h"
#include "proto/base/random.h"
#include "proto/base/text.h"

struct engine {
    struct dispatch dispatch;
    struct decoder decoder;
    struct client_link *released; /* named by the latest ENGINE_CLOSE */
    struct router router;
};

struct engine *engine_open(const struct engine_config *config) {
    struct engine *engine = calloc(1, sizeof *engine);
    if (!engine) return NULL;
    uint64_t random = config->random_seed;
    uint64_t session = random_next(&random);
    dispatch_init(&engine->dispatch, session ? session : 1);
    router_init(&engine->router, config->discovers, random_next(&random));
    engine->router.slack_us = config->slack_us;
    for (size_t i = 0; i < config->address_count; i++)
        known_nodes_add(&engine->router.known, SOURCE_CONFIGURED, config->addresses[i]);
    if (!config->near.max_bytes) return engine;
    engine->dispatch.near = near_open(&config->near, random_next(&random));
    if (engine->dispatch.near) return engine;
    engine_close(engine);
    return NULL;
}

struct near_cache *engine_near(const struct engine *engine) {
    return engine->dispatch.near;
}

void engine_close(struct engine *engine) {
    router_free(&engine->router);
    dispatch_free(&engine->dispatch);
    if (engine_near(engine)) near_close(engine_near(engine));
    decoder_free(&engine->decoder);
    free(engine);
}

void engine_submit(struct engine *engine, struct client_job *job, uint64_t now_us) {
    dispatch_add(&engine->dispatch, job, now_us);
}

bool engine_has_jobs(const struct engine *engine) {
    return !list_is_empty(&engine->dispatch.jobs);
}

static bool is_flushed(const struct client_link *link) {
    return link->output.length == 0 && link->payload.length == 0;
}

static void close_link(struct engine *engine, struct client_link *link) {
    if (link == engine->router.current) {
        dispatch_link_lost(&engine->dispatch, is_flushed(link));
        if (engine_near(engine)) near_lose_link(engine_near(engine));
    }
    router_close(&engine->router, link);
}

void engine_link_failed(struct engine *engine, struct client_link *link, const char *cause,
                        bool denied, uint64_t now_us) {
    if (link->state == CLIENT_LINK_CLOSED) return;
    router_blame(&engine->router, link, cause, denied, now_us);
    close_link(engine, link);
}

void engine_link_progress(struct engine *engine, struct client_link *link, uint64_t now_us) {
    router_heard(link, now_us);
    if (link == engine->router.current) engine->router.unserved_us = UINT64_MAX;
}

static void learn_from_current(struct engine *engine, uint64_t now_us) {
    const struct known_node *node = engine->router.current->node;
    dispatch_learn(&engine->dispatch, (struct history_point){node->cluster_id, node->index},
                   now_us);
}

static bool take_route(struct engine *engine, struct client_link *link, struct slice message,
                       uint64_t now_us) {
    Wire__Route *route = decoder_unpack(&engine->decoder, &wire__route__descriptor, message);
    if (!route) return false;
    router_take_route(&engine->router, link, route);
    if (link == engine->router.current) learn_from_current(engine, now_us);
    return true;
}

static bool take_response(struct engine *engine, struct client_link *link,
                          const struct frame *frame, uint64_t now_us) {
    /* Ending the flight now would free a payload that is still being sent. */
    if (link != engine->router.current || !is_flushed(link)) return false;
    Wire__Response *response =
        decoder_unpack(&engine->decoder, &wire__response__descriptor, frame->message);
    if (!response || !dispatch_take_response(&engine->dispatch, response, frame->payload, now_us))
        return false;
    if (response->verdict == WIRE__VERDICT__ANSWERED) router_served(&engine->router);
    if (engine_near(engine)) near_end_response(engine_near(engine), now_us);
    return true;
}

static bool take_invalidate(struct engine *engine, const struct client_link *link,
                            const struct frame *frame) {
    if (link != engine->router.current || !engine_near(engine)) return false;
    Wire__Invalidate *invalidate =
        decoder_unpack(&engine->decoder, &wire__invalidate__descriptor, frame->message);
    return invalidate && near_take_invalidate(engine_near(engine), invalidate, frame->payload);
}

static const char *describe_fault(struct engine *engine, const struct frame *frame) {
    Wire__Refusal *refusal =
        frame->type == FRAME_REFUSAL
            ? decoder_unpack(&engine->decoder, &wire__refusal__descriptor, frame->message)
            : NULL;
    if (!refusal) return "the node sent a broken or unexpected frame";
    text_mask(refusal->message);
    return refusal->message;
}

void engine_link_frame(struct engine *engine, struct client_link *link, const struct frame *frame,
                       uint64_t now_us) {
    if (link->state == CLIENT_LINK_CLOSED) return;
    if ((frame->type == FRAME_RESPONSE && take_response(engine, link, frame, now_us)) ||
        (frame->type == FRAME_INVALIDATE && take_invalidate(engine, link, frame)) ||
        (frame->type == FRAME_ROUTE && take_route(engine, link, frame->message, now_us)))
        router_heard(link, now_us);
    else
        engine_link_failed(engine, link, describe_fault(engine, frame), false, now_us);
}

void engine_discovered(struct engine *engine, const char *const *addresses, size_t count,
                       const char *cause, uint64_t now_us) {
    router_discovered(&engine->router, addresses, count, cause, now_us);
}

static enum router_load load_of(const struct engine *engine) {
    if (engine->dispatch.flight.on_wire) return ROUTER_WAITING;
    return engine_has_jobs(engine) ? ROUTER_WANTED : ROUTER_IDLE;
}

static void expire_jobs(struct engine *engine, uint64_t now_us) {
    struct router *router = &engine->router;
    const struct known_node *node = router->current ? router->current->node : NULL;
    char cause[sizeof router->trouble + 48];
    if (!node)
        snprintf(cause, sizeof cause, "no node could be reached in time (%s)",
                 *router->trouble ? router->trouble : "no answer");
    else if (node->standing == STANDING_LEADERLESS)
        snprintf(cause, sizeof cause, "%s has no leader; `zcache status` says why", node->address);
    else
        snprintf(cause, sizeof cause, "no answer from %s in time", node->address);

    /* The next Request must not queue behind one that nobody waits for. */
    if (dispatch_expire(&engine->dispatch, now_us, ZC_NOT_APPLIED, cause))
        close_link(engine, router->current);
}

static void move_to(struct engine *engine, struct client_link *link, uint64_t now_us) {
    if (engine->router.current) close_link(engine, engine->router.current);
    router_adopt(&engine->router, link, now_us);
    learn_from_current(engine, now_us);
    if (engine_near(engine) && !near_adopt_link(engine_near(engine), link))
        engine_link_failed(engine, link, "out of memory", false, now_us);
}

uint64_t engine_turn(struct engine *engine, uint64_t now_us) {
    struct dispatch *dispatch = &engine->dispatch;
    struct router *router = &engine->router;
    uint64_t near_us = dispatch->near ? near_turn(dispatch->near, dispatch, now_us) : UINT64_MAX;

    struct client_link *better = router_choose(router, load_of(engine), now_us);
    if (better) move_to(engine, better, now_us);
    if (router_take_denial(router, now_us))
        dispatch_expire(dispatch, UINT64_MAX, ZC_DENIED, router->trouble);
    if (now_us >= dispatch->expiry_us) expire_jobs(engine, now_us);

    if (router->current && load_of(engine) == ROUTER_WANTED) {
        dispatch_send(dispatch, router->current, now_us);
        router_heard(router->current, now_us); /* silence counts from the sending */
    }
    uint64_t router_us = router_turn(router, load_of(engine), now_us);
    uint64_t dispatch_us = dispatch_next_turn_us(dispatch, now_us);
    return MIN(near_us, MIN(router_us, dispatch_us));
}

static bool next_link_action(struct engine *engine, struct engine_action *action) {
    if (engine->released) router_free_link(engine->released);
    engine->released = LIST_FRONT(&engine->router.closed, struct client_link, in_router);
    if (engine->released) {
        *action = (struct engine_action){ENGINE_CLOSE, .link = engine->released};
        return true;
    }
    LIST_EACH (link, &engine->router.links, struct client_link, in_router) {
        if (link->state == CLIENT_LINK_WANTED) {
            link->state = CLIENT_LINK_DIALING;
            *action =
                (struct engine_action){ENGINE_DIAL, .link = link, .address = link->node->address};
            return true;
        }
        if (link->has_news) {
            link->has_news = false;
            *action = (struct engine_action){ENGINE_SEND, .link = link};
            return true;
        }
    }
    return false;
}

bool engine_next_action(struct engine *engine, struct engine_action *action) {
    if (next_link_action(engine, action)) return true;
    if (engine->router.wants_discovery) {
        engine->router.wants_discovery = false;
        *action = (struct engine_action){.kind = ENGINE_DISCOVER};
        return true;
    }
    LIST_EACH (job, &engine->dispatch.finished, struct client_job, in_dispatch) {
        list_remove(&job->in_dispatch);
        if (engine_near(engine) && near_finish(engine_near(engine), job)) continue;
        *action = (struct engine_action){ENGINE_FINISH, .job = job};
        return true;
    }
    return false;
}
