/* A hash as a flat document. Its fields are texts, but those that spell a number are numbers. */
#pragma once

#include "server/query/value.h"
#include "server/store/pairs.h"

/* A number if the text is one as programs print them, and else the text itself. */
struct value field_value(struct slice text);

/* Writes one member of an object. A number keeps its spelling. */
void field_write_json(struct pair field, struct json_writer *json);

/* The same for a whole hash, which loses no byte: see proto/json/binary.h for the forms. */
void hash_write_json(struct slice hash, struct json_writer *json);
