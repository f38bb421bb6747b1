#include "server/front/lobby.h"

#include "server/front/connection.h"

void lobby_enter(struct connection *connection) {
    struct lobby *lobby = &connection->front->lobby;
    if (connection->stay.goes_on) return;
    connection->stay = (struct stay){.goes_on = true};
    list_append(&lobby->strangers, &connection->stay.in_lobby);
    lobby->count++;
}

void lobby_leave(struct connection *connection) {
    if (!connection->stay.goes_on) return;
    connection->stay.goes_on = false;
    list_remove(&connection->stay.in_lobby);
    connection->front->lobby.count--;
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
    struct connection *oldest =
        LIST_FRONT(&front->lobby.strangers, struct connection, stay.in_lobby);
    return (struct strangers){
        .count = front->lobby.count,
        .room = MIN((size_t)MAX_STRANGERS, free_places(front) + STRANGERS_AT_A_FULL_NODE),
        .oldest = oldest ? oldest->host : NULL};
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
