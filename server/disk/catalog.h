/* The caches' definitions, in files of their own: they are wanted even when no entry is trusted.
 *
 * A change goes to `definitions.recent` at once and unsynced, which is enough for kill -9. A chore
 * then replaces `definitions` durably. Of the two, the sound one that was written last counts. */
#pragma once

#include "server/disk/disk.h"

struct catalog {
    struct definitions latest;
    uint64_t sequence;
    uint64_t noted_changes; /* the dataset's count */
    struct buffer unsynced; /* the whole file, if it has yet to reach the disk */
    uint64_t retry_boot_us;

    struct chore chore;
    struct buffer syncing;
    int fault;
};

void catalog_open(struct disk *disk);
void catalog_free(struct catalog *catalog);

/* False once there is nothing to wait for. */
bool catalog_turn(struct disk *disk);
