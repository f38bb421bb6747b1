/* What every file is made of: a preamble with the format's version, then checksummed blocks.
 *
 *   preamble   "zcache\r\n" | version (4) | its complement (4)
 *   block      checksum (8) | message length (4) | payload length (4) | protobuf message | payload
 *
 * Numbers are little-endian. A checksum is XXH3-64 of the rest of the block, seeded with the
 * block's offset, so a block is good only in its own place. */
#pragma once

#include "proto/disk.pb-c.h"
#include "proto/frame.h"
#include "server/disk/files.h"

enum { FORMAT_VERSION = 1 };

/* The faults of a file's contents. They go wherever an errno does. */
enum { FAULT_CUT_SHORT = -1, FAULT_CORRUPT = -2, FAULT_NEWER_FORMAT = -3, FAULT_GIVEN_UP = -4 };

const char *fault_text(int fault);

/* Bytes on their way to a file. Zeroed, it stands at the file's start. */
struct block_writer {
    struct buffer bytes;
    uint64_t offset; /* of the first of them */
};

/* A file's first block gets the preamble. */
void block_append(struct block_writer *writer, const ProtobufCMessage *message,
                  struct slice payload);

struct block_reader {
    struct files *files;
    int file;
    uint64_t offset;
    struct buffer bytes;
    struct decoder decoder;

    /* The last block that was read. */
    const void *message;
    struct slice payload;
};

/* Opens a file and reads its first block. Close the reader even if that fails. */
int block_reader_open(struct block_reader *reader, struct files *files, const char *name,
                      const ProtobufCMessageDescriptor *type);
int block_read(struct block_reader *reader, const ProtobufCMessageDescriptor *type);
void block_reader_close(struct block_reader *reader);

/* All of `length`, or FAULT_CUT_SHORT. */
int read_exactly(struct files *files, int file, uint64_t offset, void *bytes, size_t length);
