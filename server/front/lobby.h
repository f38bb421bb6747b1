/* Where strangers wait: connections that owe the password or the native handshake, or that came to
 * a full node. They may not stay long, and the oldest is the first to be closed for room. The
 * front has one lobby, and the HTTP port another. */
#pragma once

#include "proto/base/list.h"
#include "server/front/front.h"

struct lobby {
    struct list stays; /* the oldest is first */
    size_t count;
};

/* A connection's time in a lobby. A zeroed one is in none. */
struct stay {
    struct lobby *lobby;
    struct list in_lobby;
    uint64_t deadline_boot_us; /* 0 until it is first checked */
    uint32_t said_bytes;
    uint8_t said_commands;
};

static inline bool stay_goes_on(const struct stay *stay) {
    return stay->lobby != NULL;
}

void lobby_init(struct lobby *lobby);

/* Each does nothing if the connection is on that side already. */
void lobby_enter(struct lobby *lobby, struct stay *stay);
void lobby_leave(struct stay *stay);

/* NULL if it is empty. */
struct stay *lobby_oldest(const struct lobby *lobby);

/* Ask about once a second. */
bool lobby_is_overstayed(struct stay *stay, struct instant now);

/* Counts what a Redis client has sent, and says whether `awaited_bytes` more would still fit. */
bool lobby_lets_speak(struct stay *stay, size_t bytes, size_t commands, size_t awaited_bytes);

/* Whether one of the front's strangers can become a client. */
bool lobby_can_admit(const struct front *front);
