/* What all of a cache's columns share: a row for each entry, with its expiry time and whether it is
 * JSON. So a scan need not look at an entry to leave it out. */
#pragma once

#include "server/query/index/index.h"

enum { ROW_BYTES = ROSTER_BYTES_EACH + sizeof(uint64_t) };

struct rows {
    struct roster *roster;
    /* By chunk, where they are needed. */
    struct shelf expiries, not_json;
};

struct rows rows_open(struct cache *cache);
/* Takes constant time. pool_tidy frees the chunks. */
void rows_close(struct rows *rows, struct pool *pool);

void rows_set_expiry(struct rows *rows, uint32_t row, uint64_t expires_wall_ms);
void rows_set_json(struct rows *rows, uint32_t row, bool is_json);

/* True if it was the last of its chunk. */
bool rows_remove(struct rows *rows, uint32_t row);

/* As indexes_read_rows. */
bool rows_read(const struct rows *rows, size_t chunk, uint64_t now_wall_ms,
               struct chunk_rows *read);
