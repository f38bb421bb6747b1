/* featureload: one feature, in batches of -d, through libzcache or hiredis. -R is the value that is
 * written, and that reads must give. -m is one of:
 *
 *   blocking, async  the library's feature -T; with async, -c batches are in flight
 *   hiredis, wait    the command -T, in which {key} and {value} are filled in and the word ; starts
 *                    another round trip; with wait, WAIT 2 0 ends the last */
#include <stdlib.h>

#include "proto/base/memory.h"
#include "tests/bench/driver.h"

#define TEXT(literal) \
    { literal, sizeof(literal) - 1 }

enum { HOUR_MS = 3600 * 1000, MOST_WORDS = 8 };

/* Each gets a key, unless it has one, and a value likewise. */
static const struct feature {
    const char *name;
    zc_op op;
    bool loads;
    size_t near_max_bytes;
} features[] = {
    {"get", .op = {.kind = ZC_GET}},
    {"near", .op = {.kind = ZC_GET}, .near_max_bytes = 64 * MIB},
    {"load", .op = {.kind = ZC_GET}, .loads = true},
    {"set", .op = {.kind = ZC_SET}},
    {"set-ttl", .op = {.kind = ZC_SET, .ttl_ms = HOUR_MS}},
    {"set-if-equal", .op = {.kind = ZC_SET_IF_EQUAL}},
    {"expire", .op = {.kind = ZC_EXPIRE, .ttl_ms = HOUR_MS}},
    {"increment", .op = {.kind = ZC_INCREMENT, .amount = 1}},
    {"get-fields", .op = {.kind = ZC_GET_FIELDS}},
    {"set-field", .op = {.kind = ZC_SET_FIELD, .field = TEXT("field5")}},
    {"hot-keys", .op = {.kind = ZC_HOT_KEYS, .amount = 10}},
    {"scan", .op = {.kind = ZC_SCAN, .key = TEXT(KEY_PREFIX), .amount = 100}},
    {"process", .op = {.kind = ZC_PROCESS, .value = TEXT("restock")}},
    {"query", .op = {.kind = ZC_QUERY, .value = TEXT("SELECT sum(stock) FROM default")}},
};

struct batch {
    zc_bytes *keys;
    zc_op *ops;
    zc_result *results;
};

static struct run run;
static struct tally tally;
static uint64_t random_state;
static zc_bytes value;
static zc_client *library;

static struct batch *batch_new(zc_op model) {
    size_t count = run.settings.depth;
    struct batch *batch = must_allocate(sizeof *batch);
    *batch = (struct batch){must_allocate_zeroed(count, sizeof *batch->keys),
                            must_allocate_zeroed(count, sizeof *batch->ops),
                            must_allocate_zeroed(count, sizeof *batch->results)};
    model.expected = value;
    if (!model.value.data) model.value = value;
    for (size_t i = 0; i < count; i++) {
        batch->keys[i] = zc_text(key_new(&run.settings));
        batch->ops[i] = model;
        if (!model.key.data) batch->ops[i].key = batch->keys[i];
    }
    return batch;
}

/* Returns false once the run is over. It has at least one batch. */
static bool renumber(struct batch *batch) {
    for (zc_bytes *key = batch->keys; key < batch->keys + run.settings.depth; key++)
        write_digits((char *)key->data + key->length - DIGITS,
                     pick_key(&run.settings, &random_state));
    return !tally.operations || !run_is_over(&run, latency_now_ns());
}

static void check_value(const char *bytes, size_t length) {
    if (length != value.length || memcmp(bytes, value.data, length) != 0)
        die("wrong value: %.80s", bytes);
}

static void check_results(const struct batch *batch, const zc_result *results) {
    for (size_t i = 0; i < run.settings.depth; i++, tally.operations++) {
        zc_bytes bytes = results[i].bytes;
        if (results[i].status != ZC_OK)
            die("%s", bytes.data ? bytes.data : zc_status_name(results[i].status));
        if (batch->ops[i].kind == ZC_GET) check_value(bytes.data, bytes.length);
    }
}

static int load_all(void *context, const zc_bytes *keys, size_t count, zc_load *load) {
    (void)context, (void)keys;
    for (size_t i = 0; i < count; i++) zc_load_found(load, i, value, 0);
    tally.misses += count;
    return 0;
}

static void call(struct batch *batch, bool loads) {
    static const zc_loader loader = {.size = sizeof loader, .load = load_all};
    size_t count = run.settings.depth;
    if (loads)
        zc_get_or_load_many(library, batch->keys, count, &loader, batch->results);
    else
        zc_batch(library, batch->ops, count, batch->results);
    check_results(batch, batch->results);
    zc_results_free(batch->results, count);
}

