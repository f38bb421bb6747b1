/* The rig, for clients that speak RESP as text. */
#pragma once

#include "tests/unit/front/rig.h"

static inline const char *heard(struct client *client) {
    *buffer_reserve(&client->received, 1) = '\0';
    client->received.length = 0;
    return client->received.bytes;
}

static inline const char *ask(struct client *client, const char *commands) {
    client_send(client, slice_of(commands));
    return heard(client);
}
