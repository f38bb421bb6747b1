/* server/disk's files in memory, for the simulator and the unit tests. It knows what has been
 * synced, so it can lose the rest. Chores wait until the owner runs them. */
#pragma once

#include "proto/base/buffer.h"
#include "server/disk/files.h"

enum { MOST_INODES = 32, MOST_CHORES = 2 };

struct inode {
    const char *name, *synced_name; /* NULL for none */
    struct buffer bytes, synced_bytes;
    unsigned openings;
};

struct memory_folder {
    struct files files;
    char boot_id[24];
    unsigned boot_count;
    struct inode inodes[MOST_INODES];
    struct chore *chores[MOST_CHORES];
    size_t chore_count;

    bool is_full;                                    /* no file can grow */
    void (*on_change)(struct memory_folder *folder); /* called just before each, if it is set */
};

void memory_folder_init(struct memory_folder *folder);
void memory_folder_free(struct memory_folder *folder);

/* Makes `copy` what the folder would be if its process were killed now. */
void memory_folder_copy(struct memory_folder *copy, const struct memory_folder *folder);

/* Each file, and the names together, stay as they are or go back to their last sync. */
void memory_folder_reboot(struct memory_folder *folder, uint64_t random_bits);

/* Syncs everything, as a kernel does now and then unasked. */
void memory_folder_write_back(struct memory_folder *folder);

void memory_folder_run_chores(struct memory_folder *folder);

/* NULL if there is no such file. */
struct buffer *memory_folder_file(struct memory_folder *folder, const char *name);
