/* One file of a data folder whose other files are good. Its checksums are put right first, or
 * nearly every mutation would be caught by them and reach no parser. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "server/disk/journal.h"
#include "tests/fuzz/host.h"
#include "tests/sim/node/memory_folder.h"

/* As blocks.h and journal.h lay files out. */
enum { PREAMBLE_BYTES = 16, SEAL_OFFSET = 4088 };

struct block_header {
    uint64_t checksum;
    uint32_t message_length, payload_length;
};

static const char before_save[] =
    "MSET a 1 b '{\"n\":2}'\nHSET h n 3 f v\nSET t v EX 100\nZC.RESTORE old v 0 2\n"
    "ZC.CACHE CREATE x MAX-ENTRIES 9 POLICY generational PARAM p=1 TTL-RULE 'params.p * 60'\n"
    "ZC.QUERY 'CREATE INDEX ON \"default\" (n)'\nZC.PROCESSOR PUT p 'return function() end'\n"
    "SELECT x\nSET k v\n";
static const char after_save[] = "DEL a\nSET t w\n";
static const char after_load[] =
    "ZC.DUMP 0\nZC.CACHE LIST\nZC.QUERY 'SELECT n, _value FROM \"default\"'\nHINCRBY h n 1\n"
    "ZC.PROCESS p KEY b\nSELECT x\nSET k w\nZC.DUMP 0\n";

static struct rig start(struct memory_folder *folder) {
    struct partition_config config = host_config();
    config.files = &folder->files;
    struct rig rig = host_open(config);
    for (size_t i = 0; i < 20; i++) {
        rig.now.boot_us += BEAT_US;
        rig_turn(&rig);
        memory_folder_run_chores(folder);
    }
    return rig;
}

static void stop(struct rig *rig, struct memory_folder *folder) {
    while (partition_wind_down(rig->partition, rig->now) != DISK_CLOSED)
        memory_folder_run_chores(folder);
    rig_close(rig);
}

/* What a node leaves that saved, changed more, and was killed. */
static struct memory_folder *good_folder(void) {
    static struct memory_folder folder;
    if (folder.files.open) return &folder;
    memory_folder_init(&folder);
    struct rig rig = start(&folder);
    bool is_good = host_perform(&rig, before_save);
    stop(&rig, &folder);
    rig = start(&folder);
    is_good &= host_perform(&rig, after_save);
    assert(is_good);
    folder.chore_count = 0;
    rig_close(&rig);
    folder.files.remove(&folder.files, "definitions.recent");
    return &folder;
}

static const char *journal_name(void) {
    return memory_folder_file(good_folder(), "journal.a") ? "journal.a" : "journal.b";
}

/* With its header, or 0 if no whole block is there. */
static size_t block_size(struct slice file, size_t offset) {
    struct block_header header;
    if (offset + sizeof header > file.length) return 0;
    memcpy(&header, file.bytes + offset, sizeof header);
    size_t size = sizeof header + header.message_length + header.payload_length;
    return size <= file.length - offset ? size : 0;
}

static void write_blocks(struct buffer *file, struct slice input) {
    file->length = 0;
    buffer_append(file, input);
    for (size_t at = PREAMBLE_BYTES, size; (size = block_size(input, at)); at += size) {
        uint64_t checksum =
            XXH3_64bits_withSeed(input.bytes + at + sizeof checksum, size - sizeof checksum, at);
        memcpy(file->bytes + at, &checksum, sizeof checksum);
    }
}

static struct slice through_first_block(struct slice file) {
    return (struct slice){file.bytes,
                          MIN(PREAMBLE_BYTES + block_size(file, PREAMBLE_BYTES), file.length)};
}

/* Frees the folder. True if the node came back with its entries and definitions. */
static bool restart_from(struct memory_folder *folder) {
    struct rig rig = start(folder);
    bool is_good = partition_route(rig.partition).leads && host_perform(&rig, "RENAME b b\n") &&
                   host_perform(&rig, after_load);
    if (partition_route(rig.partition).leads)
        stop(&rig, folder);
    else
        rig_close(&rig);
    memory_folder_free(folder);
    return is_good;
}

static bool run_with(const char *name, struct slice input) {
    struct memory_folder folder;
    memory_folder_copy(&folder, good_folder());
    write_blocks(memory_folder_file(&folder, name), input);
    return restart_from(&folder);
}

static bool run_snapshot(struct slice input) {
    return run_with("snapshot", input);
}

static void sow_snapshot(seed_taker *take) {
    take(buffer_slice(memory_folder_file(good_folder(), "snapshot")));
}

static bool run_definitions(struct slice input) {
    return run_with("definitions", input);
}

static void sow_definitions(seed_taker *take) {
    take(buffer_slice(memory_folder_file(good_folder(), "definitions")));
}

static void correct_seal(struct memory_folder *folder) {
    struct journal journal;
    journal_init(&journal, &folder->files, journal_name());
    if (!journal_open(&journal)) {
        struct mark_set marks = {0};
        mark_set_open(&marks, journal.found_count, 1);
        journal_read_more(&journal, &marks);
        mark_set_close(&marks);
        char *seal = memory_folder_file(folder, journal_name())->bytes + SEAL_OFFSET;
        memcpy(seal + sizeof journal.count, &journal.checksum, sizeof journal.checksum);
    }
    journal_release(&journal);
}

/* An input leaves out the zeros between the label and the seal. */
static bool run_journal(struct slice input) {
    struct memory_folder folder;
    memory_folder_copy(&folder, good_folder());
    struct buffer *file = memory_folder_file(&folder, journal_name());
    struct slice label = through_first_block(input);
    write_blocks(file, label);
    size_t gap_bytes = SEAL_OFFSET - MIN(label.length, SEAL_OFFSET);
    memset(buffer_extend(file, gap_bytes), 0, gap_bytes);
    buffer_append(file, slice_after(input, label.length));
    correct_seal(&folder);
    return restart_from(&folder);
}

static void sow_journal(seed_taker *take) {
    struct slice file = buffer_slice(memory_folder_file(good_folder(), journal_name()));
    struct buffer seed = {0};
    buffer_append(&seed, through_first_block(file));
    buffer_append(&seed, (struct slice){file.bytes + SEAL_OFFSET, 5 * sizeof(uint64_t)});
    take(buffer_slice(&seed));
    buffer_free(&seed);
}

const struct target snapshot_target = {"snapshot", run_snapshot, sow_snapshot};
const struct target journal_target = {"journal", run_journal, sow_journal};
const struct target definitions_target = {"definitions", run_definitions, sow_definitions};
