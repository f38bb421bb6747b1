#include "server/cluster/routing/audience.h"

#include <stdlib.h>

#include "server/cluster/node.h"
#include "server/data/keyspace.h"

void audience_init(struct audience *audience) {
    *audience = (struct audience){0};
    list_init(&audience->delayed);
}

static struct slots *hearers_of(struct partition *node, struct contact *origin) {
    return origin ? &origin->hearers : &node->audience.own;
}

static void part_from_call(struct hearer *hearer) {
    if (hearer->call) hearer->call->passage.hearer = NULL;
    hearer->call = NULL;
    hearer->has_reply = false;
}

static void hearer_free(struct partition *node, struct hearer *hearer) {
    if (!hearer) return;
    if (node->audience.tracker)
        tracker_set_interest(node->audience.tracker, &hearer->client, &(struct interest){0});
    topics_leave(&node->audience.topics, &hearer->subscriber);
    part_from_call(hearer);
    list_remove(&hearer->in_delayed);
    free(hearer);
}

static struct hearer *hearer_for(struct partition *node, struct contact *origin, uint64_t handle) {
    struct hearer *hearer = slots_find(hearers_of(node, origin), handle);
    if (hearer) return hearer;
    hearer = must_allocate(sizeof *hearer);
    *hearer = (struct hearer){.origin = origin, .handle = handle};
    list_init(&hearer->in_delayed);
    hearer_free(node, slots_mirror(hearers_of(node, origin), handle, hearer));
    return hearer;
}

void audience_dismiss(struct partition *node, struct contact *origin) {
    struct slots *hearers = hearers_of(node, origin);
    struct hearer *hearer;
    for (size_t position = 0; (hearer = slots_next(hearers, &position));) {
        if (origin) serving_note_departure(node, hearer->handle);
        hearer_free(node, hearer);
    }
    slots_free(hearers);
}

void audience_end(struct partition *node) {
    audience_dismiss(node, NULL);
    if (node->audience.tracker) tracker_close(node->audience.tracker);
    node->audience.tracker = NULL;
    node->audience.is_out_of_touch = false;
}

void audience_listen(struct partition *node, struct contact *origin, uint64_t handle,
                     const struct interest *interest, bool resumes) {
    struct audience *audience = &node->audience;
    if (!audience->tracker)
        audience->tracker =
            tracker_open(node->dataset->hash_seed,
                         node->config.tracking_bytes
                             ? node->config.tracking_bytes
                             : headroom_fit(node->config.headroom, DEFAULT_TRACKING_BYTES));
    struct hearer *hearer = hearer_for(node, origin, handle);
    tracker_set_interest(audience->tracker, &hearer->client, interest);
    if (resumes) tracker_void_all(audience->tracker, &hearer->client);
}

void audience_subscribe(struct partition *node, struct contact *origin, uint64_t handle,
                        enum topic_kind kind, struct slice name, bool subscribes) {
    topics_set(&node->audience.topics, &hearer_for(node, origin, handle)->subscriber, kind, name,
               subscribes);
}

void audience_leave(struct partition *node, struct contact *origin, uint64_t handle) {
    struct hearer *hearer = slots_find(hearers_of(node, origin), handle);
    if (hearer) {
        struct call *call = hearer->call;
        hearer_free(node, slots_mirror(hearers_of(node, origin), handle, NULL));
        if (call) serving_desert(node, call);
    }
    serving_note_departure(node, handle);
}

static bool are_prefixes(struct columns_reader prefixes) {
    if (prefixes.number_count > MAX_PREFIXES) return false;
    while (prefixes.number_count > 0)
        if (columns_take_bytes(&prefixes).length > MAX_PREFIX_BYTES) return false;
    return columns_read_exactly(&prefixes);
}

static bool take_subscribe(struct partition *node, struct contact *origin,
                           const struct frame *frame) {
    const Wire__Subscribe *message = UNPACK(node, frame, subscribe);
    if (!message) return false;
    audience_subscribe(node, origin, message->listener,
                       message->is_pattern ? TOPIC_PATTERN : TOPIC_CHANNEL, frame->payload,
                       message->subscribes);
    return true;
}

