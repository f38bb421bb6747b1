/* Ties the node's copy to its files (X5 to X7), and starts a new cluster's data from them. Every
 * function also serves a node that keeps no files. */
#pragma once

#include "server/cluster/roles/survey.h"
#include "server/disk/disk.h"

struct restart {
    struct disk *disk;          /* NULL without --data-dir */
    struct definitions offered; /* the newest that other nodes have reported */
    bool has_begun_load;        /* into the dataset, which is no copy until this node founds */
};

void restart_open(struct partition *node);
void restart_close(struct partition *node);

/* X5: whether the files of a node that has restarted hold every change of that view's cluster. */
bool restart_is_trusted(const struct report *report, const struct view *view);

/* Of the nodes whose files are trusted, one that misses nothing, or else the one that saved last.
 * NULL if there is none. */
const struct report *restart_best_placed(const struct survey *survey, const struct view *view);

/* The node whose files are that incarnation's, whatever its id is now, or NULL. */
const struct report *restart_holder_of(const struct survey *survey, uint64_t incarnation);

/* Fills in what the report says about this node's files. */
void restart_describe(const struct partition *node, struct report *report);

/* NULL if this node has saved none with a merit above that. */
const struct definitions *restart_definitions_above(const struct partition *node, uint64_t merit);
/* Its own saved ones, even if they are only the defaults, or another node's. */
bool restart_has_definitions(const struct partition *node);
uint64_t restart_known_merit(const struct partition *node);
void restart_offer_definitions(struct partition *node, uint64_t merit,
                               struct columns_reader effects);

/* Starts to load this node's trusted entries, unless it has. True once that is over. */
bool restart_load(struct partition *node, uint64_t memory_limit);

/* Before the CAS that founds a cluster: the loaded entries are to be its own, or else they go. */
void restart_claim(struct partition *node, const struct view *first);

/* Drops the saved entries, and any that were loaded. */
void restart_forget(struct partition *node);

/* Gives a new cluster its data: what was loaded, or else empty caches. */
void restart_found(struct partition *node);

/* The copy has become whole. */
void restart_keep(struct partition *node);

/* X6: the leader's changes, before they can be committed. */
void restart_note_changes(struct partition *node, const struct columns *effects);

enum disk_progress restart_turn(struct partition *node);
