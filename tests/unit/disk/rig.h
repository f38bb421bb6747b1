/* One node's dataset and disk, on a folder in memory. Keys are numbers. */
#pragma once

#include <stdio.h>

#include "server/data/effect.h"
#include "server/disk/disk.h"
#include "tests/sim/node/memory_folder.h"
#include "tests/unit/test.h"

enum { SAVE_INTERVAL_US = 1000000, START_WALL_MS = 1000 };

struct rig {
    struct memory_folder folder;
    struct dataset *dataset;
    struct disk *disk;
    struct disk_moment now;
    uint64_t memory_limit;
    struct buffer log;
};

static inline void keep_line(void *rig, const char *line) {
    buffer_printf(&((struct rig *)rig)->log, "%s\n", line);
}

static inline bool has_logged(const struct rig *rig, const char *text) {
    return rig->log.length && memmem(rig->log.bytes, rig->log.length, text, strlen(text));
}

static inline enum disk_progress take_turn(struct rig *rig) {
    rig->now.boot_us += 1000;
    return disk_turn(rig->disk, rig->now);
}

static inline void settle(struct rig *rig) {
    while (memory_folder_run_chores(&rig->folder), true) {
        enum disk_progress progress = take_turn(rig);
        if (progress == DISK_CLOSED || (progress == DISK_WAITING && !rig->folder.chore_count))
            return;
    }
}

/* As a node that runs alone does. */
static inline void start(struct rig *rig) {
    rig->log.length = 0;
    rig->dataset = dataset_open();
    struct disk_config config = {&rig->folder.files, "",        SAVE_INTERVAL_US,
                                 ++rig->now.boot_us, keep_line, rig};
    rig->disk = disk_open(&config, rig->dataset);
    ck_assert_ptr_null(disk_failure(rig->disk));
    const struct definitions *definitions = disk_definitions(rig->disk);
    if (definitions->merit)
        ck_assert(dataset_apply(rig->dataset, columns_read(&definitions->effects)));
    else
        dataset_found(rig->dataset, 7, (struct cache_settings){0});

    if (disk_holding(rig->disk))
        disk_start_load(rig->disk, rig->memory_limit);
    else
        disk_forget(rig->disk);
    while (disk_is_loading(rig->disk)) take_turn(rig);
    disk_keep(rig->disk, (struct claim){1, 1});
}

static inline void kill_node(struct rig *rig) {
    rig->folder.chore_count = 0;
    disk_free(rig->disk);
    dataset_close(rig->dataset);
    rig->disk = NULL;
}

static inline void stop(struct rig *rig) {
    disk_stop(rig->disk);
    settle(rig);
    kill_node(rig);
}

static inline void save(struct rig *rig) {
    settle(rig);
    rig->now.boot_us += SAVE_INTERVAL_US;
    settle(rig);
}

/* With a copy of `folder`, or an empty one. */
static inline void rig_init(struct rig *rig, const struct rig *original) {
    *rig = (struct rig){.now.wall_ms = START_WALL_MS, .memory_limit = 64 * MIB};
    if (original) rig->now = original->now;
    if (original)
        memory_folder_copy(&rig->folder, &original->folder);
    else
        memory_folder_init(&rig->folder);
}

static inline void rig_free(struct rig *rig) {
    if (rig->disk) kill_node(rig);
    memory_folder_free(&rig->folder);
    buffer_free(&rig->log);
}

static inline void perform(struct rig *rig, struct effect effect) {
    struct columns effects = {0};
    effect_write(&effect, &effects);
    if (!dataset_apply(rig->dataset, columns_read(&effects)) ||
        !disk_note(rig->disk, columns_read(&effects)))
        ck_abort_msg("a malformed effect");
    disk_note_definitions(rig->disk);
    columns_free(&effects);
}

static inline uint64_t define(struct rig *rig, const char *name, struct cache_settings settings) {
    const struct keyspace *present = keyspace_by_name(rig->dataset, slice_of(name));
    uint64_t id = present ? present->id : keyspace_next_id(rig->dataset);
    Stored__Definition definition = definition_of(name, settings);
    struct buffer packed = definition_pack(&definition);
    perform(rig, (struct effect){.kind = EFFECT_DEFINE,
                                 .keyspace = id,
                                 .version = dataset_definitions_version(rig->dataset) + 2,
                                 .value = buffer_slice(&packed)});
    buffer_free(&packed);
    return id;
}

#define BYTES_OF(number) ((struct slice){(const char *)&(number), sizeof(number)})

static inline void put_until(struct rig *rig, uint64_t cache, uint32_t key, uint64_t value,
                             uint64_t expires_wall_ms) {
    perform(rig, (struct effect){.kind = EFFECT_PUT,
                                 .keyspace = cache,
                                 .key.text = BYTES_OF(key),
                                 .value = BYTES_OF(value),
                                 .expires_wall_ms = expires_wall_ms});
}

static inline void put(struct rig *rig, uint64_t cache, uint32_t key, uint64_t value) {
    put_until(rig, cache, key, value, EXPIRES_NEVER);
}

static inline void erase(struct rig *rig, uint64_t cache, uint32_t key) {
    perform(rig,
            (struct effect){.kind = EFFECT_DELETE, .keyspace = cache, .key.text = BYTES_OF(key)});
}

static inline struct cache *cache_of(const struct rig *rig, uint64_t id) {
    return dataset_cache_by_id(rig->dataset, id).cache;
}

static inline struct entry *find(const struct rig *rig, uint64_t id, uint32_t key) {
    struct cache *cache = cache_of(rig, id);
    return cache ? cache_find(cache, cache_key(cache, BYTES_OF(key))) : NULL;
}

/* 0 if the key is absent. */
static inline uint64_t get(const struct rig *rig, uint64_t id, uint32_t key) {
    const struct entry *entry = find(rig, id, key);
    uint64_t value = 0;
    if (entry) memcpy(&value, entry_value(entry).bytes, sizeof value);
    return value;
}

static inline void fill(struct rig *rig, uint64_t cache, uint32_t count, uint64_t value) {
    for (uint32_t key = 0; key < count; key++) put(rig, cache, key, value);
}
