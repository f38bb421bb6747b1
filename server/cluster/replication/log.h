/* The recent records, each kept as the frame that carries it. Indexes count up with no gaps, and
 * two logs of one cluster that agree on a record's epoch agree on everything up to it (E5). */
#pragma once

#include <stdint.h>

#include "proto/frame.h"

struct record {
    uint64_t epoch;
    uint64_t end_offset; /* the size of all records up to here, trimmed ones too */
    uint64_t added_boot_us;
    struct buffer frame;
    struct buffer payload; /* a large one is kept apart, and `frame` then ends before it */
};

struct frame record_frame(const struct record *record);

/* A zeroed log is empty, at index 0. */
struct log {
    uint64_t base_index; /* the last one trimmed */
    uint64_t last_index;
    struct buffer records; /* struct record */
    size_t trimmed_count;  /* slots at the front that are no longer in use */
    struct record base;    /* without its frame */
};

/* Frees all records, and goes on after this one. */
void log_restart(struct log *log, uint64_t epoch, uint64_t index);

/* Takes the buffers. */
void log_append(struct log *log, uint64_t epoch, struct buffer frame, struct buffer payload,
                uint64_t now_boot_us);

/* From base_index to last_index. */
const struct record *log_record(const struct log *log, uint64_t index);
uint64_t log_bytes_after(const struct log *log, uint64_t index);

void log_cut_after(struct log *log, uint64_t index);

/* Frees the oldest records, none after `through_index`, until `kept_bytes` are left. */
void log_trim(struct log *log, uint64_t through_index, size_t kept_bytes);
