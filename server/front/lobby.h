/* Where strangers wait: connections that owe the password or the native handshake, or that came to
 * a full node. They do not count as clients, may say little, and may not stay long. */
#pragma once

#include "proto/base/list.h"
#include "server/front/front.h"

struct lobby {
    struct list strangers; /* the oldest is first */
    size_t count;
};

/* A connection's time in the lobby. */
struct stay {
    struct list in_lobby;
    uint64_t deadline_boot_us; /* 0 until its first round */
    uint32_t said_bytes;
    uint8_t said_commands;
    bool goes_on;
};

/* Each does nothing if the connection is on that side already. */
void lobby_enter(struct connection *connection);
void lobby_leave(struct connection *connection);

/* Whether a stranger can become a client. */
bool lobby_can_admit(const struct front *front);

/* Counts what a Redis client has sent, and says whether `awaited_bytes` more would still fit. */
bool lobby_lets_speak(struct stay *stay, size_t bytes, size_t commands, size_t awaited_bytes);

bool lobby_is_overstayed(struct stay *stay, struct instant now);
