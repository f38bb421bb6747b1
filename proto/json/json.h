/* Writing and reading JSON. No other file knows the library behind it.
 *
 *     struct json_writer *json = json_writer_new(&out);
 *     json_begin_object(json);
 *     json_unsigned(json_key(json, "epoch"), epoch);
 *     json_end_object(json);
 *     json_writer_free(json);
 *
 * Any input gives valid JSON that is safe to show on a terminal. Calls in a wrong order are our own
 * bug, and assert. */
#pragma once

#include <stdint.h>

#include "proto/base/buffer.h"

struct json_writer;

/* Appends one value to `out`, with no white space, as the calls come. Between calls the caller
 * may empty `out`. */
struct json_writer *json_writer_new(struct buffer *out);
void json_writer_free(struct json_writer *json);

void json_begin_object(struct json_writer *json);
void json_end_object(struct json_writer *json);
void json_begin_array(struct json_writer *json);
void json_end_array(struct json_writer *json);

/* Returns `json`, so that a member takes one line. */
struct json_writer *json_key(struct json_writer *json, const char *key);

/* A byte that is not UTF-8 becomes U+FFFD. */
void json_string(struct json_writer *json, struct slice text);

/* The same for a C string. NULL gives null. */
void json_text(struct json_writer *json, const char *text);

/* The same for a text that is one JSON value already, with no white space. */
void json_verbatim(struct json_writer *json, struct slice text);

void json_integer(struct json_writer *json, int64_t number);
void json_unsigned(struct json_writer *json, uint64_t number);

/* Reads back exactly. Infinities and NaN give null. */
void json_double(struct json_writer *json, double number);

void json_bool(struct json_writer *json, bool truth);
void json_null(struct json_writer *json);

/* A parsed document or a part of one. The readers accept NULL and values of a wrong type, so a
 * path needs one check, at its end. */
struct json_value;

/* Returns NULL unless `text` is one JSON value, nested no deeper than JSON_MAX_DEPTH. */
enum { JSON_MAX_DEPTH = 64 };
struct json_value *json_parse(struct slice text);
void json_free(struct json_value *document);

/* NULL if there is no such member or item. */
const struct json_value *json_member(const struct json_value *object, const char *key);
const struct json_value *json_item(const struct json_value *array, size_t index);

/* NULL unless it is a string. Ends at the first \u0000. */
const char *json_as_text(const struct json_value *value);

/* False unless it is a whole number from 0 to INT64_MAX. */
bool json_as_unsigned(const struct json_value *value, uint64_t *number);

bool json_is_true(const struct json_value *value);

/* Writes a parsed value again. NULL gives null. */
void json_copy(struct json_writer *json, const struct json_value *value);
