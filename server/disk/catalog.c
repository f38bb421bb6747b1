#include "server/disk/catalog.h"

#include <errno.h>

#include "server/disk/state.h"

#define DURABLE_NAME "definitions"
#define RECENT_NAME "definitions.recent"
#define UNFINISHED_NAME "definitions.new"

/* Another cluster's are better than none, and no more than that. */
static uint64_t merit_of(const struct disk *disk, const Disk__Definitions *message) {
    bool are_foreign = strcmp(message->cluster, disk->config.cluster) != 0;
    return are_foreign ? MIN(message->version, 1) : message->version;
}

static void read_if_later(struct disk *disk, const char *name) {
    struct catalog *catalog = &disk->catalog;
    struct block_reader reader;
    int fault = block_reader_open(&reader, disk->files, name, &disk__definitions__descriptor);
    const Disk__Definitions *message = reader.message;
    if (fault && fault != ENOENT) disk_complain(disk, name, fault, "it is passed over");
    if (!fault && message->sequence > catalog->sequence) {
        catalog->sequence = message->sequence;
        catalog->latest.merit = merit_of(disk, message);
        columns_clear(&catalog->latest.effects);
        columns_append(&catalog->latest.effects, SHAPE_READER(message, reader.payload));
    }
    block_reader_close(&reader);
}

void catalog_open(struct disk *disk) {
    read_if_later(disk, DURABLE_NAME);
    read_if_later(disk, RECENT_NAME);
}

void catalog_free(struct catalog *catalog) {
    columns_free(&catalog->latest.effects);
    buffer_free(&catalog->unsynced);
    buffer_free(&catalog->syncing);
}

/* In place: what follows the block does not count. */
static void write_recent(struct disk *disk, struct slice bytes) {
    struct files *files = disk->files;
    int file = NO_FILE;
    int fault = files->open(files, RECENT_NAME, OPEN_OR_CREATE, &file);
    if (!fault) fault = files->write(files, file, 0, bytes);
    files_close(files, &file);
    if (fault) disk_complain(disk, RECENT_NAME, fault, "a restart may miss the latest definitions");
}

void disk_note_definitions(struct disk *disk) {
    struct catalog *catalog = &disk->catalog;
    uint64_t changes = dataset_definition_changes(disk->dataset);
    if (LIKELY(changes == catalog->noted_changes) || disk->stage != STAGE_KEEPING) return;
    catalog->noted_changes = changes;
    if (dataset_definitions_version(disk->dataset) < catalog->latest.merit)
        disk_log(disk, "the cluster's definitions replace newer ones that this node had saved; "
                       "check `zcache cache list`");
    catalog->latest.merit = dataset_definitions_version(disk->dataset);
    columns_clear(&catalog->latest.effects);
    dataset_write_definitions(disk->dataset, &catalog->latest.effects);

    Disk__Definitions message = DISK__DEFINITIONS__INIT;
    message.cluster = (char *)disk->config.cluster;
    message.sequence = ++catalog->sequence;
    message.version = catalog->latest.merit;
    SHAPE_SET(&message, &catalog->latest.effects);
    struct block_writer writer = {0};
    block_append(&writer, &message.base, buffer_slice(&catalog->latest.effects.bytes));
    write_recent(disk, buffer_slice(&writer.bytes));
    buffer_free(&catalog->unsynced);
    catalog->unsynced = writer.bytes;
}

static void replace_durably(struct chore *chore) {
    struct disk *disk = CONTAINER_OF(chore, struct disk, catalog.chore);
    struct files *files = disk->files;
    int file = NO_FILE;
    int fault = files->open(files, UNFINISHED_NAME, OPEN_EMPTY, &file);
    if (!fault) fault = files->write(files, file, 0, buffer_slice(&disk->catalog.syncing));
    if (!fault) fault = files->sync(files, file);
    files_close(files, &file);
    if (!fault) fault = files->rename(files, UNFINISHED_NAME, DURABLE_NAME);
    disk->catalog.fault = fault ? fault : files->sync(files, WHOLE_FOLDER);
}

static void plan_retry(struct disk *disk) {
    struct catalog *catalog = &disk->catalog;
    disk_complain(disk, UNFINISHED_NAME, catalog->fault,
                  "the definitions may not survive a loss of power until a later try works");
    catalog->fault = 0;
    catalog->retry_boot_us = disk->now.boot_us + disk->config.save_interval_us;
    if (catalog->unsynced.length == 0 && !disk->is_stopping)
        buffer_append(&catalog->unsynced, buffer_slice(&catalog->syncing));
}

bool catalog_turn(struct disk *disk) {
    struct catalog *catalog = &disk->catalog;
    disk_note_definitions(disk);
    if (catalog->chore.running) return true;
    if (catalog->fault) plan_retry(disk);
    if (catalog->unsynced.length == 0) return false;
    if (disk->now.boot_us < catalog->retry_boot_us && !disk->is_stopping) return false;
    buffer_free(&catalog->syncing);
    catalog->syncing = catalog->unsynced;
    catalog->unsynced = (struct buffer){0};
    chore_start(&catalog->chore, disk->files, replace_durably);
    return true;
}
