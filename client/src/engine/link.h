/* A connection to one node, as the client's logic sees it. */
#pragma once

#include <stdint.h>

#include "proto/base/buffer.h"
#include "proto/base/list.h"

struct client_link {
    /* To send: first `output`, then `payload`. The host takes bytes from the front of each. */
    struct buffer output;
    struct slice payload;
    void *host; /* the host's own; NULL at first */

    /* The router's own. */
    struct list in_router;
    struct known_node *node;
    enum client_link_state {
        CLIENT_LINK_WANTED,  /* the host has yet to hear of it */
        CLIENT_LINK_DIALING, /* until its first Route */
        CLIENT_LINK_READY,
        CLIENT_LINK_CLOSED,
    } state;
    bool has_news; /* output that the host has yet to hear of */
    bool locating; /* a Locate is unanswered */
    uint64_t heard_us;
};
