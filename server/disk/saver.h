/* Decides when to save, and switches from one snapshot and journal to the next.
 *
 * A save makes a second journal, and from then on every mark goes to both. Renaming the finished
 * snapshot is the switch, so at every step the snapshot in place has a whole journal. */
#pragma once

#include "server/disk/disk.h"
#include "server/disk/journal.h"
#include "server/disk/packer.h"

struct saver {
    enum { SAVER_IDLE, SAVER_PREPARING, SAVER_PACKING, SAVER_SWITCHING } phase;
    bool needs_sweep; /* there may be files that are of no use */
    bool is_last;     /* this save began after the data's last change */
    uint64_t begun_boot_us, due_boot_us, retry_boot_us, slice_due_boot_us;
    uint64_t saved_activity;
    uint64_t full_journal_marks;
    struct packer packer;

    /* The chore's own while it runs. */
    struct chore chore;
    int fault;
    struct journal_label label;
    Disk__Head head;
    struct journal *journal; /* to create, or to spare in a sweep */
    int file;
    struct block_writer writing;
};

/* The dataset has become whole. */
void saver_start(struct disk *disk);

/* A save under way ends at a later turn, and leaves nothing. */
void saver_abandon(struct disk *disk);

void saver_free(struct disk *disk);

/* DISK_CLOSED if the disk is stopping, and nothing is left to do. */
enum disk_progress saver_turn(struct disk *disk);
