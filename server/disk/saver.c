#include "server/disk/saver.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "proto/base/random.h"
#include "proto/base/units.h"
#include "server/disk/state.h"

#define WRITE_BYTES MIB

/* At full speed a save would take most of the loop's core from the clients, and a second core. */
#define SLICE_INTERVAL_US 1500

/* A journal with this many marks, and two for each entry, is worth a save. */
#define FULL_JOURNAL_MARKS ((uint64_t)4 << 20)
/* If it grows by this many more, no save can keep up. */
#define OVERFLOW_MARKS ((uint64_t)32 << 20)

static struct disk *disk_of(struct chore *chore) {
    return CONTAINER_OF(chore, struct disk, saver.chore);
}

static void create_files(struct chore *chore) {
    struct files *files = disk_of(chore)->files;
    struct saver *saver = &disk_of(chore)->saver;
    saver->fault = journal_create(saver->journal, &saver->label);
    if (saver->fault) return;
    saver->fault = files->open(files, UNFINISHED_SNAPSHOT_NAME, OPEN_EMPTY, &saver->file);
}

static void write_blocks(struct chore *chore) {
    struct files *files = disk_of(chore)->files;
    struct saver *saver = &disk_of(chore)->saver;
    saver->fault = files->write(files, saver->file, saver->writing.offset,
                                buffer_slice(&saver->writing.bytes));
}

/* The head is written again, now that it can say where the contents are. */
static void switch_snapshots(struct chore *chore) {
    struct files *files = disk_of(chore)->files;
    struct saver *saver = &disk_of(chore)->saver;
    write_blocks(chore);
    saver->writing.offset = saver->writing.bytes.length = 0;
    block_append(&saver->writing, &saver->head.base, SLICE(""));
    if (!saver->fault) write_blocks(chore);
    if (!saver->fault) saver->fault = files->sync(files, saver->file);
    if (!saver->fault) saver->fault = files->rename(files, UNFINISHED_SNAPSHOT_NAME, SNAPSHOT_NAME);
}

/* What cannot be removed does no harm: it belongs to no snapshot, or was given up. */
static void sweep(struct chore *chore) {
    struct disk *disk = disk_of(chore);
    struct files *files = disk->files;
    files_close(files, &disk->saver.file);
    buffer_free(&disk->saver.writing.bytes);
    files->remove(files, UNFINISHED_SNAPSHOT_NAME);
    if (!disk->saver.journal) files->remove(files, SNAPSHOT_NAME);
    for (size_t i = 0; i < COUNT_OF(disk->journals); i++) {
        if (&disk->journals[i] == disk->saver.journal) continue;
        journal_release(&disk->journals[i]);
        files->remove(files, disk->journals[i].name);
    }
}

/* Grows with whatever makes a save worthwhile and leaves no mark, such as reads. */
static uint64_t activity_of(const struct disk *disk) {
    return dataset_stats(disk->dataset).hits + dataset_definition_changes(disk->dataset) +
           disk->now.milestone.index;
}

static void measure_data(struct disk *disk) {
    disk->saver.saved_activity = activity_of(disk);
    disk->saver.full_journal_marks = FULL_JOURNAL_MARKS + 2 * dataset_stats(disk->dataset).entries;
}

void saver_start(struct disk *disk) {
    disk->saver.needs_sweep = true;
    disk->saver.due_boot_us = 0;
    measure_data(disk);
}

static bool is_save_due(struct disk *disk) {
    struct saver *saver = &disk->saver;
    uint64_t now_boot_us = disk->now.boot_us;
    if (disk->stage != STAGE_KEEPING) return false;
    if (disk->is_stopping) return !saver->is_last;
    if (now_boot_us < saver->retry_boot_us) return false;
    if (!disk->paired || disk->paired->count >= saver->full_journal_marks) return true;
    if (now_boot_us < saver->due_boot_us) return false;
    bool has_just_started = saver->due_boot_us == 0;
    saver->due_boot_us = now_boot_us + disk->config.save_interval_us;
    return !has_just_started && (disk->paired->count || activity_of(disk) != saver->saved_activity);
}

static void prepare(struct disk *disk) {
    struct saver *saver = &disk->saver;
    saver->phase = SAVER_PREPARING;
    saver->is_last = disk->is_stopping;
    saver->begun_boot_us = disk->now.boot_us;
    saver->journal = &disk->journals[disk->paired == &disk->journals[0]];
    saver->label = (struct journal_label){.save_id = random_next(&disk->random_state) | 1,
                                          .claim = disk->holding.claim};
    memccpy(saver->label.cluster, disk->config.cluster, 0, MAX_NAME_BYTES);
    chore_start(&saver->chore, disk->files, create_files);
}

static void start_packing(struct disk *disk) {
    struct saver *saver = &disk->saver;
    saver->phase = SAVER_PACKING;
    saver->is_last = disk->is_stopping;
    disk->coming = saver->journal;
    measure_data(disk);

    saver->head = (Disk__Head)DISK__HEAD__INIT;
    saver->head.save_id = saver->label.save_id;
    saver->head.epoch = disk->now.milestone.epoch;
    saver->head.index = disk->now.milestone.index;
    saver->head.led = disk->now.milestone.led;
    saver->head.contents_offset = UINT64_MAX; /* any but 0 takes the same room */
    packer_start(&saver->packer, disk->dataset, &saver->head);
}

