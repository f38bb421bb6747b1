/* One run of the command load, as the reader of each format sees it. A reader stores record after
 * record. Each function that returns false means "stop": the cause is noted already. */
#pragma once

#include "client/cli/cli.h"
#include "client/cli/load/repeats.h"
#include "client/cli/load/upload.h"
#include "client/cli/source.h"
#include "proto/json/records.h"

#define CLEAR_LINE "\r\033[K" /* of progress, on a terminal */

struct load {
    const struct option_value *options;
    const char *key_field; /* NULL for a dump */
    struct source source;

    struct upload upload;
    struct repeats repeats;
    uint64_t records;
    uint64_t next_progress_ns; /* UINT64_MAX unless a terminal shows it */
    uint64_t bad_line;
    char complaint[KIB];
};

/* Each reads the rest of the source, from a piece that was taken from it already. */
void load_json(struct load *load, struct slice piece);
void load_csv(struct load *load, struct slice piece);

bool load_store(struct load *load, uint64_t line, const zc_op *op);
bool load_store_document(struct load *load, uint64_t line, struct slice key, struct slice document);

/* Always returns false. Pass users' text through text_excerpt. */
bool load_reject(struct load *load, uint64_t line, const char *format, ...) PRINTF_LIKE(3, 4);
bool load_reject_size(struct load *load, uint64_t line);

/* Ignores letter case and the spaces around either. */
bool names_field(struct slice name, const char *field);

/* Adds to a list of names for a message. Ends it with a NUL, and keeps it short. */
void list_field(struct buffer *list, struct slice name);
