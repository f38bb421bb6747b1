/* HRANDFIELD. Its time and memory follow the reply's size, and not the hash's. */
#include <stdlib.h>

#include "proto/base/random.h"
#include "server/ops/arguments.h"
#include "server/ops/commands/hashes.h"
#include "server/ops/handlers.h"
#include "server/ops/keeping/entries.h"

enum {
    MAX_REPEATED_PICKS = 1000000,
    LISTED_SHARE = 16, /* for more than one pair in so many, listing them all beats picking */
};

struct sample {
    struct slice hash;
    uint64_t random;
    bool may_repeat;
    size_t count;
    struct pair *pairs;
};

static void pick_from_table(struct sample *sample) {
    for (size_t picked = 0; picked < sample->count;) {
        while (picked < sample->count)
            picked += hash_pick(sample->hash, random_next(&sample->random), &sample->pairs[picked]);
        if (!sample->may_repeat) picked = keep_distinct_pairs(sample->pairs, picked);
    }
}

static void pick_from_list(struct sample *sample) {
    size_t left = hash_count(sample->hash), place = 0;
    struct pair *list = must_allocate(left * sizeof *list);
    for (size_t i = 0; i < left; i++) hash_next(sample->hash, &place, &list[i]);
    bool takes_all = !sample->may_repeat && sample->count == left;
    for (size_t i = 0; i < sample->count && left > 0; i++) {
        size_t index = takes_all ? i : random_below(&sample->random, left);
        sample->pairs[i] = list[index];
        if (!sample->may_repeat && !takes_all) list[index] = list[--left];
    }
    free(list);
}

/* The caller frees the pairs. */
static struct sample take_sample(struct execution *run, struct slice hash, int64_t count) {
    size_t available = hash_count(hash);
    struct sample sample = {hash, leasing_new_token(&run->turn), .may_repeat = count < 0};
    sample.count = count < 0 && available ? (size_t)-count : MIN((size_t)count, available);
    if (sample.count == 0) return sample;
    sample.pairs = must_allocate(sample.count * sizeof *sample.pairs);
    run->turn.work += sample.count * LISTED_SHARE / 4;
    if (hash_is_packed(hash) || sample.count > available / LISTED_SHARE)
        pick_from_list(&sample);
    else
        pick_from_table(&sample);
    return sample;
}

static void reply_sample(struct execution *run, const struct sample *sample, bool with_values) {
    size_t bytes = 0;
    for (size_t i = 0; i < sample->count; i++)
        bytes += 2 * RESULT_OVERHEAD_BYTES + sample->pairs[i].field.length +
                 (with_values ? sample->pairs[i].value.length : 0);
    if (bytes > most_reply_bytes(run)) {
        refuse_large_reply(run->reply, most_reply_bytes(run), "ask for fewer fields");
        return;
    }
    if (with_values)
        reply_pairs(run->reply, sample->count);
    else
        reply_array(run->reply, sample->count);
    for (size_t i = 0; i < sample->count; i++) {
        if (with_values) reply_pair(run->reply);
        reply_bytes(run->reply, sample->pairs[i].field);
        if (with_values) reply_bytes(run->reply, sample->pairs[i].value);
    }
}

static bool parse_sample_count(struct execution *run, int64_t *count) {
    if (!parse_integer(run, run->args[2], count)) return false;
    if (run->arg_count > 4 || (run->arg_count == 4 && !slice_is_word(run->args[3], "withvalues")))
        refuse_syntax(run);
    else if (*count < -MAX_REPEATED_PICKS)
        reply_error(run->reply, "ERR value is out of range, a count must be -%d or more",
                    MAX_REPEATED_PICKS);
    else
        return true;
    return false;
}

void run_hrandfield(struct execution *run) {
    bool has_count = run->arg_count > 2;
    int64_t count = 1;
    struct slice hash;
    if ((has_count && !parse_sample_count(run, &count)) || !read_hash(run, &hash)) return;
    struct sample sample = take_sample(run, hash, count);
    if (has_count)
        reply_sample(run, &sample, run->arg_count == 4);
    else if (sample.count)
        reply_bytes(run->reply, sample.pairs[0].field);
    else
        reply_nil(run->reply);
    free(sample.pairs);
}
