/* The marks of all that has changed since one save began. It is written through a shared mapping,
 * which costs no system call and survives kill -9. Only a clean close puts it on the disk.
 *
 *   0      the preamble, and a block with the Label
 *   4088   the seal: the marks' count (4), and their checksum (4)
 *   4096   the marks (8 each)
 *
 * One store replaces the seal, so the file is whole wherever the process dies. */
#pragma once

#include "server/disk/blocks.h"
#include "server/disk/disk.h"
#include "server/disk/marks.h"

/* Label in proto/disk.proto explains the fields. */
struct journal_label {
    uint64_t save_id;
    char cluster[MAX_NAME_BYTES + 1];
    bool closed;
    struct claim claim, earlier_claim;
};

struct journal {
    struct files *files;
    const char *name;
    int file;
    struct journal_label label;
    bool is_of_this_boot;

    uint32_t count, checksum;             /* of the marks added, or read back so far */
    uint32_t found_count, found_checksum; /* in the seal, when it was opened */

    /* NULL until it is created or resumed. */
    uint64_t *head, *window;
    uint64_t window_offset;
    int fault; /* the first; it has been given up since */
};

void journal_init(struct journal *journal, struct files *files, const char *name);

/* Leaves the file as it is, and the journal as journal_init did. */
void journal_release(struct journal *journal);

int journal_create(struct journal *journal, const struct journal_label *label);

/* To go on with an earlier process's journal: open it, read it to its end, and resume it. */
int journal_open(struct journal *journal);
int journal_read_more(struct journal *journal, struct mark_set *marks);
int journal_resume(struct journal *journal);

static inline bool journal_is_read(const struct journal *journal) {
    return journal->count == journal->found_count;
}

/* If it cannot, it gives the journal up. */
void journal_add(struct journal *journal, const uint64_t *marks, size_t count);

/* After `label` was changed. Likewise. */
void journal_relabel(struct journal *journal);

/* Breaks the seal of a journal that was created or resumed, so that nobody trusts it again. */
void journal_give_up(struct journal *journal, int fault);

/* Puts it and the folder's names on the disk, and then says so in the label. */
int journal_close(struct journal *journal);
