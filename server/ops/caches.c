/* Commands about whole caches. */
#include "server/ops/arguments.h"
#include "server/ops/entries.h"
#include "server/ops/handlers.h"

void run_dbsize(struct execution *run) {
    reply_integer(run->reply, (int64_t)cache_count(run->keyspace->cache));
}

/* SYNC and ASYNC do the same: the entries are gone at once, and their memory is freed in slices. */
static bool parse_flush_mode(struct execution *run) {
    if (run->arg_count == 1) return true;
    struct slice mode = run->args[1];
    if (run->arg_count == 2 && (slice_is_word(mode, "sync") || slice_is_word(mode, "async")))
        return true;
    refuse_syntax(run);
    return false;
}

static void clear(struct turn *turn, const struct keyspace *keyspace) {
    turn_perform(turn, &(struct effect){.kind = EFFECT_CLEAR, .keyspace = keyspace->id});
}

void run_flushdb(struct execution *run) {
    if (!parse_flush_mode(run)) return;
    clear(&run->turn, run->keyspace);
    reply_ok(run->reply);
}

void run_flushall(struct execution *run) {
    if (!parse_flush_mode(run)) return;
    KEYSPACES_EACH (keyspace, run->turn.dataset) clear(&run->turn, keyspace);
    reply_ok(run->reply);
}
