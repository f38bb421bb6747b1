#include "server/query/cursors.h"

#include <inttypes.h>
#include <stdio.h>

#include "server/query/query.h"

void cursors_remove(struct cursors *cursors, struct cursor *cursor) {
    const struct cursor *last = &cursors->parked[--cursors->count];
    memmove(cursor, cursor + 1, (size_t)(last - cursor) * sizeof *cursor);
}

static void close_oldest(struct cursors *cursors) {
    query_close(cursors->parked[0].query);
    cursors_remove(cursors, cursors->parked);
}

static bool has_room(const struct cursors *cursors, const struct query *query, size_t max_bytes) {
    size_t bytes = query_held_bytes(query);
    for (size_t i = 0; i < cursors->count; i++) bytes += query_held_bytes(cursors->parked[i].query);
    return cursors->count < MAX_CURSORS && bytes <= max_bytes;
}

const char *cursors_park(struct cursors *cursors, struct cursor cursor, struct headroom headroom,
                         uint64_t now_wall_ms) {
    size_t max_bytes = headroom_fit(headroom, MAX_CURSORS_BYTES);
    while (cursors->count > 0 && !has_room(cursors, cursor.query, max_bytes)) close_oldest(cursors);
    snprintf(cursor.name, sizeof cursor.name, "%" PRIx64 "-%" PRIx64, now_wall_ms,
             ++cursors->last_serial);
    cursors->parked[cursors->count] = cursor;
    return cursors->parked[cursors->count++].name;
}

struct cursor *cursors_find(struct cursors *cursors, struct slice name) {
    for (size_t i = 0; i < cursors->count; i++)
        if (slice_equals(name, slice_of(cursors->parked[i].name))) return &cursors->parked[i];
    return NULL;
}

void cursors_expire(struct cursors *cursors, uint64_t now_boot_ms) {
    if (cursors->count > 0 && now_boot_ms >= cursors->parked[0].parked_boot_ms + CURSOR_LIFETIME_MS)
        close_oldest(cursors);
}

void cursors_free(struct cursors *cursors) {
    while (cursors->count > 0) close_oldest(cursors);
}
