/* The public functions: they check arguments, turn calls into jobs, and explain failures. */
#include "client/include/zcache.h"

#include <stdlib.h>

#include "client/src/api/client.h"
#include "client/src/io/hub.h"
#include "client/src/io/system.h"
#include "client/src/operations/translate.h"
#include "election/zookeeper.h"
#include "proto/base/address.h"

enum { DEFAULT_TIMEOUT_MS = 10000, DEFAULT_STALENESS_MS = 1000 };

#define DEFAULT_MAX_QUEUED_BYTES (64 * MIB)
#define LONGEST_TIMEOUT_MS ((uint64_t)1 << 48) /* for ever, without overflow */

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

static zc_status check_option(const char *name, const char *text, const char *complaint) {
    return complaint ? fail_with(ZC_INVALID, "%s: \"%.200s\" %s", name, text, complaint) : ZC_OK;
}

static zc_status settle_near_options(zc_options *options) {
    uint64_t staleness_ms = MIN(options->near_max_staleness_ms, LONGEST_TIMEOUT_MS);
    options->near_max_staleness_ms = staleness_ms ? staleness_ms : DEFAULT_STALENESS_MS;
    if ((unsigned)options->near_strategy > ZC_NEAR_BY_TTL)
        return fail_with(ZC_INVALID, "near_strategy is no zc_near_strategy");
    const char *const *prefixes = options->near_prefixes;
    if (prefixes && options->near_strategy != ZC_NEAR_BY_PREFIX)
        return fail_with(ZC_INVALID, "near_prefixes needs the near_strategy ZC_NEAR_BY_PREFIX");
    for (size_t i = 0; prefixes && prefixes[i]; i++)
        if (i == MAX_PREFIXES || strlen(prefixes[i]) > MAX_PREFIX_BYTES)
            return fail_with(ZC_INVALID, "near_prefixes has at most %d prefixes, of %d bytes each",
                             MAX_PREFIXES, MAX_PREFIX_BYTES);
    return ZC_OK;
}

static zc_status settle_options(const zc_options *given, zc_options *options) {
    *options = (zc_options){0};
    if (given) {
        if (fail_unless_sized(given, offsetof(zc_options, tls), sizeof *given, "zc_options") !=
            ZC_OK)
            return ZC_INVALID;
        memcpy(options, given, MIN(given->size, sizeof *options));
        options->size = sizeof *options;
    }

    if (options->cluster && !*options->cluster) options->cluster = NULL;
    if (!options->nodes && !options->zookeeper) options->nodes = "127.0.0.1";
    if (!options->cluster && options->zookeeper) options->cluster = "default";
    if (!options->max_queued_bytes) options->max_queued_bytes = DEFAULT_MAX_QUEUED_BYTES;
    if (settle_near_options(options) != ZC_OK) return ZC_INVALID;

    if (options->zookeeper_auth && !*options->zookeeper_auth) options->zookeeper_auth = NULL;
    const char *complaint = zookeeper_check_auth(options->zookeeper_auth);
    if (complaint) return fail_with(ZC_INVALID, "%s", complaint);

    const char *servers = options->zookeeper, *cluster = options->cluster;
    if (servers && check_option("zookeeper", servers, zookeeper_check_servers(servers)) != ZC_OK)
        return ZC_INVALID;
    return cluster ? check_option("cluster", cluster, zookeeper_check_cluster(cluster)) : ZC_OK;
}

