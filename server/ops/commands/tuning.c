/* ZC.STATS, and the leader's part of CONFIG and INFO, which front ends send as ZC.CONFIG and
 * ZC.FIGURES. */
#include "server/ops/commands/tuning.h"

#include <inttypes.h>

#include "proto/base/decimal.h"
#include "proto/base/units.h"
#include "server/ops/arguments.h"
#include "server/ops/commands/description.h"
#include "server/ops/handlers.h"
#include "server/ops/keeping/entries.h"
#include "server/ops/monitoring/monitor.h"

#define SET_FAILED "ERR CONFIG SET failed (possibly related to argument '%s') - "

enum { MAX_SLOW_ENTRIES = 1024 };

static const struct tunable_name names[] = {
    {"maxmemory", TUNABLE_MAX_MEMORY},
    {"busy-reply-threshold", TUNABLE_SCRIPT_TIMEOUT_MS},
    {"lua-time-limit", TUNABLE_SCRIPT_TIMEOUT_MS},
    {"slowlog-log-slower-than", TUNABLE_SLOW_US},
    {"slowlog-max-len", TUNABLE_SLOW_ENTRIES},
    {"tracking-table-max-keys", TUNABLE_TRACKED_KEYS},
    {"hash-max-listpack-entries", TUNABLE_HASH_ENTRIES},
    {"hash-max-ziplist-entries", TUNABLE_HASH_ENTRIES},
    {"hash-max-listpack-value", TUNABLE_HASH_VALUE},
    {"hash-max-ziplist-value", TUNABLE_HASH_VALUE},
    {"list-max-listpack-size", TUNABLE_LIST_SIZE},
    {"list-max-ziplist-size", TUNABLE_LIST_SIZE},
};

static const struct range {
    int64_t least, most;
    bool is_size;
    bool follows_flags; /* they set the most, and 0 goes back to their value */
} ranges[TUNABLE_COUNT] = {
    [TUNABLE_MAX_MEMORY] = {MIB, .is_size = true, .follows_flags = true},
    [TUNABLE_SCRIPT_TIMEOUT_MS] = {1, .follows_flags = true},
    [TUNABLE_SLOW_US] = {-1, INT64_MAX},
    [TUNABLE_SLOW_ENTRIES] = {0, MAX_SLOW_ENTRIES},
    [TUNABLE_TRACKED_KEYS] = {0, INT64_MAX},
    [TUNABLE_HASH_ENTRIES] = {0, INT64_MAX},
    [TUNABLE_HASH_VALUE] = {0, INT64_MAX, .is_size = true},
    [TUNABLE_LIST_SIZE] = {INT32_MIN, INT32_MAX},
};

const struct tunable_name *tunable_name_at(size_t index) {
    return index < COUNT_OF(names) ? &names[index] : NULL;
}

static const struct tunable_name *find_name(struct slice word) {
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (slice_is_word(word, names[i].name)) return &names[i];
    return NULL;
}

static bool parse_size(struct slice word, int64_t *size) {
    char text[32];
    uint64_t bytes;
    if (word.length == 0 || word.length >= sizeof text || memchr(word.bytes, 0, word.length))
        return false;
    *(char *)mempcpy(text, word.bytes, word.length) = '\0';
    if (units_parse_size(text, &bytes)) return false;
    *size = (int64_t)bytes;
    return true;
}

static bool parse_value(struct execution *run, const struct tunable_name *name, struct slice word,
                        int64_t *value) {
    struct range range = ranges[name->tunable];
    if (!(range.is_size ? parse_size(word, value) : decimal_parse(word, value))) {
        reply_error(run->reply, SET_FAILED "argument %s", name->name,
                    range.is_size ? "must be a memory value"
                                  : "couldn't be parsed into an integer");
        return false;
    }
    if (range.follows_flags) {
        if (*value == 0) return true;
        range.most = run->turn.monitor->ceiling(run->turn.monitor, name->tunable);
    }
    if (*value >= range.least && *value <= range.most) return true;
    reply_error(run->reply,
                SET_FAILED "argument must be between %" PRId64 " and %" PRId64 " inclusive%s",
                name->name, range.least, range.most,
                range.follows_flags ? ", as the nodes' flags allow, or 0 for their value" : "");
    return false;
}

static bool parse_changes(struct execution *run, struct tunables *tunables) {
    bool is_given[TUNABLE_COUNT] = {0};
    for (size_t i = 2; i < run->arg_count; i += 2) {
        const struct tunable_name *name = find_name(run->args[i]);
        if (!name) {
            reply_error(run->reply,
                        "ERR Unknown option or number of arguments for CONFIG SET - '%.*s'",
                        QUOTED(run->args[i]));
            return false;
        }
        if (is_given[name->tunable]) {
            reply_error(run->reply, SET_FAILED "duplicate parameter", name->name);
            return false;
        }
        is_given[name->tunable] = true;
        if (!parse_value(run, name, run->args[i + 1], &tunables->of[name->tunable])) return false;
    }
    return true;
}

static void set_tunables(struct execution *run) {
    const struct tunables *present = &run->turn.dataset->tunables;
    struct tunables wanted = *present;
    if (!parse_changes(run, &wanted)) return;
    for (enum tunable tunable = 0; tunable < TUNABLE_COUNT; tunable++)
        if (wanted.of[tunable] != present->of[tunable])
            turn_perform(&run->turn, &(struct effect){.kind = EFFECT_TUNE,
                                                      .tuning = {tunable, wanted.of[tunable]}});
    slow_log_trim(&run->turn.monitor->slow_log, (size_t)wanted.of[TUNABLE_SLOW_ENTRIES]);
    reply_ok(run->reply);
}

static void reset_stats(struct execution *run) {
    command_stats_reset(&run->turn.monitor->commands);
    run->turn.monitor->at_reset = dataset_stats(run->turn.dataset);
    reply_ok(run->reply);
}

void run_config(struct execution *run) {
    if (slice_is_word(run->args[1], "set") && run->arg_count % 2 == 0)
        set_tunables(run);
    else if (slice_is_word(run->args[1], "resetstat") && run->arg_count == 2)
        reset_stats(run);
    else
        refuse_syntax(run);
}

void run_figures(struct execution *run) {
    struct buffer text = {0};
    run->turn.monitor->write_figures(run->turn.monitor, &text);
    run->turn.work += text.length / FORMATTED_BYTES_PER_WORK;
    reply_bytes(run->reply, buffer_slice(&text));
    buffer_free(&text);
}

void run_stats(struct execution *run) {
    struct buffer caches, text = {0};
    if (!describe_keyspaces(run, &caches)) return;
    run->turn.monitor->write_stats(run->turn.monitor, buffer_slice(&caches), &text);
    run->turn.work += (text.length - caches.length) / FORMATTED_BYTES_PER_WORK;
    reply_bytes(run->reply, buffer_slice(&text));
    buffer_free(&text);
    buffer_free(&caches);
}
