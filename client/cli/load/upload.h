/* Entries on their way into the cache: one batch travels while the next is filled. It counts what
 * was stored, and keeps the earliest failure with its line. */
#pragma once

#include <stdbool.h>
#include <zcache.h>

#include "proto/base/buffer.h"

enum { UPLOAD_BATCH = 2048 };

/* Set `client`, and zero the rest. Read the figures after upload_finish. */
struct upload {
    zc_client *client;
    uint64_t stored, expired, in_doubt;
    uint64_t failed_line; /* 0 unless the cluster failed or refused */
    char cause[512];

    zc_op ops[UPLOAD_BATCH];
    uint64_t lines[UPLOAD_BATCH], sent_lines[UPLOAD_BATCH];
    size_t count;
    struct buffer bytes; /* the keys, values and words of `ops`, in turn */
    struct buffer words; /* of zc_bytes */
};

/* Copies a set or a restore. Returns false once an earlier one is known to have failed. */
bool upload_add(struct upload *upload, const zc_op *op, uint64_t line);

/* Sends the rest, waits for every answer, and frees the memory. */
void upload_finish(struct upload *upload);
