#include "server/ops/table.h"

#include "server/ops/arguments.h"
#include "server/ops/handlers.h"
#include "server/ops/transactions/multi.h"

/* The traits of a row. Each sets fields of struct op, which explains them. */
#define ONE_KEY .first_key = 1
#define ALL_KEYS .first_key = 1, .key_step = 1
#define TWO_KEYS .first_key = 1, .key_step = 1, .last_key = 2
#define KEY_VALUE_PAIRS .first_key = 1, .key_step = 2
#define KEY_AFTER_SUBCOMMAND .first_key = 2
#define LIKELY_KEY .first_key = 3 /* a script's first: only for prefetching, and of any length */
#define NO_KEY .first_key = 0
#define SURVEY .only_surveys = true
#define SCRIPTED .runs_scripts = true
#define READS .reads = true
#define WRITES .writes = true
#define MAY_SLEEP .may_sleep = true
#define NEEDS_NO_CACHE .needs_no_cache = true
#define HIDES_WORDS .hides_words = true

#define OP(name, ...) {{name, sizeof(name) - 1}, __VA_ARGS__},
#define MIXED_OP(name, handler, test, ...) OP(name, handler, __VA_ARGS__, .only_reads = test)

static const struct op ops[] = {
#include "server/ops/rows.h"
};

/* The rows by the hash of their names. It is filled before main, and never changes. */
enum { NAME_SLOTS = 512 };
static const struct op *by_name[NAME_SLOTS];
_Static_assert(COUNT_OF(ops) <= NAME_SLOTS / 3, "a fuller index has long runs of taken slots");

/* Four letters tell most names apart. Their case does not count. */
static inline size_t first_slot(struct slice name) {
    const unsigned char *letters = (const unsigned char *)name.bytes;
    uint32_t sample = (uint32_t)letters[0] << 24 | (uint32_t)letters[1] << 16 |
                      (uint32_t)letters[name.length / 2] << 8 | letters[name.length - 1];
    return ((sample | 0x20202020) + (uint32_t)name.length) * 0x9e3779b1 /
           (UINT32_MAX / NAME_SLOTS + 1);
}

__attribute__((constructor)) static void index_names(void) {
    for (const struct op *op = ops; op < ops + COUNT_OF(ops); op++) {
        size_t slot = first_slot(op->name);
        while (by_name[slot]) slot = (slot + 1) % NAME_SLOTS;
        by_name[slot] = op;
    }
}

const struct op *op_find(struct slice name) {
    if (UNLIKELY(name.length < 2)) return NULL;
    size_t slot = first_slot(name);
    while (by_name[slot] && !word_is(name, by_name[slot]->name)) slot = (slot + 1) % NAME_SLOTS;
    return by_name[slot];
}

const struct op *op_at(size_t index) {
    return index < COUNT_OF(ops) ? &ops[index] : NULL;
}

size_t op_count(void) {
    return COUNT_OF(ops);
}

bool batch_runs_scripts(const struct batch *batch) {
    for (size_t i = 0; i < batch->count; i++)
        if (batch->requests[i].op && batch->requests[i].op->runs_scripts) return true;
    return false;
}

bool batch_may_sleep(const struct batch *batch) {
    for (size_t i = 0; i < batch->count; i++)
        if (batch->requests[i].op && batch->requests[i].op->may_sleep) return true;
    return false;
}

bool batch_needs_client(const struct batch *batch) {
    return batch->requests->op == &watch_marker || batch_may_sleep(batch);
}

bool request_writes(const struct request *request) {
    const struct op *op = request->op;
    return op && op->writes && !(UNLIKELY(op->only_reads) && op->only_reads(request));
}
