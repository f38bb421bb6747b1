#include "server/disk/journal.h"

#include <errno.h>
#include <stdatomic.h>

#define HEAD_BYTES (4 * KIB)
#define SEAL_OFFSET (HEAD_BYTES - sizeof(uint64_t))
#define WINDOW_BYTES (128 * KIB) /* the file grows by this much at a time */
#define BROKEN_SEAL 0

enum { READ_MARKS = 4096 };

void journal_init(struct journal *journal, struct files *files, const char *name) {
    *journal = (struct journal){.files = files, .name = name, .file = NO_FILE};
}

static void unmap(struct journal *journal, uint64_t **mapping, size_t length) {
    if (*mapping) journal->files->unmap(journal->files, *mapping, length);
    *mapping = NULL;
}

void journal_release(struct journal *journal) {
    unmap(journal, &journal->head, HEAD_BYTES);
    unmap(journal, &journal->window, WINDOW_BYTES);
    files_close(journal->files, &journal->file);
    journal_init(journal, journal->files, journal->name);
}

/* Odd, so that no seal reads as broken. */
static uint32_t first_checksum(const struct journal_label *label) {
    return (uint32_t)label->save_id | 1;
}

/* For either argument it is one to one, or nearly, so a change of one mark lasts to the end. */
static uint32_t fold(uint32_t checksum, uint64_t mark) {
    return (uint32_t)((mark * 0x9E3779B97F4A7C15) >> 32) + checksum * 0x85EBCA6B;
}

static void store_seal(struct journal *journal, uint64_t seal) {
    _Atomic uint64_t *place = (_Atomic uint64_t *)journal->head + SEAL_OFFSET / sizeof seal;
    atomic_store_explicit(place, seal, memory_order_release);
}

static void seal(struct journal *journal) {
    store_seal(journal, (uint64_t)journal->checksum << 32 | journal->count);
}

static uint64_t end_offset(const struct journal *journal) {
    return HEAD_BYTES + (uint64_t)journal->count * sizeof(uint64_t);
}

static int remap(struct journal *journal, uint64_t **mapping, uint64_t offset, size_t length) {
    void *fresh;
    int fault = journal->files->map(journal->files, journal->file, offset, length, &fresh);
    if (fault) return fault;
    unmap(journal, mapping, length);
    *mapping = fresh;
    return 0;
}

/* Whatever fails, a head that was mapped stays so, and the seal can be broken. */
static int map_end(struct journal *journal) {
    uint64_t offset = end_offset(journal) / WINDOW_BYTES * WINDOW_BYTES;
    journal->window_offset = offset;
    int fault = journal->files->reserve(journal->files, journal->file, offset, WINDOW_BYTES);
    if (!fault) fault = remap(journal, &journal->head, 0, HEAD_BYTES);
    return fault ? fault : remap(journal, &journal->window, offset, WINDOW_BYTES);
}

static Disk__Claim claim_message(struct claim claim) {
    Disk__Claim message = DISK__CLAIM__INIT;
    message.cluster_id = claim.cluster_id;
    message.incarnation = claim.incarnation;
    return message;
}

static struct claim claim_of(const Disk__Claim *message) {
    return message ? (struct claim){message->cluster_id, message->incarnation} : (struct claim){0};
}

/* One write within one page, which no signal splits. */
static int write_label(struct journal *journal) {
    Disk__Claim claim = claim_message(journal->label.claim);
    Disk__Claim earlier_claim = claim_message(journal->label.earlier_claim);
    Disk__Label message = DISK__LABEL__INIT;
    message.save_id = journal->label.save_id;
    message.cluster = journal->label.cluster;
    message.boot_id = (char *)journal->files->boot_id;
    message.closed = journal->label.closed;
    message.claim = &claim;
    message.earlier_claim = &earlier_claim;

    struct block_writer writer = {0};
    block_append(&writer, &message.base, SLICE(""));
    int fault =
        journal->files->write(journal->files, journal->file, 0, buffer_slice(&writer.bytes));
    buffer_free(&writer.bytes);
    return fault;
}

