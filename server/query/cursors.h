/* The queries that have given out a page and have more. They are this node's own, and bounded in
 * number, memory and time: the one that has waited longest goes first. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "proto/base/common.h"
#include "proto/base/slice.h"
#include "server/store/headroom.h"

#define MAX_CURSORS_BYTES (256 * MIB)

enum { MAX_CURSORS = 64, CURSOR_LIFETIME_MS = 60000 };

struct cursor {
    char name[40]; /* new for each page, so that a repeated request cannot pass over one */
    struct query *query;
    uint64_t keyspace;
    uint64_t parked_boot_ms;
};

/* Starts zeroed. */
struct cursors {
    struct cursor parked[MAX_CURSORS]; /* the oldest first */
    size_t count;
    uint64_t last_serial;
};

/* Takes the query, and returns the cursor's name. The wall time keeps that apart from the names
 * that other nodes have given. */
const char *cursors_park(struct cursors *cursors, struct cursor cursor, struct headroom headroom,
                         uint64_t now_wall_ms);

/* NULL if there is none. It lasts until the cursors next change. */
struct cursor *cursors_find(struct cursors *cursors, struct slice name);

/* The caller owns its query again. */
void cursors_remove(struct cursors *cursors, struct cursor *cursor);

/* Closes one that has waited too long, if there is one. */
void cursors_expire(struct cursors *cursors, uint64_t now_boot_ms);

void cursors_free(struct cursors *cursors);
