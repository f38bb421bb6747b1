/* Values that hold a decimal number. A counter keeps its expiry time as it changes. */
#include "proto/base/decimal.h"
#include "server/ops/arguments.h"
#include "server/ops/commands/floats.h"
#include "server/ops/handlers.h"
#include "server/ops/keeping/entries.h"
#include "server/ops/keeping/lifetime.h"
#include "server/ops/keeping/room.h"

/* False if the write was not admitted. Otherwise the caller replies. */
__attribute__((always_inline)) static inline bool
store_counter(struct execution *run, struct entry *old, struct slice value) {
    if (LIKELY(old && !room_is_needed(run, entry_value(old).length, value.length))) {
        put_over(run, old, value, entry_expires_wall_ms(old));
        return true;
    }
    if (!put_changed_string(run, old, value)) return false;
    room_settle(run);
    return true;
}

static void add_to_counter(struct execution *run, int64_t addend) {
    struct entry *old = find_entry(run, &run->keys[0]);
    int64_t number = 0;
    if (!accept_string(run, old) || (old && !parse_integer(run, entry_value(old), &number))) return;
    if (!add_integers(run, &number, addend)) return;
    char digits[MAX_DECIMAL_BYTES];
    struct slice value = decimal_spell(digits, number);
    if (store_counter(run, old, value)) reply_integer(run->reply, number);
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

void run_incrbyfloat(struct execution *run) {
    struct entry *old = find_entry(run, &run->keys[0]);
    long double number = 0, increment;
    if (!accept_string(run, old) || (old && !parse_float(run, entry_value(old), &number)) ||
        !parse_float(run, run->args[2], &increment))
        return;
    struct float_text room;
    struct slice sum;
    if (add_floats(run, number, increment, &room, &sum) && store_counter(run, old, sum))
        reply_bytes(run->reply, sum);
}
