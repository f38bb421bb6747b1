/* JSON objects from text that arrives in pieces: one after another, as in JSON Lines, or as the
 * items of an array. It holds one record at a time, so the text may have any size. */
#pragma once

#include <stdint.h>

#include "proto/base/buffer.h"

enum json_record_field_kind {
    JSON_FIELD_STRING,
    JSON_FIELD_NUMBER,
    JSON_FIELD_NULL,
    JSON_FIELD_OTHER
};

struct json_record_field {
    enum json_record_field_kind kind;
    struct slice name;
    struct slice text; /* a string decoded; anything else as it was written */
};

struct json_record {
    uint64_t line;     /* where it starts */
    struct slice text; /* as it was written; but without white space, if it had several lines */
    const struct json_record_field *fields;
    size_t field_count;
};

/* Borrows the record. Returns false to stop. */
typedef bool json_record_function(void *context, const struct json_record *record);

enum json_records_status {
    JSON_RECORDS_OK,
    JSON_RECORDS_STOPPED,
    JSON_RECORDS_MALFORMED,
    JSON_RECORDS_NOT_OBJECT,
    JSON_RECORDS_TOO_LARGE,
};

struct json_records;

struct json_records *json_records_new(size_t max_record_bytes, json_record_function *take,
                                      void *context);
void json_records_free(struct json_records *records);

/* A piece is UTF-8, and lies on one line. Feed no more after any status but JSON_RECORDS_OK. */
enum json_records_status json_records_feed(struct json_records *records, struct slice piece,
                                           uint64_t line);
enum json_records_status json_records_finish(struct json_records *records);

/* Where the unfinished record starts; between records, the latest line. */
uint64_t json_records_line(const struct json_records *records);

/* What was wrong, after JSON_RECORDS_MALFORMED. */
const char *json_records_complaint(const struct json_records *records);
