/* zc_get_or_load, in rounds: ask about every unsettled key, load those that were granted, store
 * them. A caller holds no lease while it waits, so batches that overlap cannot deadlock. It polls,
 * as a command that slept at the node would hold up the client's other threads. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "client/src/api/client.h"
#include "client/src/io/system.h"
#include "client/src/operations/translate.h"
#include "proto/base/bounds.h"

enum { FIRST_PAUSE_US = 500, LONGEST_PAUSE_US = 20000, MOST_RESERVE_US = 250000, MOST_WORDS = 9 };

#define LONGEST_MS ((uint64_t)1 << 48) /* for ever, without overflow */

struct numeral {
    char text[sizeof "18446744073709551615"];
};

/* A key that the first read did not settle. */
struct errand {
    zc_bytes key;
    zc_result *value; /* for a refresh, it holds the old value meanwhile */
    enum { ERRAND_ASKING, ERRAND_GRANTED, ERRAND_FOUND, ERRAND_SETTLED } stage;
    struct numeral token, since, ttl_ms; /* empty for none */
    zc_bytes words[MOST_WORDS];
};

struct zc_load {
    zc_client *client;
    const zc_loader *loader;
    uint64_t started_us; /* moved on by the time in the load function */
    struct numeral lease_ms, refresh_ms, missing_ms;
    size_t count, granted_count; /* the granted errands come first */
    bool has_lost_value;         /* so a key that was not reported may exist all the same */

    /* Each has room for all the errands. */
    struct errand *errands;
    zc_op *ops;
    zc_result *answers;
    zc_bytes *granted_keys;
};

static uint64_t spent_us(const zc_load *load) {
    return system_now_us() - load->started_us;
}

static struct numeral numeral_of(uint64_t ms) {
    struct numeral numeral = {""};
    if (ms) snprintf(numeral.text, sizeof numeral.text, "%" PRIu64, MIN(ms, LONGEST_MS));
    return numeral;
}

static zc_op begin_command(struct errand *errand, const char *name, const char *first_argument) {
    errand->words[0] = zc_text(name);
    errand->words[1] = errand->key;
    errand->words[2] = zc_text(first_argument);
    return (zc_op){ZC_COMMAND, .words = errand->words, .word_count = 3};
}

static void add_option(zc_op *op, struct errand *errand, const char *name, const char *number) {
    if (!*number) return;
    errand->words[op->word_count++] = zc_text(name);
    errand->words[op->word_count++] = zc_text(number);
}

static void replace_value(struct errand *errand, zc_result value) {
    zc_results_free(errand->value, 1);
    *errand->value = value;
}

static void settle_with(struct errand *errand, zc_result value) {
    replace_value(errand, value);
    errand->stage = ERRAND_SETTLED;
}

static void settle_as_failed(struct errand *errand, zc_status status, const char *reason) {
    bool has_old_value = errand->value->status == ZC_OK;
    if (!has_old_value) replace_value(errand, translate_failure(status, reason));
    errand->stage = ERRAND_SETTLED;
}

static bool says(const zc_result *answer, const char *outcome, size_t item_count) {
    if (answer->item_count != item_count) return false;
    for (size_t i = 0; i < item_count; i++)
        if (answer->items[i].type != ZC_BYTES) return false;
    return strcmp(answer->items[0].bytes.data, outcome) == 0;
}

static struct numeral numeral_in(const zc_result *answer) {
    struct numeral numeral;
    snprintf(numeral.text, sizeof numeral.text, "%s", answer->items[1].bytes.data);
    return numeral;
}

/* The last item, which takes the answer's memory with it. */
static zc_result take_value(zc_result *answer) {
    zc_result value = answer->items[answer->item_count - 1];
    value.memory = answer->memory;
    answer->memory = NULL;
    return value;
}

static void heed(struct errand *errand, zc_result *answer) {
    if (answer->type == ZC_ERROR) {
        /* A lease that may have been granted changes no data, and runs out. */
        zc_status status = answer->status == ZC_MAYBE_APPLIED ? ZC_NOT_APPLIED : answer->status;
        bool was_doubted = status != answer->status;
        settle_as_failed(errand, status, was_doubted ? "no answer in time" : answer->bytes.data);
    } else if (says(answer, "hit", 2)) {
        settle_with(errand, take_value(answer));
    } else if (says(answer, "none", 1)) {
        settle_with(errand, (zc_result){.status = ZC_NOT_FOUND});
    } else if (says(answer, "wait", 2)) {
        errand->since = numeral_in(answer);
        replace_value(errand, (zc_result){.status = ZC_NOT_FOUND});
    } else if (says(answer, "load", 2) || says(answer, "refresh", 3)) {
        errand->token = numeral_in(answer);
        errand->stage = ERRAND_GRANTED;
        bool is_refresh = answer->item_count == 3;
        replace_value(errand,
                      is_refresh ? take_value(answer) : (zc_result){.status = ZC_NOT_FOUND});
    } else {
        settle_as_failed(errand, ZC_REFUSED, "the node's answer to ZC.FETCH is not understood");
    }
}

