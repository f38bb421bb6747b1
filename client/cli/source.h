/* A user's file as lines of UTF-8, in bounded memory. A byte-order mark settles the encoding. */
#pragma once

#include <iconv.h>
#include <stdint.h>

#include "proto/base/buffer.h"

struct source {
    uint64_t line;       /* of the latest piece, from 1 */
    uint64_t bytes_read; /* of `size`, which is 0 unless it is known */
    uint64_t size;
    char complaint[256]; /* empty unless the pieces ended for a fault on `line` */

    int descriptor;
    const char *encoding;
    iconv_t decoder;
    struct buffer raw, text;
    size_t taken; /* of `text` */
    bool ended, at_line_start;
    enum {
        SOURCE_SOUND,
        SOURCE_UNREADABLE,
        SOURCE_UNDECODABLE,
        SOURCE_NUL
    } fault; /* just after `text` */
    int read_errno;
};

/* A NULL path is standard input. Returns false with a complaint. Close it either way. */
bool source_open(struct source *source, const char *path, const char *encoding);
void source_close(struct source *source);

/* Gives the next line with its LF, CRLF or CR, or a part of a very long one. It is valid until the
 * next call. Returns false at the end, or at a fault. */
bool source_next(struct source *source, struct slice *piece);
