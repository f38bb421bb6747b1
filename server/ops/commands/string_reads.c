/* Commands that read values. */
#include "proto/base/bounds.h"
#include "server/ops/arguments.h"
#include "server/ops/handlers.h"
#include "server/ops/keeping/entries.h"

/* What a socket does not take of a reply with loans is copied, so a much larger MGET lends none. */
#define MAX_LENDING_MGET_BYTES (2 * MIB)

/* Only GET and MGET are sure to leave other entries alone, so nothing else may run during a loan.
 */
static void lend_value(struct execution *run, const struct entry *entry) {
    reply_lent_bytes(run->reply, entry_value(entry));
    bool goes_on = run->reply->loans->bytes < run->reply->loans->enough_bytes;
    for (const struct request *next = run->request + 1; goes_on && next < run->batch_end; next++)
        goes_on = next->op && (next->op->run == run_get || next->op->run == run_mget);
    if (!goes_on) run->enough_reply_bytes = 0;
}

static bool can_lend(const struct execution *run, const struct entry *entry) {
    return entry && loans_accept(run->reply->loans, entry_value(entry)) && !run->multi.is_open &&
           !run->turn.transaction;
}

void run_get(struct execution *run) {
    const struct entry *entry = read_entry(run, &run->keys[0]);
    if (!accept_string(run, entry)) return;
    if (can_lend(run, entry))
        lend_value(run, entry);
    else
        reply_value(run->reply, entry);
}

void run_getdel(struct execution *run) {
    struct entry *entry = inspect_entry(run, &run->keys[0]);
    if (!accept_string(run, entry)) return;
    reply_value(run->reply, entry);
    delete_key(run, &run->keys[0], entry);
}

void run_strlen(struct execution *run) {
    const struct entry *entry = read_entry(run, &run->keys[0]);
    if (accept_string(run, entry))
        reply_integer(run->reply, entry ? (int64_t)entry_value(entry).length : 0);
}

/* Both ends are included. A negative one counts from the end, and stops at the first byte. */
static struct slice range_of(struct slice value, int64_t first, int64_t last) {
    int64_t length = (int64_t)value.length;
    if (first < 0 && last < first) return SLICE("");
    if (first < 0) first = MAX(first + length, 0);
    if (last < 0) last = MAX(last + length, 0);
    last = MIN(last, length - 1);
    return first > last ? SLICE("")
                        : (struct slice){value.bytes + first, (size_t)(last - first + 1)};
}

void run_getrange(struct execution *run) {
    int64_t first, last;
    if (!parse_integer(run, run->args[2], &first) || !parse_integer(run, run->args[3], &last))
        return;
    const struct entry *entry = read_entry(run, &run->keys[0]);
    if (accept_string(run, entry))
        reply_bytes(run->reply, range_of(entry ? entry_value(entry) : SLICE(""), first, last));
}

/* To MGET, a hash is no entry. */
static inline const struct entry *if_string(const struct entry *entry) {
    return entry && !entry_is_hash(entry) ? entry : NULL;
}

static size_t measure_values(struct execution *run) {
    size_t reply_size = 0;
    for (size_t i = 0; i < run->key_count; i++) {
        const struct entry *entry = if_string(find_entry(run, execution_key(run, i)));
        reply_size += RESULT_OVERHEAD_BYTES + (entry ? entry_value(entry).length : 0);
    }
    return reply_size;
}

static bool proves_large(const struct execution *run, const struct entry *next) {
    size_t next_length = next ? entry_value(next).length : 0;
    return next_length >= LEAST_LOAN_BYTES ||
           columns_size(&run->reply->columns) + next_length >= LARGE_REPLY_BYTES;
}

void run_mget(struct execution *run) {
    struct columns *output = &run->reply->columns;
    size_t numbers_before = output->numbers.length, bytes_before = output->bytes.length;
    size_t size = 0; /* measuring finds every key again, so it waits until the reply proves large */

    reply_array(run->reply, run->key_count);
    for (size_t i = 0; i < run->key_count; i++) {
        const struct entry *entry = if_string(read_entry(run, execution_key(run, i)));
        if (size == 0 && UNLIKELY(proves_large(run, entry))) {
            size = measure_values(run);
            if (size > most_reply_bytes(run)) {
                output->numbers.length = numbers_before;
                output->bytes.length = bytes_before;
                refuse_large_reply(run->reply, most_reply_bytes(run), "ask for fewer keys");
                return;
            }
        }
        if (UNLIKELY(size) && size <= MAX_LENDING_MGET_BYTES && can_lend(run, entry))
            lend_value(run, entry);
        else
            reply_value(run->reply, entry);
    }
}
