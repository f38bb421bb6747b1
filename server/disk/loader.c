#include "server/disk/loader.h"

#include <errno.h>
#include <inttypes.h>

#include "proto/base/random.h"
#include "proto/base/units.h"
#include "server/data/effect.h"
#include "server/disk/state.h"

#define NO_ENTRIES "its entries are not loaded"

enum { WINDOW = 32 /* entries that are prefetched together */, JOURNAL_READS_PER_TURN = 8 };

struct chain {
    uint64_t cache_id, offset;
};

/* The journal of the snapshot with this head, or NULL. Both files are opened even with no head, as
 * either may be of a newer format. */
static struct journal *find_journal(struct disk *disk, const Disk__Head *head) {
    struct journal *found = NULL;
    int faults[COUNT_OF(disk->journals)];
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        faults[i] = journal_open(&disk->journals[i]);
        if (head && !faults[i] && disk->journals[i].label.save_id == head->save_id)
            found = &disk->journals[i];
    }
    bool was_explained = found || !head;
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        bool is_the_cause = head && !found && faults[i] && faults[i] != ENOENT;
        if (!is_the_cause && faults[i] != FAULT_NEWER_FORMAT) continue;
        disk_complain(disk, disk->journals[i].name, faults[i], "the saved entries are not loaded");
        was_explained = true;
    }
    if (!was_explained)
        disk_log(disk, "the snapshot in %s has lost its journal, so " NO_ENTRIES,
                 disk->files->path);
    return found;
}

static const char *doubt_about(const struct disk *disk, const struct journal *journal) {
    if (strcmp(journal->label.cluster, disk->config.cluster) != 0)
        return journal->label.cluster[0] ? "belongs to a cluster that this node is not to join"
                                         : "was saved by a node that ran alone";
    if (!journal->label.closed && !journal->is_of_this_boot)
        return "was in use when its machine went down, and may have missed changes";
    return NULL;
}

void loader_inspect(struct disk *disk) {
    struct loader *loader = &disk->loader;
    int fault =
        block_reader_open(&loader->snapshot, disk->files, SNAPSHOT_NAME, &disk__head__descriptor);
    if (fault && fault != ENOENT) disk_complain(disk, SNAPSHOT_NAME, fault, NO_ENTRIES);
    disk->has_inherited_snapshot = fault != ENOENT;
    const Disk__Head *head = fault ? NULL : loader->snapshot.message;
    struct journal *journal = find_journal(disk, head);
    if (!head || !journal) return;

    const char *doubt = doubt_about(disk, journal);
    if (doubt) {
        disk_log(disk, "the snapshot in %s %s, so " NO_ENTRIES, disk->files->path, doubt);
        return;
    }
    loader->contents_offset = head->contents_offset;
    disk->paired = journal;
    disk->has_trusted_entries = true;
    disk->holding = (struct holding){.claim = journal->label.claim,
                                     .earlier_claim = journal->label.earlier_claim,
                                     .saved_at = {head->epoch, head->index, head->led},
                                     .is_current = journal->found_count == 0};
}

void loader_start(struct disk *disk, uint64_t memory_limit) {
    struct loader *loader = &disk->loader;
    loader->memory_limit = memory_limit;
    mark_set_open(&loader->changed, disk->paired->found_count, random_next(&disk->random_state));
}

void loader_free(struct loader *loader) {
    block_reader_close(&loader->snapshot);
    mark_set_close(&loader->changed);
    buffer_free(&loader->chains);
    buffer_free(&loader->effects);
}

/* A part that cannot be read now might become readable later, when it is out of date. So the files
 * are given up. */
static void note_damage(struct disk *disk, const char *name, int fault, const char *outcome) {
    disk_complain(disk, name, fault, outcome);
    disk->holding.saved_at = (struct milestone){0};
    disk->holding.is_current = false;
    disk_drop_snapshot(disk);
}

static void add_chain(struct disk *disk, const Disk__Contents__Cache *listing) {
    struct loader *loader = &disk->loader;
    struct keyspace *keyspace = keyspace_by_id(disk->dataset, listing->id);
    if (!keyspace || strcmp(keyspace->definition->name, listing->name) != 0 ||
        mark_set_has(&loader->changed, mark_of_cache(listing->id))) {
        disk_mark(disk, mark_of_cache(listing->id));
        loader->outdated += listing->entries;
        return;
    }
    if (!listing->hottest_offset) return;
    keyspace_lead(keyspace, loader->memory_limit, false);
    uint64_t most_entries = loader->memory_limit / entry_cost_of(0, 0, EXPIRES_NEVER);
    effect_apply(&(struct effect){.kind = EFFECT_PRESIZE,
                                  .keyspace = listing->id,
                                  .expected_count = MIN(listing->entries, most_entries)},
                 disk->dataset);
    *(struct chain *)buffer_extend(&loader->chains, sizeof(struct chain)) =
        (struct chain){listing->id, listing->hottest_offset};
}

static void read_contents(struct disk *disk) {
    struct block_reader *snapshot = &disk->loader.snapshot;
    snapshot->offset = disk->loader.contents_offset;
    int fault = block_read(snapshot, &disk__contents__descriptor);
    if (fault) {
        note_damage(disk, SNAPSHOT_NAME, fault, NO_ENTRIES);
        return;
    }
    const Disk__Contents *contents = snapshot->message;
    for (size_t i = 0; i < contents->n_caches; i++) add_chain(disk, contents->caches[i]);
}

