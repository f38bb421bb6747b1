#include "tests/sim/node/memory_folder.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>

#define EACH_INODE(inode, folder) \
    for (struct inode *inode = (folder)->inodes; inode < (folder)->inodes + MOST_INODES; inode++)

static struct memory_folder *folder_of(struct files *files) {
    return CONTAINER_OF(files, struct memory_folder, files);
}

static struct memory_folder *folder_to_change(struct files *files) {
    struct memory_folder *folder = folder_of(files);
    if (folder->on_change) folder->on_change(folder);
    return folder;
}

static struct inode *find(struct memory_folder *folder, const char *name) {
    EACH_INODE(inode, folder)
    if (inode->name && strcmp(inode->name, name) == 0) return inode;
    return NULL;
}

struct buffer *memory_folder_file(struct memory_folder *folder, const char *name) {
    struct inode *inode = find(folder, name);
    return inode ? &inode->bytes : NULL;
}

static void assign(struct buffer *buffer, const struct buffer *source) {
    buffer->length = 0;
    buffer_append(buffer, buffer_slice(source));
}

static struct inode *create(struct memory_folder *folder, const char *name) {
    struct inode *inode = folder->inodes;
    while (inode->name || inode->synced_name || inode->openings) inode++;
    assert(inode < folder->inodes + MOST_INODES);
    inode->name = name;
    inode->bytes.length = inode->synced_bytes.length = 0;
    return inode;
}

static int open_file(struct files *files, const char *name, enum opening opening, int *file) {
    struct memory_folder *folder =
        opening == OPEN_EXISTING ? folder_of(files) : folder_to_change(files);
    struct inode *inode = find(folder, name);
    if (!inode && opening == OPEN_EXISTING) return ENOENT;
    if (!inode) inode = create(folder, name);
    if (opening == OPEN_EMPTY) inode->bytes.length = 0;
    inode->openings++;
    *file = (int)(inode - folder->inodes);
    return 0;
}

static void close_file(struct files *files, int file) {
    assert(folder_of(files)->inodes[file].openings > 0);
    folder_of(files)->inodes[file].openings--;
}

static int read_file(struct files *files, int file, uint64_t offset, void *bytes, size_t *length) {
    const struct buffer *held = &folder_of(files)->inodes[file].bytes;
    *length = offset < held->length ? MIN(*length, held->length - offset) : 0;
    if (*length) memcpy(bytes, held->bytes + offset, *length);
    return 0;
}

static int reserve(struct files *files, int file, uint64_t offset, size_t length) {
    struct memory_folder *folder = folder_to_change(files);
    struct buffer *held = &folder->inodes[file].bytes;
    if (offset + length <= held->length) return 0;
    if (folder->is_full) return ENOSPC;
    size_t added = offset + length - held->length;
    memset(buffer_extend(held, added), 0, added);
    return 0;
}

static int write_file(struct files *files, int file, uint64_t offset, struct slice bytes) {
    int fault = reserve(files, file, offset, bytes.length);
    if (!fault && bytes.length)
        memcpy(folder_of(files)->inodes[file].bytes.bytes + offset, bytes.bytes, bytes.length);
    return fault;
}

static int sync_file(struct files *files, int file) {
    struct memory_folder *folder = folder_to_change(files);
    if (file == WHOLE_FOLDER) {
        EACH_INODE(inode, folder) inode->synced_name = inode->name;
    } else {
        assign(&folder->inodes[file].synced_bytes, &folder->inodes[file].bytes);
    }
    return 0;
}

static int map(struct files *files, int file, uint64_t offset, size_t length, void **mapping) {
    const struct buffer *held = &folder_of(files)->inodes[file].bytes;
    assert(offset + length <= held->length);
    *mapping = held->bytes + offset;
    return 0;
}

static void unmap(struct files *files, void *mapping, size_t length) {
    (void)files, (void)mapping, (void)length;
}

static int remove_file(struct files *files, const char *name) {
    struct inode *inode = find(folder_to_change(files), name);
    if (inode) inode->name = NULL;
    return 0;
}

static int rename_file(struct files *files, const char *from, const char *to) {
    struct inode *inode = find(folder_of(files), from);
    if (!inode) return ENOENT;
    remove_file(files, to);
    inode->name = to;
    return 0;
}

static void delegate(struct files *files, struct chore *chore) {
    struct memory_folder *folder = folder_of(files);
    assert(folder->chore_count < MOST_CHORES);
    folder->chores[folder->chore_count++] = chore;
}

void memory_folder_run_chores(struct memory_folder *folder) {
    while (folder->chore_count > 0) {
        struct chore *chore = folder->chores[--folder->chore_count];
        chore->run(chore);
        chore->running = false;
    }
}

static void boot(struct memory_folder *folder, unsigned boot_count) {
    folder->boot_count = boot_count;
    snprintf(folder->boot_id, sizeof folder->boot_id, "boot %u", boot_count);
}

void memory_folder_init(struct memory_folder *folder) {
    *folder = (struct memory_folder){.files = {"memory", folder->boot_id, open_file, close_file,
                                               read_file, write_file, sync_file, reserve, map,
                                               unmap, rename_file, remove_file, delegate}};
    boot(folder, 0);
}

void memory_folder_free(struct memory_folder *folder) {
    EACH_INODE(inode, folder) {
        buffer_free(&inode->bytes);
        buffer_free(&inode->synced_bytes);
    }
}

void memory_folder_copy(struct memory_folder *copy, const struct memory_folder *folder) {
    memory_folder_init(copy);
    boot(copy, folder->boot_count);
    EACH_INODE(inode, copy) {
        const struct inode *source = &folder->inodes[inode - copy->inodes];
        if (!source->name && !source->synced_name) continue;
        *inode = (struct inode){.name = source->name, .synced_name = source->synced_name};
        assign(&inode->bytes, &source->bytes);
        assign(&inode->synced_bytes, &source->synced_bytes);
    }
}

void memory_folder_write_back(struct memory_folder *folder) {
    EACH_INODE(inode, folder) {
        inode->synced_name = inode->name;
        if (inode->name) assign(&inode->synced_bytes, &inode->bytes);
    }
}

void memory_folder_reboot(struct memory_folder *folder, uint64_t random_bits) {
    EACH_INODE(inode, folder) {
        if (random_bits >> MOST_INODES & 1) inode->name = inode->synced_name;
        if (random_bits >> (inode - folder->inodes) & 1)
            assign(&inode->bytes, &inode->synced_bytes);
    }
    memory_folder_write_back(folder);
    boot(folder, folder->boot_count + 1);
}
