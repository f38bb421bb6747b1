/* A disk from inside: what its parts share. */
#pragma once

#include "server/disk/catalog.h"
#include "server/disk/journal.h"
#include "server/disk/loader.h"
#include "server/disk/saver.h"

#define SNAPSHOT_NAME "snapshot"
#define UNFINISHED_SNAPSHOT_NAME "snapshot.new"

enum { NOTE_BATCH = 256 };

struct disk {
    struct disk_config config;
    struct files *files;
    struct dataset *dataset;
    uint64_t random_state;
    struct disk_moment now;
    char failure[KIB];

    enum {
        STAGE_INHERITED, /* the files are as the earlier process left them */
        STAGE_LOADING,
        STAGE_LOADED,
        STAGE_KEEPING,
        STAGE_FORGOTTEN,
    } stage;
    bool has_inherited_snapshot; /* trusted or not */
    bool has_trusted_entries;    /* from the earlier process, until they are served */
    struct holding holding;      /* its claim is also that of the next save */
    bool is_stopping;

    /* `paired` belongs to the snapshot and `coming` to the save under way. Either may be NULL. */
    struct journal journals[2], *paired, *coming;
    uint64_t marks[NOTE_BATCH]; /* on their way to both */
    size_t mark_count;

    struct catalog catalog;
    struct loader loader;
    struct saver saver;
    struct save_counts save_counts;
};

void disk_log(struct disk *disk, const char *format, ...) PRINTF_LIKE(2, 3);

/* Logs a file's fault and what follows from it. A newer format stops the node instead. */
void disk_complain(struct disk *disk, const char *name, int fault, const char *outcome);

void disk_flush_marks(struct disk *disk);

static inline void disk_mark(struct disk *disk, uint64_t mark) {
    disk->marks[disk->mark_count++] = mark;
    if (disk->mark_count == NOTE_BATCH) disk_flush_marks(disk);
}

/* Sees to it that no later process trusts the snapshot. */
void disk_drop_snapshot(struct disk *disk);
