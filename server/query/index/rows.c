#include "server/query/index/rows.h"

#include "proto/base/common.h"

struct expiries {
    uint64_t earliest_wall_ms; /* no row expires before this */
    uint64_t wall_ms[CHUNK_ROWS];
};

struct rows rows_open(struct cache *cache) {
    return (struct rows){.roster = roster_open(cache)};
}

void rows_close(struct rows *rows, struct pool *pool) {
    roster_close(rows->roster);
    shelf_discard(&rows->expiries, pool);
    shelf_discard(&rows->not_json, pool);
}

void rows_set_expiry(struct rows *rows, uint32_t row, uint64_t expires_wall_ms) {
    struct expiries *expiries = shelf_get(&rows->expiries, row / CHUNK_ROWS);
    if (!expiries) {
        if (expires_wall_ms == EXPIRES_NEVER) return;
        expiries = shelf_add(&rows->expiries, row / CHUNK_ROWS, sizeof *expiries);
        expiries->earliest_wall_ms = EXPIRES_NEVER;
        for (size_t i = 0; i < CHUNK_ROWS; i++) expiries->wall_ms[i] = EXPIRES_NEVER;
    }
    expiries->wall_ms[row % CHUNK_ROWS] = expires_wall_ms;
    expiries->earliest_wall_ms = MIN(expiries->earliest_wall_ms, expires_wall_ms);
}

void rows_set_json(struct rows *rows, uint32_t row, bool is_json) {
    uint64_t *mask = shelf_get(&rows->not_json, row / CHUNK_ROWS);
    if (!mask && is_json) return;
    if (!mask) mask = shelf_add(&rows->not_json, row / CHUNK_ROWS, CHUNK_WORDS * sizeof *mask);
    uint64_t *word = &mask[row % CHUNK_ROWS / 64], bit = (uint64_t)1 << row % 64;
    *word = is_json ? *word & ~bit : *word | bit;
}

bool rows_remove(struct rows *rows, uint32_t row) {
    rows_set_expiry(rows, row, EXPIRES_NEVER);
    roster_remove(rows->roster, row);
    if (roster_taken(rows->roster, row / CHUNK_ROWS)) return false;
    shelf_remove(&rows->expiries, row / CHUNK_ROWS);
    shelf_remove(&rows->not_json, row / CHUNK_ROWS);
    return true;
}

/* It also makes the bound exact, to spare the next scan. */
static void leave_out_due(struct expiries *expiries, uint64_t now_wall_ms, struct mask *mask) {
    uint64_t earliest_wall_ms = EXPIRES_NEVER;
    for (size_t i = 0; i < CHUNK_ROWS; i++) {
        earliest_wall_ms = MIN(earliest_wall_ms, expiries->wall_ms[i]);
        if (UNLIKELY(expiries->wall_ms[i] <= now_wall_ms)) mask_remove(mask, i);
    }
    expiries->earliest_wall_ms = earliest_wall_ms;
}

bool rows_read(const struct rows *rows, size_t chunk, uint64_t now_wall_ms,
               struct chunk_rows *read) {
    *read = (struct chunk_rows){0};
    const uint64_t *taken = roster_taken(rows->roster, chunk);
    if (!taken) return false;
    memcpy(read->documents.words, taken, sizeof read->documents.words);

    struct expiries *expiries = shelf_get(&rows->expiries, chunk);
    if (expiries && expiries->earliest_wall_ms <= now_wall_ms)
        leave_out_due(expiries, now_wall_ms, &read->documents);

    const uint64_t *not_json = shelf_get(&rows->not_json, chunk);
    for (size_t word = 0; not_json && word < CHUNK_WORDS; word++) {
        read->skipped.words[word] = read->documents.words[word] & not_json[word];
        read->documents.words[word] &= ~not_json[word];
    }
    return true;
}