static void read_journal(struct disk *disk) {
    struct journal *journal = disk->paired;
    int fault = 0;
    for (size_t i = 0; i < JOURNAL_READS_PER_TURN && !fault; i++)
        fault = journal_read_more(journal, &disk->loader.changed);
    if (!fault && !journal_is_read(journal)) return;
    disk->loader.has_read_journal = true;
    if (fault) {
        note_damage(disk, journal->name, fault, "the saved entries are not loaded");
        return;
    }
    fault = journal_resume(journal);
    if (fault) {
        disk_complain(disk, journal->name, fault, "the saved entries can be loaded only this once");
        disk_drop_snapshot(disk);
    }
    read_contents(disk);
}

static bool fits(const struct disk *disk, const struct keyspace *keyspace,
                 const struct effect *load) {
    const struct cache_settings *settings = &keyspace->settings;
    uint64_t cost = entry_cost_of(load->key.text.length, load->value.length, load->expires_wall_ms);
    cost += indexes_estimate_bytes(keyspace->indexes, 1, cost);
    return load->standing.generation >= settings->save &&
           pool_used_bytes(disk->dataset->pool) + cost <= disk->loader.memory_limit &&
           (!settings->max_memory ||
            cache_used_bytes(keyspace->cache) + cost <= settings->max_memory) &&
           (!settings->max_entries || cache_count(keyspace->cache) < settings->max_entries);
}

/* Deleting an absent key leaves no mark, so a saved entry that stays absent needs one now. */
static void load_entry(struct disk *disk, const struct keyspace *keyspace,
                       const struct effect *load, uint64_t mark) {
    struct loader *loader = &disk->loader;
    if (mark_set_has(&loader->changed, mark)) {
        loader->outdated++;
    } else if (cache_find(keyspace->cache, load->key)) {
        return; /* the walk met it again, when it was hotter */
    } else if (load->expires_wall_ms <= disk->now.wall_ms) {
        disk_mark(disk, mark);
        loader->outdated++;
    } else if (!fits(disk, keyspace, load)) {
        disk_mark(disk, mark);
        loader->left_out++;
    } else {
        effect_apply(load, disk->dataset);
        loader->loaded++;
    }
}

static void load_window(struct disk *disk, const struct keyspace *keyspace, struct effect *loads,
                        size_t count) {
    struct cache_key keys[WINDOW] = {0};
    uint64_t marks[WINDOW];
    for (size_t i = 0; i < count; i++) {
        keys[i] = loads[i].key = cache_key(keyspace->cache, loads[i].key.text);
        marks[i] = mark_of_key(keyspace->id, keys[i].text);
        mark_set_prefetch(&disk->loader.changed, marks[i]);
    }
    cache_prefetch(keyspace->cache, keys, count);
    while (count-- > 0) load_entry(disk, keyspace, &loads[count], marks[count]);
}

static int read_slice(struct loader *loader, struct chain *chain) {
    loader->snapshot.offset = chain->offset;
    int fault = block_read(&loader->snapshot, &disk__slice__descriptor);
    if (fault) return fault;
    const Disk__Slice *slice = loader->snapshot.message;
    if (slice->colder_offset >= chain->offset) return FAULT_CORRUPT;
    chain->offset = slice->colder_offset;

    struct columns_reader effects = SHAPE_READER(slice, loader->snapshot.payload);
    for (loader->effects.length = 0; effects.number_count > 0;) {
        struct effect *load = buffer_extend(&loader->effects, sizeof *load);
        if (!effect_read(&effects, load) || load->kind != EFFECT_LOAD ||
            load->keyspace != chain->cache_id || !effect_is_sound(load))
            return FAULT_CORRUPT;
    }
    return 0;
}

static void load_slice(struct disk *disk, struct chain *chain) {
    struct loader *loader = &disk->loader;
    int fault = read_slice(loader, chain);
    if (fault) {
        note_damage(disk, SNAPSHOT_NAME, fault, "one cache loses the entries from there on");
        chain->offset = 0;
        return;
    }
    const struct keyspace *keyspace = keyspace_by_id(disk->dataset, chain->cache_id);
    struct effect *loads = (struct effect *)loader->effects.bytes;
    for (size_t left = loader->effects.length / sizeof *loads; left > 0;) {
        size_t count = MIN(left, WINDOW);
        left -= count;
        load_window(disk, keyspace, loads + left, count);
    }
    keyspace_note_size(disk->dataset, keyspace);
}

static void advance_chains(struct disk *disk) {
    struct loader *loader = &disk->loader;
    struct chain *chains = (struct chain *)loader->chains.bytes;
    size_t count = loader->chains.length / sizeof *chains;
    struct chain *chain = &chains[loader->next_chain++ % count];
    load_slice(disk, chain);
    if (chain->offset) return;
    *chain = chains[count - 1];
    loader->chains.length -= sizeof *chain;
}

static void finish(struct disk *disk) {
    struct loader *loader = &disk->loader;
    disk_log(disk, "loaded %" PRIu64 " entries from %s in %s; %" PRIu64 " had changed or expired",
             loader->loaded, disk->files->path,
             units_format_time((disk->now.boot_us - loader->begun_boot_us) / 1000).text,
             loader->outdated);
    if (loader->left_out)
        disk_log(disk, "the %" PRIu64 " coldest entries were left out, as the limits are now lower",
                 loader->left_out);
    loader_free(loader);
    disk->stage = STAGE_LOADED;
}

void loader_turn(struct disk *disk) {
    struct loader *loader = &disk->loader;
    if (!loader->begun_boot_us) loader->begun_boot_us = disk->now.boot_us;
    if (!loader->has_read_journal)
        read_journal(disk);
    else if (loader->chains.length)
        advance_chains(disk);
    else
        finish(disk);
    disk_flush_marks(disk);
}
