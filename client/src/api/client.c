/* A handle's life, and the calls through it: they check arguments, become jobs, and explain their
 * failures. */
#include "client/src/api/client.h"

#include <stdlib.h>

#include "client/src/api/settings.h"
#include "client/src/io/hub.h"
#include "client/src/io/system.h"
#include "client/src/operations/spares.h"
#include "client/src/operations/translate.h"

enum { DEFAULT_TIMEOUT_MS = 10000 };

struct zc_client {
    struct hub *hub;
    struct near_cache *near; /* the hub's, or NULL */
    struct hub_account account;
    uint64_t timeout_ms;
    char cache[MAX_NAME_BYTES + 1];
};

const char *zc_version(void) {
    return ZCACHE_VERSION;
}

/* A cancelled thread would leave the others with a lock or a role that nobody gives back. */
static int defer_cancellation(void) {
    int before;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
    return before;
}

zc_status client_check(const zc_client *client) {
    if (client && !hub_is_inherited(client->hub)) return ZC_OK;
    fail_with(ZC_INVALID, client ? "this client was opened before fork(); open another in the child"
                                 : "the client is NULL");
    return ZC_INVALID;
}

uint64_t client_timeout_ms(const zc_client *client) {
    return client->timeout_ms;
}

/* Keeps what `model` has for a setting that is not given. */
static zc_status make_handle(const zc_client *model, const char *cache, uint64_t timeout_ms,
                             zc_client **handle) {
    if (!cache) cache = model->cache;
    if (strlen(cache) > MAX_NAME_BYTES)
        return fail_with(ZC_INVALID, "a cache's name is at most %d bytes long", MAX_NAME_BYTES);
    *handle = malloc(sizeof **handle);
    if (!*handle) return fail_for_resources();
    **handle = (zc_client){.hub = model->hub,
                           .near = model->near,
                           .timeout_ms = timeout_ms ? MIN(timeout_ms, LONGEST_TIMEOUT_MS)
                                                    : model->timeout_ms};
    memcpy((*handle)->cache, cache, strlen(cache) + 1);
    return ZC_OK;
}

static zc_status open_hub(const zc_options *options, struct tls_credentials *tls, uint64_t slack_ms,
                          zc_client *model) {
    struct address parsed[MAX_NODES];
    size_t count;
    if (settings_parse_nodes(options, parsed, &count) != ZC_OK) return ZC_INVALID;

    struct address_text texts[MAX_NODES];
    const char *addresses[MAX_NODES] = {0};
    for (size_t i = 0; i < count; i++) {
        texts[i] = address_format(&parsed[i]);
        addresses[i] = texts[i].text;
    }
    struct driver *driver = driver_open(options, tls, addresses, count, slack_ms * 1000);
    model->hub = driver ? hub_open(driver, options->max_queued_bytes) : NULL;
    if (!model->hub) return fail_for_resources();
    model->near = driver_near(driver);
    return ZC_OK;
}

static zc_status open_client(const zc_options *options, struct tls_credentials *shared_tls,
                             uint64_t slack_ms, zc_client **client) {
    zc_options settled;
    struct tls_credentials *tls = tls_credentials_retain(shared_tls);
    zc_client model = {.timeout_ms = DEFAULT_TIMEOUT_MS};
    zc_status status = settings_settle(options, &settled);
    if (status == ZC_OK && !tls) status = settings_load_tls(&settled, &tls);
    if (status == ZC_OK) status = open_hub(&settled, tls, slack_ms, &model);
    tls_credentials_release(tls);
    if (status == ZC_OK) status = make_handle(&model, settled.cache, settled.timeout_ms, client);
    if (status != ZC_OK && model.hub) hub_release(model.hub);
    return status;
}

zc_status zc_open(const zc_options *options, zc_client **client) {
    if (!client) return fail_with(ZC_INVALID, "zc_open needs a place for the client");
    *client = NULL;
    return open_client(options, NULL, 0, client);
}

zc_status client_open_sibling(const zc_client *client, uint64_t slack_ms, zc_client **sibling) {
    *sibling = NULL;
    if (client_check(client) != ZC_OK) return ZC_INVALID;
    struct destination same = hub_destination(client->hub);
    same.options.cache = client->cache;
    same.options.timeout_ms = client->timeout_ms + slack_ms;
    return open_client(&same.options, same.tls, slack_ms, sibling);
}

zc_status zc_share(zc_client *client, const char *cache, uint64_t timeout_ms, zc_client **handle) {
    if (!handle) return fail_with(ZC_INVALID, "zc_share needs a place for the handle");
    *handle = NULL;
    zc_status status = client_check(client);
    if (status == ZC_OK) status = make_handle(client, cache, timeout_ms, handle);
    if (status == ZC_OK) hub_retain(client->hub);
    return status;
}

static void drain(zc_client *client, bool closing) {
    if (!client || hub_is_inherited(client->hub)) return;
    int cancellation = defer_cancellation();
    if (hub_drain(client->hub, &client->account, closing) && closing) {
        hub_release(client->hub);
        free(client);
        spares_free();
    }
    pthread_setcancelstate(cancellation, NULL);
}

