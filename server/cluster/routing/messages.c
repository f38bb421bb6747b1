#include "server/cluster/routing/messages.h"

#include "server/cluster/node.h"

struct delivery {
    struct slice channel, text;
};

static void deliver_to_topic(void *context, const struct topic *topic) {
    const struct delivery *delivery = context;
    struct publication publication = {.pattern = topic->stem ? &topic->name : NULL,
                                      .channel = delivery->channel,
                                      .text = delivery->text};
    LIST_EACH (tie, &topic->subscriptions, struct topic_tie, in_topic) {
        struct listener *listener = CONTAINER_OF(tie->subscriber, struct listener, subscriber);
        listener->receive(listener, &publication);
    }
}

void messages_deliver(struct partition *node, struct columns_reader messages) {
    while (messages.number_count > 0) {
        struct delivery delivery = {.channel = columns_take_bytes(&messages)};
        delivery.text = columns_take_bytes(&messages);
        if (!messages.broken)
            topics_match(&node->messages.topics, delivery.channel, deliver_to_topic, &delivery);
    }
}

static void report_gap(struct partition *node) {
    struct listener *listener;
    for (size_t position = 0; (listener = slots_next(&node->listeners.known, &position));)
        if (subscription_count(&listener->subscriber)) listener->receive(listener, NULL);
}

/* A full copy starts the log afresh, and brings none of the messages before it. */
static void skip_missing_records(struct partition *node) {
    struct messages *messages = &node->messages;
    bool is_new_cluster = messages->cluster_id != node->view.cluster_id;
    if (!is_new_cluster && messages->handled_index >= node->log.base_index) return;
    if (!node->config.standalone && messages->topics.subscriber_count) report_gap(node);
    messages->cluster_id = node->view.cluster_id;
    messages->handled_index = node->log.base_index;
}

void messages_catch_up(struct partition *node) {
    struct messages *messages = &node->messages;
    /* Only a tail that the leader has matched is what its committed index speaks of (E5). */
    if (node->role != ROLE_LEADER && node->follower.stream != STREAM_FLOWING) return;
    skip_missing_records(node);
    uint64_t end_index = MIN(node->committed_index, node->log.last_index);
    if (messages->handled_index >= end_index) return;

    /* Followers would otherwise learn of the commit only some milliseconds later. */
    if (node->role == ROLE_LEADER && messages->latest_index > messages->handled_index &&
        node->audience.topics.subscriber_count > messages->topics.subscriber_count)
        leader_beat_now(node);
    while (messages->topics.subscriber_count && messages->handled_index < end_index) {
        struct frame frame;
        const Wire__Record *record = changes_unpack_record(node, ++messages->handled_index, &frame);
        if (record) messages_deliver(node, SHAPE_READER(record, slice_of_field(record->messages)));
    }
    messages->handled_index = end_index;
}