static void submit_next(void *batch, const zc_result *results, size_t count) {
    if (count) check_results(batch, results);
    const zc_op *ops = ((struct batch *)batch)->ops;
    if (renumber(batch) && zc_submit(library, ops, run.settings.depth, submit_next, batch) != ZC_OK)
        die("%s", zc_error());
}

/* A callback, so that one thread does all the counting. */
static void submit_first(void *model, const zc_result *results, size_t count) {
    (void)results, (void)count;
    for (size_t i = 0; i < run.settings.connections; i++)
        submit_next(batch_new(*(const zc_op *)model), NULL, 0);
}

static const struct feature *find_feature(const char *name) {
    for (size_t i = 0; i < COUNT_OF(features); i++)
        if (strcmp(features[i].name, name) == 0) return &features[i];
    die("-T: there is no feature \"%s\"; featureload.c lists them", name);
}

static void run_library(bool blocks) {
    const struct feature *feature = find_feature(run.settings.request);
    library = library_connect_near(&run.settings, feature->near_max_bytes);
    run_start(&run);
    if (blocks) {
        for (struct batch *batch = batch_new(feature->op); renumber(batch);)
            call(batch, feature->loads);
        return;
    }
    zc_op first = {ZC_GET, .key = zc_text("absent")};
    if (zc_submit(library, &first, 1, submit_first, (void *)&feature->op) != ZC_OK)
        die("%s", zc_error());
    zc_wait(library);
}

struct step {
    int count, key_at;
    const char *words[MOST_WORDS];
    size_t lengths[MOST_WORDS];
};

/* Returns the end of the steps. */
static struct step *read_steps(char *text, struct step *step) {
    for (char *word; (word = strtok_r(text, " ", &text));) {
        if (strcmp(word, ";") == 0) {
            step++;
            continue;
        }
        if (step->count == MOST_WORDS) die("-T: a command has too many words");
        if (strcmp(word, "{key}") == 0) step->key_at = step->count;
        step->words[step->count] = strcmp(word, "{value}") == 0 ? value.data : word;
        step->lengths[step->count] = strlen(step->words[step->count]);
        step->count++;
    }
    return step + 1;
}

static void check_reply(redisContext *hiredis) {
    redisReply *reply;
    if (redisGetReply(hiredis, (void **)&reply) != REDIS_OK) die("%s", hiredis->errstr);
    if (reply->type == REDIS_REPLY_ERROR) die("%s", reply->str);
    if (reply->type == REDIS_REPLY_STRING) check_value(reply->str, reply->len);
    tally.misses += reply->type == REDIS_REPLY_NIL;
    freeReplyObject(reply);
}

static void pipeline(redisContext *hiredis, struct step *step, const zc_bytes *keys, bool waits) {
    for (size_t i = 0; i < run.settings.depth; i++) {
        if (step->key_at) {
            step->words[step->key_at] = keys[i].data;
            step->lengths[step->key_at] = keys[i].length;
        }
        redisAppendCommandArgv(hiredis, step->count, step->words, step->lengths);
    }
    if (waits) redisAppendCommand(hiredis, "WAIT 2 0");
    for (size_t i = 0; i < run.settings.depth + waits; i++) check_reply(hiredis);
}

static void run_hiredis(bool waits) {
    redisContext *hiredis = hiredis_connect(&run.settings);
    char *text = strdup(run.settings.request);
    struct step *steps = must_allocate_zeroed(strlen(text), sizeof *steps);
    struct step *end = read_steps(text, steps);
    run_start(&run);
    for (struct batch *batch = batch_new((zc_op){0}); renumber(batch);) {
        for (struct step *step = steps; step < end; step++)
            pipeline(hiredis, step, batch->keys, waits && step + 1 == end);
        tally.operations += run.settings.depth;
    }
    free(steps);
    free(text);
}

static bool has_method(const char *name) {
    return strcmp(run.settings.method, name) == 0;
}

int main(int argument_count, char **arguments) {
    run.settings = settings_read(argument_count, arguments);
    if (!run.settings.request) die("give -T and -R");
    value = zc_text(run.settings.reply);
    if (has_method("hiredis") || has_method("wait"))
        run_hiredis(has_method("wait"));
    else
        run_library(has_method("blocking"));
    run_report(&run, &tally);
    zc_close(library);
    return 0;
}
