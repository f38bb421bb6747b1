/* One total of the bytes that all clients hold in buffers, and what happens above its bound: large
 * users wait in line while one of them goes on, so the line always moves; and the stalled
 * connection that holds most is dropped. Small users are touched only once memory runs out. */
#pragma once

#include "proto/base/list.h"
#include "server/front/front.h"

/* From here on a connection is a large user. */
#define LARGE_SHARE_BYTES (256 * KIB)

/* One connection's part. */
struct share {
    size_t bytes;
    uint64_t stalled_since_boot_us; /* 0 unless we wait for the client to do its part */
    bool held_back;                 /* it neither reads nor runs */
    struct list in_large, in_line;
};

struct budget {
    size_t bytes, max_bytes;
    size_t affordable_bytes; /* what the machine has for buffers; at least the bound */
    struct list large, line;
    struct share *favoured; /* goes on above the bound, until it is small again */
};

/* With no `wanted_bytes`, the bound is all that is affordable. */
void budget_init(struct budget *budget, size_t wanted_bytes, size_t affordable_bytes);
void share_init(struct share *share);

static inline bool budget_is_spent(const struct budget *budget) {
    return budget->bytes > budget->max_bytes;
}

void budget_charge(struct budget *budget, struct share *share, size_t bytes);

/* The share is about to grow much. If it may not, it is held back until budget_release names it. */
bool budget_admit(struct budget *budget, struct share *share);

/* Whether the total, but for the largest share, is past twice `bound_bytes`. */
bool budget_is_far_past(const struct budget *budget, size_t bound_bytes);

/* Its connection has closed. Its bytes count until they are charged anew. */
void budget_withdraw(struct budget *budget, struct share *share);

/* The share that may now go on, and the one to drop; or NULL. */
struct share *budget_release(struct budget *budget);
struct share *budget_victim(const struct budget *budget, struct instant now);