static void ask(zc_load *load) {
    for (size_t i = 0; i < load->count; i++) {
        struct errand *errand = &load->errands[i];
        load->ops[i] = begin_command(errand, "ZC.FETCH", "NOWAIT");
        add_option(&load->ops[i], errand, "LEASE", load->lease_ms.text);
        add_option(&load->ops[i], errand, "REFRESH", load->refresh_ms.text);
        add_option(&load->ops[i], errand, "SINCE", errand->since.text);
    }
    client_run_step(load->client, load->ops, load->count, load->answers, spent_us(load));

    load->granted_count = 0;
    for (size_t i = 0; i < load->count; i++) {
        heed(&load->errands[i], &load->answers[i]);
        if (load->errands[i].stage != ERRAND_GRANTED) continue;
        struct errand granted = load->errands[i];
        load->errands[i] = load->errands[load->granted_count];
        load->errands[load->granted_count] = granted;
        load->granted_keys[load->granted_count++] = granted.key;
    }
    zc_results_free(load->answers, load->count);
}

static zc_status keep_found(zc_load *load, size_t index, zc_bytes value, uint64_t ttl_ms) {
    if (index >= load->granted_count)
        return fail_with(ZC_INVALID, "index %zu is past the load's %zu keys", index,
                         load->granted_count);
    if (value.length && !value.data)
        return fail_with(ZC_INVALID, "a value has a length, but its data is NULL");
    char *copy = value.length < SIZE_MAX ? malloc(value.length + 1) : NULL;
    if (!copy) return fail_for_resources();
    if (value.length) memcpy(copy, value.data, value.length);
    copy[value.length] = '\0';

    struct errand *errand = &load->errands[index];
    replace_value(errand,
                  (zc_result){.type = ZC_BYTES, .bytes = {copy, value.length}, .memory = copy});
    errand->ttl_ms = numeral_of(ttl_ms);
    errand->stage = ERRAND_FOUND;
    return ZC_OK;
}

zc_status zc_load_found(zc_load *load, size_t index, zc_bytes value, uint64_t ttl_ms) {
    if (!load) return fail_with(ZC_INVALID, "the load is NULL");
    zc_status status = keep_found(load, index, value, ttl_ms);
    load->has_lost_value |= status != ZC_OK;
    return status;
}

/* Settles a granted errand, and returns the command that ends its lease. */
static zc_op conclude(const zc_load *load, struct errand *errand, bool has_failed) {
    zc_op op = begin_command(errand, "ZC.ABANDON", errand->token.text);
    if (errand->stage == ERRAND_FOUND) {
        errand->stage = ERRAND_SETTLED;
        if (errand->value->bytes.length > MAX_VALUE_BYTES) return op;
        errand->words[0] = zc_text("ZC.FILL");
        errand->words[op.word_count++] = errand->value->bytes;
        add_option(&op, errand, "PX", errand->ttl_ms.text);
    } else if (has_failed) {
        settle_as_failed(errand, ZC_LOAD_FAILED, "the load function failed");
    } else {
        settle_with(errand, (zc_result){.status = ZC_NOT_FOUND});
        add_option(&op, errand, "MISSING", *load->missing_ms.text ? load->missing_ms.text : "0");
    }
    return op;
}

/* What was loaded goes to the caller, whether or not the cluster takes it. */
static void load_granted(zc_load *load) {
    const zc_loader *loader = load->loader;
    size_t count = load->granted_count;
    load->has_lost_value = false;
    uint64_t paused_us = system_now_us();
    bool has_failed = loader->load(loader->context, load->granted_keys, count, load) != 0;
    load->started_us += system_now_us() - paused_us;
    for (size_t i = 0; i < count; i++)
        load->ops[i] = conclude(load, &load->errands[i], has_failed || load->has_lost_value);
    client_run_step(load->client, load->ops, count, load->answers, spent_us(load));
    zc_results_free(load->answers, count);
}

static void drop_settled(zc_load *load) {
    size_t kept = 0;
    for (size_t i = 0; i < load->count; i++)
        if (load->errands[i].stage != ERRAND_SETTLED) load->errands[kept++] = load->errands[i];
    load->count = kept;
}

/* A waiter stops short of its deadline: a request that ran out of time would end the connection,
 * and a lease that came so late could not be filled. */
static void run_errands(zc_load *load) {
    uint64_t timeout_us = client_timeout_ms(load->client) * 1000;
    uint64_t patience_us = timeout_us - MIN(timeout_us / 4, MOST_RESERVE_US);
    for (uint64_t pause_us = FIRST_PAUSE_US; load->count > 0;) {
        ask(load);
        if (load->granted_count > 0) load_granted(load);
        drop_settled(load);
        if (load->granted_count == 0 && load->count > 0) {
            uint64_t used_us = spent_us(load), left_us = patience_us - MIN(used_us, patience_us);
            nanosleep(&(struct timespec){.tv_nsec = (long)MIN(pause_us, left_us) * 1000}, NULL);
            pause_us = MIN(2 * pause_us, LONGEST_PAUSE_US);
        }
        if (spent_us(load) >= patience_us) break;
    }
    for (size_t i = 0; i < load->count; i++)
        settle_as_failed(&load->errands[i], ZC_NOT_APPLIED,
                         "another caller was still loading the key when the time ran out");
}

