/* WAIT. Every write waits for all in-sync followers anyway, so it only has to count them. */
#include "proto/base/decimal.h"
#include "server/ops/arguments.h"
#include "server/ops/handlers.h"

static bool follows_logged_changes(const struct turn *turn) {
    return turn->effects && (columns_size(turn->effects) || columns_size(turn->messages));
}

void run_wait(struct execution *run) {
    int64_t wanted, timeout_ms;
    if (!parse_integer(run, run->args[1], &wanted)) return;
    if (!decimal_parse(run->args[2], &timeout_ms))
        reply_error(run->reply, "ERR timeout is not an integer or out of range");
    else if (timeout_ms < 0)
        reply_error(run->reply, "ERR timeout is negative");
    else if (*run->task || !follows_logged_changes(&run->turn))
        reply_integer(run->reply, (int64_t)run->turn.followers);
    else /* This cuts the batch, so the count is taken once the writes before it are committed. */
        execution_postpone(run);
}
