/* Holds one library client's near hits to the ledger. A hit shows a value that was written, that
 * was not replaced longer ago than the bound, and that is no older than the client's own writes. */
#pragma once

#include "client/src/near/near.h"
#include "tests/sim/clients/workload.h"
#include "tests/sim/timers.h"

struct near_judge {
    struct near_config config;
    struct near_cache *cache;     /* NULL if the client has none */
    size_t own_places[KEY_COUNT]; /* in the ledger, of the client's latest finished writes */
    unsigned node;                /* the last that answered */
    struct timer glance;
    uint64_t longest_pause_us;
    bool is_eager; /* it also glances whenever the engine has run */
};

struct near_config near_judge_draw_config(struct world *world);
void near_judge_start(struct world *world, struct near_judge *judge, struct near_cache *cache);

void near_judge_hit(struct world *world, struct near_judge *judge, unsigned key,
                    const zc_result *hit);

/* An operation has been answered. The ledger had the length `sent_place` when it was sent. */
void near_judge_note_answer(const struct world *world, struct near_judge *judge,
                            const struct history_operation *operation, size_t sent_place);

/* Judges all that the near cache would serve now. */
void near_judge_glance(struct world *world, struct near_judge *judge);