static bool needs_errand(const zc_loader *loader, const zc_result *value) {
    return value->status == ZC_NOT_FOUND || (value->status == ZC_OK && value->integer >= 0 &&
                                             (uint64_t)value->integer < loader->refresh_ahead_ms);
}

/* False if there is no memory for it. */
static bool load_missing(zc_client *client, const zc_bytes *keys, const zc_loader *loader,
                         zc_result *values, size_t errand_count, uint64_t started_us) {
    zc_load load = {.client = client,
                    .loader = loader,
                    .started_us = started_us,
                    .lease_ms = numeral_of(loader->lease_ms),
                    .refresh_ms = numeral_of(loader->refresh_ahead_ms),
                    .missing_ms = numeral_of(loader->not_found_ms),
                    .errands = calloc(errand_count, sizeof *load.errands),
                    .ops = calloc(errand_count, sizeof *load.ops),
                    .answers = calloc(errand_count, sizeof *load.answers),
                    .granted_keys = calloc(errand_count, sizeof *load.granted_keys)};
    bool has_memory = load.errands && load.ops && load.answers && load.granted_keys;
    for (size_t i = 0; has_memory && load.count < errand_count; i++)
        if (needs_errand(loader, &values[i]))
            load.errands[load.count++] = (struct errand){.key = keys[i], .value = &values[i]};
    run_errands(&load);
    free(load.errands);
    free(load.ops);
    free(load.answers);
    free(load.granted_keys);
    return has_memory;
}

/* Gives every result the failure that zc_error tells of. */
static zc_status fail_all(zc_status status, zc_result *values, size_t count) {
    for (size_t i = 0; values && i < count; i++) values[i] = translate_failure(status, zc_error());
    return status;
}

static zc_status check_loading(const zc_client *client, const zc_bytes *keys, size_t count,
                               const zc_loader *loader) {
    if (client_check(client) != ZC_OK) return ZC_INVALID;
    if (count && !keys) return fail_with(ZC_INVALID, "the keys are NULL");
    if (!loader) return fail_with(ZC_INVALID, "the loader is NULL");
    if (fail_unless_sized(loader, sizeof *loader, sizeof *loader, "zc_loader") != ZC_OK)
        return ZC_INVALID;
    return loader->load ? ZC_OK : fail_with(ZC_INVALID, "the loader's load function is NULL");
}

/* `reads` has room for an operation a key. */
static zc_status get_or_load(zc_client *client, const zc_bytes *keys, size_t count,
                             const zc_loader *loader, zc_op *reads, zc_result *values) {
    for (size_t i = 0; i < count; i++) reads[i] = (zc_op){ZC_GET_WITH_TTL, .key = keys[i]};
    uint64_t started_us = system_now_us();
    zc_batch(client, reads, count, values);
    size_t errand_count = 0;
    for (size_t i = 0; i < count; i++) errand_count += needs_errand(loader, &values[i]);
    if (errand_count && !load_missing(client, keys, loader, values, errand_count, started_us)) {
        zc_results_free(values, count);
        return fail_all(fail_for_resources(), values, count);
    }

    zc_status status = ZC_OK;
    for (size_t i = 0; i < count; i++) {
        values[i].integer = 0;
        if (status == ZC_OK && values[i].type == ZC_ERROR)
            status = fail_with(values[i].status, "%s", values[i].bytes.data);
    }
    return status;
}

zc_status zc_get_or_load(zc_client *client, zc_bytes key, const zc_loader *loader,
                         zc_result *value) {
    if (check_loading(client, &key, 1, loader) != ZC_OK) return fail_all(ZC_INVALID, value, 1);
    zc_op read;
    zc_result unwanted, *place = value ? value : &unwanted;
    get_or_load(client, &key, 1, loader, &read, place);
    if (!value) zc_results_free(place, 1);
    return place->status;
}

zc_status zc_get_or_load_many(zc_client *client, const zc_bytes *keys, size_t count,
                              const zc_loader *loader, zc_result *values) {
    if (check_loading(client, keys, count, loader) != ZC_OK)
        return fail_all(ZC_INVALID, values, count);
    if (count == 0) return ZC_OK;
    zc_op *reads = calloc(count, sizeof *reads);
    zc_result *places = values ? values : calloc(count, sizeof *places);
    zc_status status = reads && places ? get_or_load(client, keys, count, loader, reads, places)
                                       : fail_all(fail_for_resources(), values, count);
    if (!values) {
        zc_results_free(places, count);
        free(places);
    }
    free(reads);
    return status;
}
