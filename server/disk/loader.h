/* Brings back the entries that the snapshot holds and the journal does not name. The caches take
 * turns, each from its hottest entry, so what does not fit is the coldest. */
#pragma once

#include "server/disk/blocks.h"
#include "server/disk/disk.h"
#include "server/disk/marks.h"

struct loader {
    struct block_reader snapshot;
    uint64_t contents_offset;
    uint64_t memory_limit, begun_boot_us;

    bool has_read_journal;
    struct mark_set changed;
    struct buffer chains; /* the unfinished ones */
    size_t next_chain;
    struct buffer effects; /* struct effect: those of one slice */

    uint64_t loaded, outdated, left_out;
};

/* Finds out whether the files hold entries that can be trusted, and says why not. */
void loader_inspect(struct disk *disk);

void loader_start(struct disk *disk, uint64_t memory_limit);

/* One slice. The last one moves the disk to STAGE_LOADED. */
void loader_turn(struct disk *disk);

void loader_free(struct loader *loader);