int journal_create(struct journal *journal, const struct journal_label *label) {
    journal->label = *label;
    journal->checksum = first_checksum(label);
    int fault = journal->files->open(journal->files, journal->name, OPEN_EMPTY, &journal->file);
    if (!fault) fault = map_end(journal);
    if (!fault) fault = write_label(journal);
    if (!fault) seal(journal);
    return fault;
}

static int read_label(struct journal *journal, const Disk__Label *message) {
    struct journal_label *label = &journal->label;
    *label = (struct journal_label){.save_id = message->save_id,
                                    .closed = message->closed,
                                    .claim = claim_of(message->claim),
                                    .earlier_claim = claim_of(message->earlier_claim)};
    journal->is_of_this_boot =
        message->boot_id[0] && strcmp(message->boot_id, journal->files->boot_id) == 0;
    journal->checksum = first_checksum(label);
    return memccpy(label->cluster, message->cluster, 0, sizeof label->cluster) ? 0 : FAULT_CORRUPT;
}

static int read_seal(struct journal *journal) {
    uint64_t found, last_mark;
    int fault = read_exactly(journal->files, journal->file, SEAL_OFFSET, &found, sizeof found);
    if (fault) return fault;
    if (found == BROKEN_SEAL) return FAULT_GIVEN_UP;
    journal->found_count = (uint32_t)found;
    journal->found_checksum = (uint32_t)(found >> 32);
    uint64_t last_offset = SEAL_OFFSET + journal->found_count * sizeof last_mark;
    return read_exactly(journal->files, journal->file, last_offset, &last_mark, sizeof last_mark);
}

int journal_open(struct journal *journal) {
    struct block_reader reader;
    int fault = block_reader_open(&reader, journal->files, journal->name, &disk__label__descriptor);
    if (!fault) fault = read_label(journal, reader.message);
    journal->file = reader.file;
    reader.file = NO_FILE;
    block_reader_close(&reader);
    return fault ? fault : read_seal(journal);
}

int journal_read_more(struct journal *journal, struct mark_set *marks) {
    uint64_t found[READ_MARKS];
    uint32_t count = MIN(journal->found_count - journal->count, READ_MARKS);
    int fault = read_exactly(journal->files, journal->file, end_offset(journal), found,
                             count * sizeof *found);
    if (fault) return fault;
    for (size_t i = 0; i < count; i++) journal->checksum = fold(journal->checksum, found[i]);
    mark_set_add(marks, found, count);
    journal->count += count;
    bool is_wrong = journal_is_read(journal) && journal->checksum != journal->found_checksum;
    return is_wrong ? FAULT_CORRUPT : 0;
}

int journal_resume(struct journal *journal) {
    bool was_closed = journal->label.closed;
    journal->label.closed = false;
    int fault = write_label(journal);
    if (!fault && was_closed) fault = journal->files->sync(journal->files, journal->file);
    if (fault) return fault;
    fault = remap(journal, &journal->head, 0, HEAD_BYTES);
    return fault ? fault : map_end(journal);
}

void journal_give_up(struct journal *journal, int fault) {
    store_seal(journal, BROKEN_SEAL);
    if (!journal->fault) journal->fault = fault;
}

void journal_add(struct journal *journal, const uint64_t *marks, size_t count) {
    if (journal->fault || count == 0) return;
    int fault = count > UINT32_MAX - journal->count ? EFBIG : 0;
    for (size_t i = 0; i < count && !fault; i++) {
        if (UNLIKELY(end_offset(journal) == journal->window_offset + WINDOW_BYTES)) {
            fault = map_end(journal);
            if (fault) break;
        }
        journal->window[(end_offset(journal) - journal->window_offset) / sizeof *marks] = marks[i];
        journal->checksum = fold(journal->checksum, marks[i]);
        journal->count++;
    }
    if (fault)
        journal_give_up(journal, fault);
    else
        seal(journal);
}

void journal_relabel(struct journal *journal) {
    int fault = write_label(journal);
    if (fault) journal_give_up(journal, fault);
}

int journal_close(struct journal *journal) {
    struct files *files = journal->files;
    int fault = files->sync(files, journal->file);
    if (!fault) fault = files->sync(files, WHOLE_FOLDER);
    journal->label.closed = true;
    if (!fault) fault = write_label(journal);
    return fault ? fault : files->sync(files, journal->file);
}