void zc_wait(zc_client *client) {
    drain(client, false);
}

void zc_close(zc_client *client) {
    drain(client, true);
}

static zc_status check_call(const zc_client *client, const zc_op *ops, size_t count) {
    if (client_check(client) != ZC_OK) return ZC_INVALID;
    if (count && !ops) return fail_with(ZC_INVALID, "the operations are NULL");
    for (size_t i = 0; i < count; i++) {
        const char *fault = translate_check(&ops[i]);
        if (fault && count == 1) return fail_with(ZC_INVALID, "%s", fault);
        if (fault) return fail_with(ZC_INVALID, "ops[%zu]: %s", i, fault);
    }
    return ZC_OK;
}

static uint64_t time_left_us(const zc_client *client, uint64_t spent_us) {
    uint64_t timeout_us = client->timeout_ms * 1000;
    return timeout_us - MIN(spent_us, timeout_us);
}

static zc_status summarize(const zc_result *results, size_t count) {
    const zc_result *worst = NULL;
    for (size_t i = 0; i < count; i++) {
        if (results[i].type != ZC_ERROR) continue;
        if (!worst || (results[i].status == ZC_MAYBE_APPLIED && worst->status != ZC_MAYBE_APPLIED))
            worst = &results[i];
    }
    return worst ? fail_with(worst->status, "%s", worst->bytes.data) : ZC_OK;
}

zc_status client_run_step(zc_client *client, const zc_op *ops, size_t count, zc_result *results,
                          uint64_t spent_us) {
    if (check_call(client, ops, count) != ZC_OK) {
        for (size_t i = 0; i < count; i++) results[i] = translate_failure(ZC_INVALID, zc_error());
        return ZC_INVALID;
    }
    if (count == 0) return ZC_OK;

    size_t served = 0;
    if (client->near)
        served =
            near_answer(client->near, client->cache, ops, count, results, system_now_or_later_us());
    if (served == count) return ZC_OK;

    uint64_t now_us = system_now_us();
    struct submission submission = {.job = {ops, results, count, client->cache,
                                            .deadline_us = now_us + time_left_us(client, spent_us),
                                            .served = served}};
    int cancellation = defer_cancellation();
    hub_run(client->hub, &submission, now_us);
    pthread_setcancelstate(cancellation, NULL);
    return summarize(results, count);
}

zc_status zc_batch(zc_client *client, const zc_op *ops, size_t count, zc_result *results) {
    if (results || count == 0) return client_run_step(client, ops, count, results, 0);
    zc_result *unwanted = calloc(count, sizeof *unwanted);
    if (!unwanted) return fail_for_resources();
    zc_status status = client_run_step(client, ops, count, unwanted, 0);
    zc_results_free(unwanted, count);
    free(unwanted);
    return status;
}

zc_status zc_run(zc_client *client, const zc_op *op, zc_result *result) {
    zc_result unwanted, *place = result ? result : &unwanted;
    client_run_step(client, op, 1, place, 0);
    if (!result) zc_results_free(place, 1);
    return place->status;
}

zc_status zc_submit(zc_client *client, const zc_op *ops, size_t count, zc_callback *done,
                    void *context) {
    if (check_call(client, ops, count) != ZC_OK) return ZC_INVALID;
    if (count == 0) return fail_with(ZC_INVALID, "zc_submit needs at least one operation");

    size_t own_size = sizeof(struct submission) + count * sizeof(zc_result);
    size_t size = own_size + translate_copy_size(ops, count);
    struct submission *submission = malloc(size);
    if (!submission) return fail_for_resources();
    const zc_op *copies = translate_copy(ops, count, (char *)submission + own_size);
    uint64_t now_us = system_now_us();
    *submission = (struct submission){{copies, (zc_result *)(submission + 1), count, client->cache,
                                       .deadline_us = now_us + time_left_us(client, 0)},
                                      .account = &client->account,
                                      .done = done,
                                      .context = context,
                                      .size = size};
    struct client_job *job = &submission->job;
    if (client->near && !near_serve(client->near, job, now_us)) near_hold(client->near, job);

    zc_status status = hub_queue(client->hub, submission);
    if (status == ZC_OK) return ZC_OK;
    if (client->near) {
        near_release(client->near, job);
        zc_results_free(job->results, count);
    }
    free(submission);
    if (status == ZC_NO_RESOURCES) return fail_for_resources();
    if (status == ZC_INVALID) return fail_with(status, "the client is closing");
    return fail_with(status, "too many asynchronous calls are waiting; let some finish, or raise "
                             "max_queued_bytes");
}

zc_status zc_near_statistics(zc_client *client, zc_near_stats *stats) {
    if (client_check(client) != ZC_OK) return ZC_INVALID;
    if (!client->near) return fail_with(ZC_INVALID, "there is no near cache; set near_max_bytes");
    if (!stats || stats->size < sizeof *stats)
        return fail_with(ZC_INVALID, "set the size to sizeof(zc_near_stats)");
    size_t size = stats->size;
    *stats = near_statistics(client->near);
    stats->size = size;
    return ZC_OK;
}
