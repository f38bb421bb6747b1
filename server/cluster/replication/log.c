#include "server/cluster/replication/log.h"

#include <assert.h>

struct frame record_frame(const struct record *record) {
    struct slice bytes = buffer_slice(&record->frame);
    struct frame frame;
    if (frame_parse(bytes, MAX_FRAME_BYTES, &frame) == FRAME_WHOLE) return frame;
    return frame_join(bytes, buffer_slice(&record->payload));
}

static void free_record(struct record *record) {
    buffer_free(&record->frame);
    buffer_free(&record->payload);
}

static struct record *held_record(const struct log *log, uint64_t index) {
    assert(index > log->base_index && index <= log->last_index);
    return (struct record *)log->records.bytes + log->trimmed_count + (index - log->base_index - 1);
}

const struct record *log_record(const struct log *log, uint64_t index) {
    return index == log->base_index ? &log->base : held_record(log, index);
}

uint64_t log_bytes_after(const struct log *log, uint64_t index) {
    return log_record(log, log->last_index)->end_offset - log_record(log, index)->end_offset;
}

void log_append(struct log *log, uint64_t epoch, struct buffer frame, struct buffer payload,
                uint64_t now_boot_us) {
    uint64_t end_offset = log_record(log, log->last_index)->end_offset + frame.capacity +
                          payload.capacity + sizeof(struct record);
    struct record *record = buffer_extend(&log->records, sizeof *record);
    *record = (struct record){epoch, end_offset, now_boot_us, frame, payload};
    log->last_index++;
}

void log_cut_after(struct log *log, uint64_t index) {
    for (; log->last_index > index; log->last_index--) {
        free_record(held_record(log, log->last_index));
        log->records.length -= sizeof(struct record);
    }
}

void log_restart(struct log *log, uint64_t epoch, uint64_t index) {
    log_cut_after(log, log->base_index);
    buffer_free(&log->records);
    *log = (struct log){.base_index = index, .last_index = index, .base.epoch = epoch};
}

void log_trim(struct log *log, uint64_t through_index, size_t kept_bytes) {
    while (log->base_index < through_index && log_bytes_after(log, log->base_index) > kept_bytes) {
        log->base = *held_record(log, log->base_index + 1);
        free_record(&log->base);
        log->base_index++;
        log->trimmed_count++;
    }
    if (log->trimmed_count > log->last_index - log->base_index) {
        buffer_consume(&log->records, log->trimmed_count * sizeof(struct record));
        log->trimmed_count = 0;
    }
}
