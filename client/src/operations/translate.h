/* Between the library's operations and results, and the words and columns on the wire. */
#pragma once

#include "client/include/zcache.h"
#include "proto/base/columns.h"

/* Returns what is wrong with the operation, or NULL. */
const char *translate_check(const zc_op *op);

/* True if it can change the data, as far as the library knows. */
bool translate_writes(const zc_op *op);

/* True if the operation is known to touch that one key and no other. */
bool translate_sole_key(const zc_op *op, struct slice *key);

/* Copies operations, and the bytes that they use, into one aligned block of that size. */
size_t translate_copy_size(const zc_op *ops, size_t count);
const zc_op *translate_copy(const zc_op *ops, size_t count, void *block);

/* Appends the command, unless that needs more than `room` bytes or more memory than there is. */
bool translate_command(const zc_op *op, struct columns *commands, size_t room);

/* Both take one result from `reader`, and return false if it is broken. */
bool translate_result(const zc_op *op, struct columns_reader *reader, zc_result *result);
bool translate_skip_result(struct columns_reader *reader);

/* The result keeps its own copy of `reason`. */
zc_result translate_failure(zc_status status, const char *reason);
