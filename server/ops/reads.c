/* Commands that read values. */
#include "proto/base/bounds.h"
#include "server/ops/arguments.h"
#include "server/ops/entries.h"
#include "server/ops/handlers.h"

/* The most that any form adds to a value. */
enum { RESULT_OVERHEAD_BYTES = 16 };

void run_get(struct execution *run) {
    reply_value(run->reply, read_entry(run, &run->keys[0]));
}

void run_getdel(struct execution *run) {
    struct entry *entry = inspect_entry(run, &run->keys[0]);
    reply_value(run->reply, entry);
    delete_key(run, &run->keys[0], entry);
}

void run_strlen(struct execution *run) {
    const struct entry *entry = read_entry(run, &run->keys[0]);
    reply_integer(run->reply, entry ? (int64_t)entry_value(entry).length : 0);
}

static size_t measure_values(struct execution *run) {
    size_t reply_size = 0;
    for (size_t i = 0; i < run->key_count; i++) {
        const struct entry *entry = find_entry(run, execution_key(run, i));
        reply_size += RESULT_OVERHEAD_BYTES + (entry ? entry_value(entry).length : 0);
    }
    return reply_size;
}

/* A script could not hold more, and copying it would outlast the script's time. */
static size_t most_reply_bytes(const struct execution *run) {
    return run->turn.transaction ? MAX_TRANSACTION_BYTES : MAX_REPLY_BYTES;
}

void run_mget(struct execution *run) {
    struct columns *output = &run->reply->columns;
    size_t numbers_before = output->numbers.length, bytes_before = output->bytes.length;
    bool measured = false;

    reply_array(run->reply, run->key_count);
    for (size_t i = 0; i < run->key_count; i++) {
        reply_value(run->reply, read_entry(run, execution_key(run, i)));
        /* Measuring finds every key again, so it waits until the reply has proved large. */
        if (measured || LIKELY(columns_size(output) < LARGE_REPLY_BYTES)) continue;
        measured = true;
        if (measure_values(run) <= most_reply_bytes(run)) continue;
        output->numbers.length = numbers_before;
        output->bytes.length = bytes_before;
        refuse_large_reply(run->reply, most_reply_bytes(run), "ask for fewer keys");
        return;
    }
}
