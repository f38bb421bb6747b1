/* ZC.HOTKEYS: the selected cache's keys with the highest touch counts. */
#include <stdlib.h>

#include "proto/base/bounds.h"
#include "server/ops/arguments.h"
#include "server/ops/handlers.h"
#include "server/ops/keeping/entries.h"

/* The most that any form adds to a key, with its count. */
enum { PAIR_OVERHEAD_BYTES = 64 };

/* True if there was any. */
static bool reclaim_due(struct execution *run, const struct hot_entry *hottest, size_t count) {
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        if (!is_due(&run->turn, hottest[i].entry)) continue;
        reclaim_entry(&run->turn, run->keyspace, (struct entry *)hottest[i].entry);
        any = true;
    }
    return any;
}

/* False if it needs another turn. */
static bool find_hottest(struct execution *run, struct hot_entry *hottest, size_t *count) {
    while (cache_hottest(run->keyspace->cache, hottest, count)) {
        run->turn.work += *count;
        if (!reclaim_due(run, hottest, *count)) return true;
        if (run->turn.work >= TURN_WORK) break;
    }
    execution_postpone(run);
    return false;
}

/* False if it has written an error instead. */
static bool reply_hottest(struct reply *reply, const struct hot_entry *hottest, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += PAIR_OVERHEAD_BYTES + entry_key(hottest[i].entry).length;
    if (size > MAX_REPLY_BYTES) {
        refuse_large_reply(reply, MAX_REPLY_BYTES, "ask for fewer keys");
        return false;
    }
    reply_array(reply, count);
    for (size_t i = 0; i < count; i++) {
        reply_array(reply, 2);
        reply_bytes(reply, entry_key(hottest[i].entry));
        reply_integer(reply, (int64_t)hottest[i].touches);
    }
    return true;
}

bool hotkeys_only_reads(const struct request *request) {
    return request->arg_count < 3;
}

void run_hotkeys(struct execution *run) {
    int64_t wanted;
    if (!parse_integer_up_to(run, run->args[1], "the number of keys", CACHE_MAX_HOTTEST, &wanted))
        return;
    bool resets = run->arg_count == 3 && slice_is_word(run->args[2], "reset");
    if (run->arg_count > 2 && !resets) {
        refuse_syntax(run);
        return;
    }

    size_t count = (size_t)wanted;
    struct hot_entry *hottest = must_allocate((count + 1) * sizeof *hottest);
    if (find_hottest(run, hottest, &count) && reply_hottest(run->reply, hottest, count) && resets)
        turn_perform(&run->turn,
                     &(struct effect){.kind = EFFECT_RESET_TOUCHES, .keyspace = run->keyspace->id});
    free(hottest);
}
