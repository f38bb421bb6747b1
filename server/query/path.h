/* Paths to the fields of JSON documents, and reading the values at them.
 *
 * A path is written `a.b[0]`. A name that is not letters, digits and underscores, or that starts
 * with a digit, goes in double quotes, and a quote inside is doubled: `"first name".initial`. */
#pragma once

#include "proto/json/fields.h"
#include "server/query/value.h"

enum { PATH_MAX_STEPS = 16, PATH_MAX_BYTES = 255, PATH_MAX_ITEM = INT32_MAX };

struct path {
    struct json_path json;
    char text[PATH_MAX_BYTES + 1]; /* with quotes only where needed, so equal paths have one text */
    struct json_step steps[PATH_MAX_STEPS];
    char names[PATH_MAX_BYTES];
};

/* Both copy what they are given, and return NULL unless it is a path of at least one step, within
 * the limits, with no NUL byte. Free the result with free(), and do not copy it. */
struct path *path_parse(struct slice text);
struct path *path_of_steps(const struct json_step *steps, size_t count);

struct path_reader;
struct path_reader *path_reader_new(void);
void path_reader_free(struct path_reader *reader);

/* Sets a value for each of up to JSON_MAX_PATHS paths, in one pass. A missing field is null, and a
 * path with no steps gives the whole document. Texts last until the reader's next call. False, with
 * all values null, if the document is not JSON or is nested deeper than JSON_MAX_DEPTH. */
bool path_read(struct path_reader *reader, struct slice document, const struct json_path *paths,
               size_t count, struct value *values);

/* The same for a hash, as hash_fields.h sees it. It reads only the fields that the paths name. */
void path_read_hash(struct path_reader *reader, struct slice hash, const struct json_path *paths,
                    size_t count, struct value *values);

/* Either of those, by the entry's type. JSON is checked whole only once: after that, until the
 * value changes, reading stops at the last of the fields. */
struct entry;
bool path_read_entry(struct path_reader *reader, const struct entry *entry,
                     const struct json_path *paths, size_t count, struct value *values);
