/* Between numbers and texts, as SQLite converts them. */
#pragma once

#include "server/query/value.h"

/* An integer if all of the text is one that fits. Otherwise the real that it starts with, or 0. */
struct value number_of_text(struct slice text);

enum { NUMBER_TEXT_BYTES = 32 };

/* A text stays as it is, and a number is written in `room`. The value is not null. */
struct slice text_of_value(const struct value *value, char room[NUMBER_TEXT_BYTES]);
