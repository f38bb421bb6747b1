/* Published messages on their way to this node's subscribers.
 *
 * They travel in the log's records, and each node hands them out once they are committed. So all
 * nodes see one order, and a failover neither repeats a message nor loses an acknowledged one. */
#pragma once

#include "server/cluster/listener.h"

struct partition;

struct messages {
    struct topics topics;               /* of this node's listeners */
    uint64_t cluster_id, handled_index; /* how far they have been served */
    uint64_t latest_index;              /* of the last record with messages that it sealed */
};

/* Hands out pairs of a channel and a message. */
void messages_deliver(struct partition *node, struct columns_reader messages);

/* Hands out those that have been committed since. Call it before the log is trimmed. */
void messages_catch_up(struct partition *node);