static zc_status open_hub(const zc_options *options, struct tls_credentials *tls, uint64_t slack_ms,
                          zc_client *model) {
    struct address parsed[MAX_NODES];
    size_t count = 0;
    if (options->nodes && check_option("nodes", options->nodes,
                                       address_parse_list(slice_of(options->nodes), DEFAULT_PORT,
                                                          parsed, MAX_NODES, &count)) != ZC_OK)
        return ZC_INVALID;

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

static zc_status load_tls(const zc_options *options, struct tls_credentials **tls) {
    struct tls_settings settings = {options->tls_cert, options->tls_key, options->tls_ca,
                                    .name = options->tls_name};
    if (!options->tls && !settings.cert && !settings.key && !settings.ca && !settings.name)
        return ZC_OK;
    struct tls_failure failure;
    *tls = tls_credentials_load(&settings, &failure);
    return *tls ? ZC_OK : fail_with(ZC_INVALID, "%s", failure.text);
}

static zc_status open_client(const zc_options *options, struct tls_credentials *shared_tls,
                             uint64_t slack_ms, zc_client **client) {
    zc_options settled;
    struct tls_credentials *tls = tls_credentials_retain(shared_tls);
    zc_client model = {.timeout_ms = DEFAULT_TIMEOUT_MS};
    zc_status status = settle_options(options, &settled);
    if (status == ZC_OK && !tls) status = load_tls(&settled, &tls);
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

    struct client_job job = {ops, results, count, .cache = client->cache};
    if (client->near && near_serve(client->near, &job, system_now_or_later_us())) return ZC_OK;

    uint64_t now_us = system_now_us();
    job.deadline_us = now_us + time_left_us(client, spent_us);
    struct submission submission = {.job = job};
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

zc_status zc_get(zc_client *client, zc_bytes key, zc_result *value) {
    return zc_run(client, &(zc_op){ZC_GET, .key = key}, value);
}

zc_status zc_set(zc_client *client, zc_bytes key, zc_bytes value, uint64_t ttl_ms) {
    return zc_run(client, &(zc_op){ZC_SET, .key = key, .value = value, .ttl_ms = ttl_ms}, NULL);
}

zc_status zc_delete(zc_client *client, zc_bytes key) {
    return zc_run(client, &(zc_op){ZC_DELETE, .key = key}, NULL);
}

zc_status zc_increment(zc_client *client, zc_bytes key, int64_t amount, int64_t *value) {
    zc_result result;
    zc_status status =
        zc_run(client, &(zc_op){ZC_INCREMENT, .key = key, .amount = amount}, &result);
    if (value && status == ZC_OK) *value = result.integer;
    zc_results_free(&result, 1);
    return status;
}

zc_status zc_get_field(zc_client *client, zc_bytes key, zc_bytes field, zc_result *value) {
    return zc_run(client, &(zc_op){ZC_GET_FIELD, key, .field = field}, value);
}

zc_status zc_get_fields(zc_client *client, zc_bytes key, zc_result *map) {
    return zc_run(client, &(zc_op){ZC_GET_FIELDS, .key = key}, map);
}

zc_status zc_set_field(zc_client *client, zc_bytes key, zc_bytes field, zc_bytes value) {
    return zc_run(client, &(zc_op){ZC_SET_FIELD, key, value, .field = field}, NULL);
}

zc_status zc_command(zc_client *client, const zc_bytes *words, size_t count, zc_result *result) {
    return zc_run(client, &(zc_op){ZC_COMMAND, .words = words, .word_count = count}, result);
}

/* The cluster refuses an empty name or statement, and says what it lacks. */
static zc_bytes text_or_empty(const char *text) {
    return zc_text(text ? text : "");
}

zc_status zc_processor_put(zc_client *client, const char *name, zc_bytes source) {
    return zc_run(client, &(zc_op){ZC_PUT_PROCESSOR, .key = text_or_empty(name), .value = source},
                  NULL);
}

zc_status zc_process(zc_client *client, const char *name, zc_bytes key, const zc_bytes *arguments,
                     size_t count, zc_result *json) {
    zc_op op = {ZC_PROCESS, key, text_or_empty(name), .words = arguments, .word_count = count};
    return zc_run(client, &op, json);
}

zc_status zc_query(zc_client *client, const char *sql, const zc_bytes *arguments, size_t count,
                   zc_result *page) {
    zc_op op = {ZC_QUERY, .value = text_or_empty(sql), .words = arguments, .word_count = count};
    return zc_run(client, &op, page);
}

zc_status zc_query_more(zc_client *client, zc_bytes cursor, zc_result *page) {
    return zc_run(client, &(zc_op){ZC_QUERY_MORE, .key = cursor}, page);
}
