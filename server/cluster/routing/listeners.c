#include "server/cluster/routing/listeners.h"

#include "server/cluster/node.h"
#include "server/ops/table.h"

void listeners_init(struct listeners *listeners, uint64_t random) {
    /* So a handle names its listener in all the cluster, and is never 0. */
    *listeners = (struct listeners){.known.last_serial = random >> (HANDLE_SLOT_BITS + 1),
                                    .is_out_of_touch = true};
}

void listeners_free(struct partition *node) {
    struct listeners *listeners = &node->listeners;
    struct listener *listener;
    for (size_t position = 0; (listener = slots_next(&listeners->known, &position));)
        topics_leave(&node->messages.topics, &listener->subscriber);
    slots_free(&listeners->known);
    columns_free(&listeners->arriving.keys);
}

static void enrol(struct partition *node, struct listener *listener) {
    if (!listener->handle) listener->handle = slots_add(&node->listeners.known, listener);
}

void listeners_note_call(struct partition *node, struct call *call) {
    struct listener *listener = call->listener;
    if (!listener || call->kind != CALL_BATCH) return;
    call->passage.is_deserted = listener->has_left;
    if (LIKELY(!listener->handle) && (listener->has_left || !batch_needs_client(&call->batch)))
        return;
    enrol(node, listener);
    listener->call = call;
    call->passage.listener = listener->handle;
}

static void tell_leader(struct partition *node, const struct listener *listener, bool resumes) {
    const struct interest *interest = &listener->interest;
    if (node->role == ROLE_LEADER) {
        audience_listen(node, NULL, listener->handle, interest, resumes);
    } else if (follower_is_attached(node)) {
        Wire__Listen listen = WIRE__LISTEN__INIT;
        listen.listener = listener->handle;
        listen.by_keys = interest->by_keys;
        listen.ignores_own = interest->ignores_own;
        listen.resumes = resumes;
        SHAPE_SET(&listen, &interest->prefixes);
        frame_write(&node->follower.contact->link.output, FRAME_LISTEN, &listen.base,
                    buffer_slice(&interest->prefixes.bytes));
    }
}

void listeners_listen(struct partition *node, struct listener *listener,
                      const struct interest *interest) {
    if (listener->has_left || (!listener->handle && interest_is_empty(interest))) return;
    enrol(node, listener);
    interest_copy(&listener->interest, interest);
    tell_leader(node, listener, false);
}

static void tell_subscription(struct partition *node, const struct listener *listener,
                              enum topic_kind kind, struct slice name, bool subscribes) {
    if (node->role == ROLE_LEADER) {
        audience_subscribe(node, NULL, listener->handle, kind, name, subscribes);
    } else if (follower_is_attached(node)) {
        Wire__Subscribe message = WIRE__SUBSCRIBE__INIT;
        message.listener = listener->handle;
        message.is_pattern = kind == TOPIC_PATTERN;
        message.subscribes = subscribes;
        frame_write(&node->follower.contact->link.output, FRAME_SUBSCRIBE, &message.base, name);
    }
}

void listeners_subscribe(struct partition *node, struct listener *listener, enum topic_kind kind,
                         struct slice name, bool subscribes) {
    messages_catch_up(node);
    topics_set(&node->messages.topics, &listener->subscriber, kind, name, subscribes);
    if (listener->has_left) return;
    enrol(node, listener);
    tell_subscription(node, listener, kind, name, subscribes);
}

void listeners_leave(struct partition *node, struct listener *listener) {
    uint64_t handle = listener->handle;
    if (listener->call) listener->call->passage.is_deserted = true;
    columns_free(&listener->interest.prefixes);
    topics_leave(&node->messages.topics, &listener->subscriber);
    *listener =
        (struct listener){.hear = listener->hear, .receive = listener->receive, .has_left = true};
    if (!handle) return;

    slots_remove(&node->listeners.known, handle);
    node->wants_turn = true;
    if (node->role == ROLE_LEADER) {
        audience_leave(node, NULL, handle);
    } else if (follower_is_attached(node)) {
        Wire__Leave leave = WIRE__LEAVE__INIT;
        leave.listener = handle;
        contact_send(node->follower.contact, FRAME_LEAVE, &leave.base);
    }
}

static void resume(struct partition *node, const struct listener *listener) {
    if (!interest_is_empty(&listener->interest)) tell_leader(node, listener, true);
    const struct topic_reader *subscriber = &listener->subscriber;
    for (enum topic_kind kind = 0; kind < TOPIC_KINDS; kind++)
        if (subscriber->counts[kind])
            LIST_EACH (tie, &subscriber->subscriptions[kind], struct topic_tie, in_subscriber)
                tell_subscription(node, listener, kind, tie->topic->name, true);
}

void listeners_resume(struct partition *node) {
    struct listener *listener;
    for (size_t position = 0; (listener = slots_next(&node->listeners.known, &position));)
        resume(node, listener);
}

void listeners_turn(struct partition *node) {
    struct listeners *listeners = &node->listeners;
    bool was_out_of_touch = listeners->is_out_of_touch;
    listeners->is_out_of_touch = !leader_is_serving(node) && !follower_is_attached(node);
    if (LIKELY(was_out_of_touch || !listeners->is_out_of_touch)) return;

    struct listener *listener;
    for (size_t position = 0; (listener = slots_next(&listeners->known, &position));)
        listeners_deliver(node, listener->handle, 0, &(struct notices){.all = true});
}

void listeners_deliver(struct partition *node, uint64_t handle, uint64_t tag,
                       const struct notices *notices) {
    struct listener *listener = slots_find(&node->listeners.known, handle);
    if (!listener || interest_is_empty(&listener->interest)) return;
    if (listener->call && listener->call->passage.tag == tag)
        notices_merge(&listener->call->notices, notices->all, columns_read(&notices->keys));
    else
        listener->hear(listener, notices);
}

static bool are_keys(struct columns_reader keys) {
    while (keys.number_count > 0)
        if (columns_take_number(&keys) > MAX_PREFIXES ||
            columns_take_bytes(&keys).length > MAX_KEY_BYTES)
            return false;
    return columns_read_exactly(&keys);
}

bool listeners_take_notice(struct partition *node, const struct frame *frame) {
    const Wire__Notice *notice = UNPACK(node, frame, notice);
    if (!notice || !are_keys(SHAPE_READER(notice, frame->payload))) return false;
    struct notices *notices = &node->listeners.arriving;
    notices_merge(notices, notice->all, SHAPE_READER(notice, frame->payload));
    listeners_deliver(node, notice->listener, notice->follows_tag, notices);
    notices_clear(notices);
    return true;
}
