/* ZC.QUERYSTATS: what the selected cache's queries have cost. The threshold is part of the cache's
 * definition; the figures are the leader's own. */
#include "proto/base/text.h"
#include "proto/base/units.h"
#include "server/ops/arguments.h"
#include "server/ops/handlers.h"
#include "server/ops/keeping/names.h"
#include "server/query/stats.h"

enum { DEFAULT_THRESHOLD_MS = 30 };

struct options {
    bool resets;
    uint64_t threshold_ms;
};

static uint64_t threshold_ms_of(const Stored__Definition *definition) {
    uint64_t stored = definition->slow_query_ms_plus_one;
    return stored ? stored - 1 : DEFAULT_THRESHOLD_MS;
}

static bool parse_threshold(struct execution *run, struct slice word, uint64_t *threshold_ms) {
    struct text_excerpt excerpt = text_excerpt(word);
    const char *complaint = units_parse_time(excerpt.text, threshold_ms);
    if (complaint) reply_error(run->reply, "ERR THRESHOLD: \"%s\" %s", excerpt.text, complaint);
    return !complaint;
}

static bool parse_options(struct execution *run, struct options *options) {
    for (size_t i = 1; i < run->arg_count; i++) {
        if (slice_is_word(run->args[i], "reset")) {
            options->resets = true;
        } else if (slice_is_word(run->args[i], "threshold") && i + 1 < run->arg_count) {
            if (!parse_threshold(run, run->args[++i], &options->threshold_ms)) return false;
        } else {
            reply_error(run->reply,
                        "ERR syntax error; write ZC.QUERYSTATS [RESET] [THRESHOLD time]");
            return false;
        }
    }
    return true;
}

static void set_threshold(struct execution *run, uint64_t threshold_ms) {
    Stored__Definition definition = *run->keyspace->definition;
    if (threshold_ms == threshold_ms_of(&definition)) return;
    definition.slow_query_ms_plus_one = threshold_ms + 1;
    define_keyspace(&run->turn, run->keyspace->id, &definition);
}

bool query_stats_only_reads(const struct request *request) {
    return request->arg_count == 1;
}

void run_query_stats(struct execution *run) {
    struct options options = {.threshold_ms = threshold_ms_of(run->keyspace->definition)};
    if (!parse_options(run, &options)) return;
    set_threshold(run, options.threshold_ms);

    struct buffer text = {0};
    struct json_writer *json = json_writer_new(&text);
    query_stats_write(run->keyspace->query_stats, options.threshold_ms, json);
    json_writer_free(json);
    reply_bytes(run->reply, buffer_slice(&text));
    buffer_free(&text);
    if (options.resets) query_stats_reset(&run->keyspace->query_stats);
}
