/* Showing the members of the JSON that a node reports. What is missing or null shows as a dash. */
#pragma once

#include "client/cli/print/table.h"
#include "proto/json/json.h"

/* NULL unless the member is text. */
const char *text_in(const struct json_value *object, const char *key);
const char *text_or_dash(const struct json_value *object, const char *key);
bool number_in(const struct json_value *object, const char *key, uint64_t *number);

/* The value as JSON, with a NUL after it. The caller frees it. */
struct buffer written_form(const struct json_value *value);

void add_count(struct text_table *table, const struct json_value *object, const char *key);
void add_hit_ratio(struct text_table *table, const struct json_value *object);
void add_memory(struct text_table *table, const struct json_value *node);

/* Appends "label: text", escaped. */
void print_line(struct buffer *out, const char *label, const char *text);
