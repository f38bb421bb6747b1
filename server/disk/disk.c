#include "server/disk/disk.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "server/data/effect.h"
#include "server/disk/state.h"

void disk_log(struct disk *disk, const char *format, ...) {
    char line[KIB];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    disk->config.log(disk->config.log_context, line);
}

static void refuse_to_go_on(struct disk *disk, const char *name, int fault, const char *advice) {
    if (disk->failure[0]) return;
    snprintf(disk->failure, sizeof disk->failure, "cannot use %s/%s: %s; %s", disk->files->path,
             name, fault_text(fault), advice);
}

void disk_complain(struct disk *disk, const char *name, int fault, const char *outcome) {
    if (fault == FAULT_NEWER_FORMAT)
        refuse_to_go_on(disk, name, fault, "run that version, or empty the folder");
    else
        disk_log(disk, "cannot use %s/%s: %s; %s", disk->files->path, name, fault_text(fault),
                 outcome);
}

struct disk *disk_open(const struct disk_config *config, struct dataset *dataset) {
    struct disk *disk = must_allocate(sizeof *disk);
    *disk = (struct disk){.config = *config,
                          .files = config->files,
                          .dataset = dataset,
                          .random_state = config->random_seed,
                          .saver.file = NO_FILE};
    journal_init(&disk->journals[0], disk->files, "journal.a");
    journal_init(&disk->journals[1], disk->files, "journal.b");
    catalog_open(disk);
    loader_inspect(disk);
    return disk;
}

void disk_free(struct disk *disk) {
    saver_free(disk);
    loader_free(&disk->loader);
    catalog_free(&disk->catalog);
    for (size_t i = 0; i < COUNT_OF(disk->journals); i++) journal_release(&disk->journals[i]);
    free(disk);
}

struct save_counts disk_save_counts(const struct disk *disk) {
    return disk->save_counts;
}

const char *disk_failure(const struct disk *disk) {
    return disk->failure[0] ? disk->failure : NULL;
}

const struct holding *disk_holding(const struct disk *disk) {
    return disk->has_trusted_entries ? &disk->holding : NULL;
}

const struct definitions *disk_definitions(const struct disk *disk) {
    return &disk->catalog.latest;
}

void disk_start_load(struct disk *disk, uint64_t memory_limit) {
    assert(disk->has_trusted_entries && disk->stage == STAGE_INHERITED);
    disk->stage = STAGE_LOADING;
    loader_start(disk, memory_limit);
}

bool disk_is_loading(const struct disk *disk) {
    return disk->stage == STAGE_LOADING;
}

void disk_claim(struct disk *disk, struct claim earlier, struct claim claim) {
    disk->holding.earlier_claim = earlier;
    disk->holding.claim = claim;
    if (!disk->paired) return;
    disk->paired->label.earlier_claim = earlier;
    disk->paired->label.claim = claim;
    journal_relabel(disk->paired);
}

void disk_keep(struct disk *disk, struct claim claim) {
    assert(disk->stage == STAGE_LOADED || disk->stage == STAGE_FORGOTTEN);
    disk->stage = STAGE_KEEPING;
    disk->has_trusted_entries = false;
    disk_claim(disk, (struct claim){0}, claim);
    disk_note_definitions(disk);
    saver_start(disk);
}

/* The removal is synced: a journal that says it was closed would be trusted if a loss of power
 * brought it back. */
static void remove_inherited_journals(struct disk *disk) {
    struct files *files = disk->files;
    for (size_t i = 0; i < COUNT_OF(disk->journals); i++) {
        const char *name = disk->journals[i].name;
        int fault = files->remove(files, name);
        if (!fault && i + 1 == COUNT_OF(disk->journals)) fault = files->sync(files, WHOLE_FOLDER);
        if (fault)
            refuse_to_go_on(disk, name, fault,
                            "it must be removed, or a restart could bring back old values");
    }
}

void disk_drop_snapshot(struct disk *disk) {
    if (disk->paired && disk->paired->head)
        journal_give_up(disk->paired, FAULT_GIVEN_UP);
    else if (disk->has_inherited_snapshot)
        remove_inherited_journals(disk);
    disk->has_inherited_snapshot = false;
    disk->paired = NULL;
    disk->saver.needs_sweep = true;
}

void disk_forget(struct disk *disk) {
    if (disk->failure[0] && disk->stage == STAGE_INHERITED) return;
    loader_free(&disk->loader);
    saver_abandon(disk);
    disk_drop_snapshot(disk);
    disk->has_trusted_entries = false;
    disk->stage = STAGE_FORGOTTEN;
}

void disk_flush_marks(struct disk *disk) {
    if (disk->paired) journal_add(disk->paired, disk->marks, disk->mark_count);
    if (disk->coming) journal_add(disk->coming, disk->marks, disk->mark_count);
    disk->mark_count = 0;
}

static void mark_invalidation(void *disk, const struct invalidation *invalidation) {
    disk_mark(disk, invalidation->kind == KEY_CHANGED
                        ? mark_of_key(invalidation->cache_id, invalidation->key)
                        : mark_of_cache(invalidation->cache_id));
}

bool disk_note(struct disk *disk, struct columns_reader effects) {
    if (!disk->paired && !disk->coming) return true;
    assert(disk->stage == STAGE_KEEPING || disk->stage == STAGE_FORGOTTEN);
    bool are_well_formed = effects_visit_invalidations(effects, mark_invalidation, disk);
    disk_flush_marks(disk);
    return are_well_formed;
}

static void close_files(struct disk *disk) {
    struct journal *journal = disk->paired;
    if (!journal || !journal->head || journal->label.closed) return;
    int fault = journal_close(journal);
    if (fault)
        disk_complain(disk, journal->name, fault, "the saved entries may not outlast a reboot");
}

enum disk_progress disk_turn(struct disk *disk, struct disk_moment now) {
    disk->now = now;
    bool is_cataloguing = catalog_turn(disk);
    enum disk_progress progress = saver_turn(disk);
    if (disk->stage == STAGE_LOADING && !disk->is_stopping) {
        loader_turn(disk);
        return DISK_BUSY;
    }
    if (progress != DISK_CLOSED) return progress;
    if (is_cataloguing) return DISK_WAITING;
    close_files(disk);
    return DISK_CLOSED;
}

void disk_stop(struct disk *disk) {
    disk->is_stopping = true;
}
