/* Runs calls on the leader. A call runs only under a lease from the whole waiting set (L2, L3),
 * and its reply is held until all that it observed is committed (L1). The changes of one turn
 * become one record. */
#pragma once

#include "server/cluster/call.h"
#include "server/cluster/replication/changes.h"
#include "server/cluster/routing/sleepers.h"
#include "server/ops/transactions/watches.h"

struct serving {
    struct list postponed; /* not admitted yet, or in need of more turns */
    struct list held;      /* by observed index */
    struct sleepers sleepers;
    struct watches watches;
    struct buffer departed; /* the handles of listeners that ops has yet to hear of */
    struct changes open_record;
    size_t turn_bytes;       /* of records and replies made since the last turn */
    uint64_t turn_script_us; /* that scripts have taken since the last turn */
    bool scripts_wait;       /* among the postponed, so new ones go behind them */
    uint64_t scripts_resume_boot_us;
    uint64_t reclaim_due_boot_us;
};

void serving_init(struct serving *serving);
void serving_submit(struct partition *node, struct call *call);
void serving_postpone(struct partition *node, struct call *call);

/* The call's client has gone, so it may not sleep. */
void serving_desert(struct partition *node, struct call *call);
void serving_note_departure(struct partition *node, uint64_t listener);

/* Runs what was postponed, expires and evicts, and ends the record. */
void serving_turn(struct partition *node);

/* Ends the open record, so that the log holds all that the data does. */
void serving_seal(struct partition *node);

/* Answers the calls that the committed index has reached. */
void serving_release(struct partition *node);

/* Takes back every call's reply: the next leader will give it (L6). */
void serving_end(struct partition *node);