bool audience_take_frame(struct partition *node, struct contact *origin,
                         const struct frame *frame) {
    if (frame->type == FRAME_SUBSCRIBE) return take_subscribe(node, origin, frame);
    if (frame->type == FRAME_LEAVE) {
        const Wire__Leave *leave = UNPACK(node, frame, leave);
        if (leave) audience_leave(node, origin, leave->listener);
        return leave != NULL;
    }
    const Wire__Listen *listen = UNPACK(node, frame, listen);
    if (!listen || !are_prefixes(SHAPE_READER(listen, frame->payload))) return false;
    struct interest interest = {.by_keys = listen->by_keys, .ignores_own = listen->ignores_own};
    columns_append(&interest.prefixes, SHAPE_READER(listen, frame->payload));
    audience_listen(node, origin, listen->listener, &interest, listen->resumes);
    columns_free(&interest.prefixes);
    return true;
}

struct tracker *audience_tracker(const struct audience *audience) {
    return audience->tracker && tracker_has_clients(audience->tracker) ? audience->tracker : NULL;
}

static void send_news(struct partition *node, struct hearer *hearer, uint64_t follows_tag) {
    struct notices *news = &hearer->client.news;
    list_remove(&hearer->in_delayed);
    if (notices_are_empty(news)) return;
    if (hearer->origin) {
        Wire__Notice notice = WIRE__NOTICE__INIT;
        notice.listener = hearer->handle;
        notice.follows_tag = follows_tag;
        notice.all = news->all;
        SHAPE_SET(&notice, &news->keys);
        frame_write(&hearer->origin->link.output, FRAME_NOTICE, &notice.base,
                    buffer_slice(&news->keys.bytes));
    } else {
        listeners_deliver(node, hearer->handle, follows_tag, news);
    }
    notices_clear(news);
}

void audience_call_arrives(struct partition *node, struct call *call) {
    if (call->passage.is_deserted) return;
    struct hearer *hearer = hearer_for(node, call->passage.origin, call->passage.listener);
    /* Its node has given up on any earlier call, and will show nobody that reply. */
    struct call *earlier = hearer->call;
    part_from_call(hearer);
    if (earlier && earlier != call) serving_desert(node, earlier);
    hearer->call = call;
    call->passage.hearer = hearer;
}

void audience_call_runs(struct partition *node, struct call *call) {
    send_news(node, call->passage.hearer, 0); /* C2 */
}

void audience_call_leaves(struct partition *node, struct call *call) {
    struct hearer *hearer = call->passage.hearer;
    send_news(node, hearer, call->passage.tag);
    part_from_call(hearer);
}

static void offer_news(struct partition *node, struct hearer *hearer) {
    if (hearer->has_reply) return;
    if (!hearer->origin || node_can_send(node, hearer->origin))
        send_news(node, hearer, 0);
    else if (list_is_empty(&hearer->in_delayed))
        list_append(&node->audience.delayed, &hearer->in_delayed);
}

void audience_announce(struct partition *node) {
    struct tracked_client *client;
    while ((client = tracker_next_with_news(node->audience.tracker)))
        offer_news(node, CONTAINER_OF(client, struct hearer, client));
}

/* C4: another node may lead by now. Our own listeners hear that from listeners_turn. */
static void warn_followers(struct partition *node) {
    EACH_REPLICA (replica, node) {
        if (!replica->contact) continue;
        struct hearer *hearer;
        for (size_t position = 0; (hearer = slots_next(&replica->contact->hearers, &position));) {
            tracker_void_all(node->audience.tracker, &hearer->client);
            send_news(node, hearer, 0);
            /* That has replaced the news which had to follow a held reply. */
            if (hearer->has_reply) tracker_void_all(node->audience.tracker, &hearer->client);
        }
    }
}

void audience_turn(struct partition *node) {
    struct audience *audience = &node->audience;
    if (LIKELY(!audience->tracker)) return;
    bool was_out_of_touch = audience->is_out_of_touch;
    audience->is_out_of_touch = !leader_is_serving(node);
    if (audience->is_out_of_touch && !was_out_of_touch) warn_followers(node);

    uint64_t max_keys = (uint64_t)dataset_tunable(node->dataset, TUNABLE_TRACKED_KEYS);
    if (tracker_limit_keys(audience->tracker, max_keys)) node->wants_turn = true;
    LIST_EACH (hearer, &audience->delayed, struct hearer, in_delayed) offer_news(node, hearer);
    audience_announce(node);
    if (tracker_tidy(audience->tracker)) node->wants_turn = true;
}
