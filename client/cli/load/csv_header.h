/* Finding a CSV file's header and delimiter. The header is the first row that names the key field,
 * so titles and notes above it are passed over. */
#pragma once

#include "client/cli/load/csv_rows.h"
#include "client/cli/load/load.h"

/* Reads on from `piece`. On success `rows` is open, and its cells are the header. */
bool csv_find_header(struct load *load, struct slice piece, struct csv_rows *rows);
