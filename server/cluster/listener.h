/* A client connection as the cluster knows it: the leader tells it which of the keys that it may
 * hold copies of have changed, and notices when it goes.
 *
 * Every change to a key that a reply showed is announced after that reply, or with it. And a reply
 * comes behind the announcements of all writes that were acknowledged before its call was
 * submitted. Whenever the node cannot be sure of that, it announces that everything has changed. */
#pragma once

#include "server/ops/listening/notices.h"
#include "server/ops/listening/topics.h"

struct call;

/* A message, as all subscribers of one channel or one pattern get it. */
struct publication {
    const struct slice *pattern; /* NULL if they subscribe to the channel itself */
    struct slice channel, text;
    void *shared; /* NULL at first; for what one of them makes of it for all */
};

struct listener {
    /* Changes made while no reply of this listener's is on its way. Those come in `call.notices`.
     * It borrows the notices, and must not call the partition. */
    void (*hear)(struct listener *listener, const struct notices *notices);

    /* A message for one of its subscriptions; or NULL if some may have been lost. It too borrows,
     * and must not call the partition. */
    void (*receive)(struct listener *listener, struct publication *publication);

    /* The partition's own; zeroed at first. */
    uint64_t handle; /* 0 until the leader has to know it */
    struct interest interest;
    struct topic_reader subscriber;
    struct call *call; /* in flight, if it has a handle */
    bool has_left;
};
