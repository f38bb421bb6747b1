#include "server/front/lobby.h"

#include "server/front/connection.h"

void lobby_init(struct lobby *lobby) {
    lobby->count = 0;
    list_init(&lobby->stays);
}

void lobby_enter(struct lobby *lobby, struct stay *stay) {
    if (stay_goes_on(stay)) return;
    *stay = (struct stay){.lobby = lobby};
    list_append(&lobby->stays, &stay->in_lobby);
    lobby->count++;
}

void lobby_leave(struct stay *stay) {
    if (!stay_goes_on(stay)) return;
    list_remove(&stay->in_lobby);
    stay->lobby->count--;
    stay->lobby = NULL;
}

struct stay *lobby_oldest(const struct lobby *lobby) {
    return LIST_FRONT(&lobby->stays, struct stay, in_lobby);
}

static size_t free_places(const struct front *front) {
    size_t most = front->config.max_clients ? front->config.max_clients : MAX_CLIENTS;
    size_t client_count = front->stats.open_connections - front->lobby.count;
    return most - MIN(most, client_count);
}

bool lobby_can_admit(const struct front *front) {
    return free_places(front) > 0;
}

struct strangers front_strangers(const struct front *front) {
    struct stay *oldest = lobby_oldest(&front->lobby);
    return (struct strangers){
        .count = front->lobby.count,
        .room = MIN((size_t)MAX_STRANGERS, free_places(front) + STRANGERS_AT_A_FULL_NODE),
        .oldest = oldest ? CONTAINER_OF(oldest, struct connection, stay)->host : NULL};
}

bool lobby_lets_speak(struct stay *stay, size_t bytes, size_t commands, size_t awaited_bytes) {
    if (stay->said_bytes + bytes + awaited_bytes > MAX_STRANGER_BYTES ||
        stay->said_commands + commands > MAX_STRANGER_COMMANDS)
        return false;
    stay->said_bytes += (uint32_t)bytes;
    stay->said_commands += (uint8_t)commands;
    return true;
}

bool lobby_is_overstayed(struct stay *stay, struct instant now) {
    if (!stay->deadline_boot_us) stay->deadline_boot_us = now.boot_us + STRANGER_STAY_US;
    return now.boot_us >= stay->deadline_boot_us;
}
