/* A hash's field has no type, so a test may take it as a number or as the text that is stored.
 *
 * Rows and indexes hold one reading of it. Only where a test meets a number with a text does it
 * ask the entry whether it is a hash, and how the field is spelled. */
#pragma once

#include "server/query/progress.h"
#include "server/query/sql/statement.h"
#include "server/store/entry.h"

/* A constant's other reading, or null: the number that '90210' spells, or the text that a field
 * spelled like the number 02134 is. */
struct value untyped_twin(const struct value *constant, struct slice spelling);

/* False unless the entry is a hash and the operand is one of its fields. */
bool untyped_spelling(const struct operand *operand, const struct entry *entry,
                      struct value *spelling, struct progress *progress);

/* As value_compare, for the sides of a comparison of which one is a number and one a text. */
int untyped_compare(const struct condition *test, const struct value *left,
                    const struct value *right, const struct entry *entry,
                    struct progress *progress);
