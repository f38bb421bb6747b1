/* Keeps one dataset in one folder, so that a restart is warm. docs/persistence.md has the design.
 *
 * A restart may forget an entry, but never brings back one that was changed or deleted. For that
 * the owner must pass every change to disk_note before anyone is told of it, and must choose
 * between disk_start_load and disk_forget before the first. Reads no clock and makes no system
 * call: see files.h. */
#pragma once

#include "server/data/dataset.h"
#include "server/disk/files.h"

struct disk;

/* One copy of one cluster's data. */
struct claim {
    uint64_t cluster_id, incarnation;
};

/* A node's place in the log. */
struct milestone {
    uint64_t epoch, index;
    bool led; /* in that epoch, so it has seen the reads too */
};

/* Whose entries the files hold. A restart names both the old cluster and the new one, as it may be
 * killed before it learns which of them ZooKeeper has. */
struct holding {
    struct claim claim, earlier_claim;
    struct milestone saved_at; /* zero once the files have proved damaged */
    bool is_current;           /* nothing has changed since that save, so no entry is missing */
};

struct definitions {
    uint64_t merit; /* the higher, the newer; 0 for none */
    struct columns effects;
};

struct disk_config {
    struct files *files;
    const char *cluster; /* its name, or "" for a node that runs alone */
    uint64_t save_interval_us;
    uint64_t random_seed;
    void (*log)(void *context, const char *line);
    void *log_context;
};

/* Looks at the files, and changes none. */
struct disk *disk_open(const struct disk_config *config, struct dataset *dataset);

/* Leaves the files as kill -9 would. No chore may be running, or run later. */
void disk_free(struct disk *disk);

/* Why the node must not go on, or NULL. */
const char *disk_failure(const struct disk *disk);

struct save_counts {
    uint64_t done, failed;
};

struct save_counts disk_save_counts(const struct disk *disk);

/* The earlier process's entries, until they are forgotten or served. NULL if none is trusted. */
const struct holding *disk_holding(const struct disk *disk);
const struct definitions *disk_definitions(const struct disk *disk);

/* Has disk_turn load those entries, hottest first, into a dataset that has only its definitions. */
void disk_start_load(struct disk *disk, uint64_t memory_limit);
bool disk_is_loading(const struct disk *disk);

/* Adds a claim to the loaded files, beside the one by which they were trusted. */
void disk_claim(struct disk *disk, struct claim earlier, struct claim claim);

/* The dataset is whole, and is this copy: keep it saved from now on. */
void disk_keep(struct disk *disk, struct claim claim);

/* Gives up the saved entries, and stops loading and saving. Call it before the data is dropped. */
void disk_forget(struct disk *disk);

/* Journals effects, before or just after they are applied. False if they are malformed. */
bool disk_note(struct disk *disk, struct columns_reader effects);

/* Writes the definitions if they have changed, at once as far as kill -9 is concerned. */
void disk_note_definitions(struct disk *disk);

struct disk_moment {
    uint64_t boot_us, wall_ms;
    struct milestone milestone;
};

/* When the next turn is wanted. */
enum disk_progress {
    DISK_WAITING,    /* when a chore ends, or in 100 ms or so */
    DISK_RESTING,    /* in a millisecond */
    DISK_BUSY,       /* at once */
    DISK_SAVE_BEGUN, /* at once; first note again the effects that are noted but not applied */
    DISK_CLOSED,
};

/* One slice of work. */
enum disk_progress disk_turn(struct disk *disk, struct disk_moment now);

/* The data will change no more. Turns then save it and close the files, up to DISK_CLOSED. */
void disk_stop(struct disk *disk);
