/* Values that hold a decimal number. A counter keeps its expiry time as it changes. */
#include "server/ops/arguments.h"
#include "server/ops/decimal.h"
#include "server/ops/entries.h"
#include "server/ops/handlers.h"
#include "server/ops/lifetime.h"
#include "server/ops/room.h"

static void add_to_counter(struct execution *run, int64_t addend) {
    struct entry *old = find_entry(run, &run->keys[0]);
    int64_t number = 0;
    if (old && !parse_integer(run, entry_value(old), &number)) return;
    if (__builtin_add_overflow(number, addend, &number)) {
        reply_error(run->reply, "ERR increment or decrement would overflow");
        return;
    }

    char digits[MAX_DECIMAL_BYTES];
    struct slice value = {digits, (size_t)(decimal_write(digits, number) - digits)};
    struct lifetime lifetime = old ? (struct lifetime){entry_expires_wall_ms(old), false}
                                   : lifetime_of(run, run->keys[0].text, value);
    bool is_cached = lifetime.expires_wall_ms > run->turn.now_wall_ms;
    if (is_cached && !room_admit_one(run, old, value.length, lifetime.expires_wall_ms)) return;
    reply_integer(run->reply, number);
    if (!is_cached) {
        delete_key(run, &run->keys[0], NULL);
        return;
    }
    count_rule_error(run, lifetime);
    put_entry(run, &run->keys[0], value, lifetime.expires_wall_ms);
    room_settle(run);
}

void run_incr(struct execution *run) {
    add_to_counter(run, 1);
}

void run_decr(struct execution *run) {
    add_to_counter(run, -1);
}

void run_incrby(struct execution *run) {
    int64_t increment;
    if (parse_integer(run, run->args[2], &increment)) add_to_counter(run, increment);
}

void run_decrby(struct execution *run) {
    int64_t decrement;
    if (!parse_integer(run, run->args[2], &decrement)) return;
    if (decrement == INT64_MIN)
        reply_error(run->reply, "ERR decrement would overflow");
    else
        add_to_counter(run, -decrement);
}