static void hand_over_blocks(struct disk *disk) {
    struct saver *saver = &disk->saver;
    struct block_writer *output = &saver->packer.output;
    struct buffer spare = saver->writing.bytes;
    spare.length = 0;
    saver->writing = *output;
    *output = (struct block_writer){spare, output->offset + output->bytes.length};

    saver->head.contents_offset = saver->packer.contents_offset;
    if (saver->packer.contents_offset) saver->phase = SAVER_SWITCHING;
    chore_start(&saver->chore, disk->files,
                saver->phase == SAVER_SWITCHING ? switch_snapshots : write_blocks);
}

static void end_save(struct disk *disk) {
    struct saver *saver = &disk->saver;
    packer_stop(&saver->packer);
    disk->coming = NULL;
    saver->phase = SAVER_IDLE;
    saver->fault = 0;
    saver->needs_sweep = true;
    saver->due_boot_us = disk->now.boot_us + disk->config.save_interval_us;
}

static void fail(struct disk *disk, int fault) {
    if (fault != FAULT_GIVEN_UP) {
        disk->save_counts.failed++;
        disk_log(disk, "cannot save in %s: %s; %s", disk->files->path, fault_text(fault),
                 disk->paired ? "a restart would get the last save, less what has changed since"
                              : "until a save works, a restart would get no entries from here");
        disk->saver.retry_boot_us = disk->now.boot_us + disk->config.save_interval_us;
        disk->saver.saved_activity = UINT64_MAX;
        if (disk->saver.is_last)
            snprintf(disk->failure, sizeof disk->failure, "the final save failed");
    }
    end_save(disk);
}

static void succeed(struct disk *disk) {
    struct saver *saver = &disk->saver;
    disk->paired = disk->coming;
    disk->save_counts.done += !disk->paired->fault;
    if (!disk->paired->fault)
        disk_log(disk, "saved %" PRIu64 " entries, %s, in %s", saver->packer.entries,
                 units_format_size(saver->packer.output.offset).text,
                 units_format_time((disk->now.boot_us - saver->begun_boot_us) / 1000).text);
    end_save(disk);
}

void saver_abandon(struct disk *disk) {
    if (disk->coming) journal_give_up(disk->coming, FAULT_GIVEN_UP);
}

void saver_free(struct disk *disk) {
    packer_stop(&disk->saver.packer);
    files_close(disk->files, &disk->saver.file);
    buffer_free(&disk->saver.writing.bytes);
}

static void limit_growth(const struct saver *saver, struct journal *journal) {
    if (journal && journal->count > saver->full_journal_marks + OVERFLOW_MARKS)
        journal_give_up(journal, EFBIG);
}

static void mind_journals(struct disk *disk) {
    limit_growth(&disk->saver, disk->coming);
    if (disk->stage == STAGE_KEEPING) limit_growth(&disk->saver, disk->paired);
    if (!disk->paired || !disk->paired->fault) return;
    if (disk->paired->fault != FAULT_GIVEN_UP)
        disk_complain(disk, disk->paired->name, disk->paired->fault,
                      "the saved entries are given up, and the node serves on; until a save works, "
                      "a restart would get no entries from here");
    disk_drop_snapshot(disk);
}

static enum disk_progress take_idle_step(struct disk *disk) {
    struct saver *saver = &disk->saver;
    if (saver->needs_sweep) {
        saver->needs_sweep = false;
        saver->journal = disk->paired;
        chore_start(&saver->chore, disk->files, sweep);
    } else if (is_save_due(disk)) {
        prepare(disk);
    } else if (disk->is_stopping) {
        return DISK_CLOSED;
    }
    return DISK_WAITING;
}

static enum disk_progress take_packing_step(struct disk *disk) {
    struct saver *saver = &disk->saver;
    struct packer *packer = &saver->packer;
    bool is_free = !saver->chore.running;
    bool is_outdated = disk->is_stopping && !saver->is_last;
    if (disk->coming->fault || is_outdated) {
        if (is_free) fail(disk, is_outdated ? FAULT_GIVEN_UP : disk->coming->fault);
        return is_free ? DISK_BUSY : DISK_WAITING;
    }
    if (packer->contents_offset || packer->output.bytes.length >= WRITE_BYTES) {
        if (!is_free) return DISK_WAITING;
        hand_over_blocks(disk);
        return DISK_BUSY;
    }
    if (disk->now.boot_us < saver->slice_due_boot_us && !disk->is_stopping) return DISK_RESTING;
    saver->slice_due_boot_us = disk->now.boot_us + SLICE_INTERVAL_US;
    packer_pack_more(packer);
    return DISK_BUSY;
}

static bool is_still_wanted(const struct disk *disk) {
    const struct claim *claim = &disk->saver.label.claim;
    return disk->stage == STAGE_KEEPING && memcmp(claim, &disk->holding.claim, sizeof *claim) == 0;
}

enum disk_progress saver_turn(struct disk *disk) {
    struct saver *saver = &disk->saver;
    mind_journals(disk);
    if (!saver->chore.running && saver->fault) {
        fail(disk, saver->fault);
        return DISK_BUSY;
    }
    if (saver->phase == SAVER_PACKING) return take_packing_step(disk);
    if (saver->chore.running) return DISK_WAITING;
    if (saver->phase == SAVER_IDLE) return take_idle_step(disk);

    if (saver->phase == SAVER_SWITCHING) {
        succeed(disk);
    } else if (is_still_wanted(disk)) {
        start_packing(disk);
        return DISK_SAVE_BEGUN;
    } else {
        end_save(disk);
    }
    return DISK_BUSY;
}
