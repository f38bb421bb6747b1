/* All that server/disk asks of the system: one folder's files, and a thread for slow work.
 * server/io/folder.c is the real thing, and the simulator has one in memory. */
#pragma once

#include <stdint.h>

#include "proto/base/slice.h"

enum {
    NO_FILE = -1,
    WHOLE_FOLDER = -2, /* for `sync`: the names */
};

enum opening { OPEN_EXISTING, OPEN_OR_CREATE, OPEN_EMPTY };

/* Work that may block. What it touches is its own until `running` is false again. */
struct chore {
    void (*run)(struct chore *chore);
    bool running; /* only the loop's thread reads or writes this */
};

/* Each int that is returned is 0 or an errno. Any thread may call all but `delegate`. */
struct files {
    const char *path;    /* for messages */
    const char *boot_id; /* changes whenever unsynced writes may have been lost; "" if unknown */

    int (*open)(struct files *files, const char *name, enum opening opening, int *file);
    void (*close)(struct files *files, int file);
    /* Lowers `*length` at the file's end. */
    int (*read)(struct files *files, int file, uint64_t offset, void *bytes, size_t *length);
    int (*write)(struct files *files, int file, uint64_t offset, struct slice bytes);
    int (*sync)(struct files *files, int file);

    /* Gives the file room on the disk, at its end if need be. Mappings must then be made anew. */
    int (*reserve)(struct files *files, int file, uint64_t offset, size_t length);
    /* What is stored in a mapping survives the process. */
    int (*map)(struct files *files, int file, uint64_t offset, size_t length, void **mapping);
    void (*unmap)(struct files *files, void *mapping, size_t length);

    int (*rename)(struct files *files, const char *from, const char *to);
    /* An absent file is no error. */
    int (*remove)(struct files *files, const char *name);

    /* Runs the chore off the loop, then clears `running` and gives the partition a turn. */
    void (*delegate)(struct files *files, struct chore *chore);
};

static inline void files_close(struct files *files, int *file) {
    if (*file != NO_FILE) files->close(files, *file);
    *file = NO_FILE;
}

static inline void chore_start(struct chore *chore, struct files *files,
                               void (*run)(struct chore *chore)) {
    *chore = (struct chore){.run = run, .running = true};
    files->delegate(files, chore);
}
