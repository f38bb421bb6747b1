/* Reading what the user supplies in a file, on standard input or as arguments. */
#pragma once

#include "client/cli/cli.h"

/* Appends all that `descriptor` gives. Returns 0, EFBIG if that is more than `limit` bytes, or the
 * errno of the failed read. */
int input_read_all(int descriptor, size_t limit, struct buffer *out);

/* Appends a text file as UTF-8, without a byte-order mark. The path "-" is standard input. Returns
 * false once it has said why not. */
bool input_read_text(struct cli *cli, const char *path, struct buffer *out);

/* Adds the command line's words from `first` on to `words`, a list of zc_bytes, and makes that
 * whole list the operation's. */
void input_add_arguments(const struct cli *cli, size_t first, struct buffer *words, zc_op *op);
