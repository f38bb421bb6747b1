/* The bench command: what this machine gets from the cluster, at no risk to its entries. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/random.h>

#include "client/cli/bench/traffic.h"
#include "client/cli/commands.h"
#include "client/cli/print/output.h"
#include "client/cli/print/table.h"
#include "proto/base/units.h"

#define MAX_BYTES_IN_FLIGHT (1024 * MIB)
#define SPARE_TTL_MS (10ULL * 60 * 1000)

static const struct {
    const char *name;
    zc_kind kind;
} tests[] = {{"set", ZC_SET}, {"get", ZC_GET}};

static const struct {
    const char *key, *heading;
    double share;
} percentiles[] = {{"p50_us", "MEDIAN", 0.5}, {"p99_us", "99%", 0.99}, {"max_us", "SLOWEST", 1}};

/* The number after `label` in the text of INFO, or 0. */
static uint64_t figure_in(const zc_result *info, const char *label) {
    const char *found = info->bytes.data ? strstr(info->bytes.data, label) : NULL;
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

/* Errs on the high side: sizes are rounded up, the table grows, and memory comes in pages. */
static uint64_t bytes_needed(const struct traffic *traffic) {
    uint64_t entry_bytes = TRAFFIC_KEY_BYTES + traffic->value.length + 64;
    return (traffic->key_count + 1) * (entry_bytes + entry_bytes / 4) + MIB;
}

static enum exit_status check_room(struct cli *cli, const struct traffic *traffic) {
    zc_result info;
    zc_status status = zc_run(cli->client, &(zc_op){.kind = ZC_STATISTICS}, &info);
    uint64_t used = figure_in(&info, "\nused_memory:"), limit = figure_in(&info, "\nmaxmemory:");
    uint64_t entries = figure_in(&info, "\ndb0:keys=");
    uint64_t max_entries = figure_in(&info, "\nzcache_max_entries:");
    zc_results_free(&info, 1);
    if (status != ZC_OK) return fail_call(cli, status);
    if (cli->options[OPTION_FORCE].given) return EXIT_DONE;

    if (limit && used + bytes_needed(traffic) > limit)
        return fail(cli, EXIT_FAILED,
                    "the test needs about %s and %s is free, so it could evict entries; lower "
                    "--keys or --value-size, or add --force",
                    units_format_size(bytes_needed(traffic)).text,
                    units_format_size(limit - MIN(used, limit)).text);
    if (max_entries && entries + traffic->key_count > max_entries)
        return fail(cli, EXIT_FAILED,
                    "the cache has room for %" PRIu64 " more entries, so the test would evict "
                    "some; lower --keys, or add --force",
                    max_entries - MIN(entries, max_entries));
    return EXIT_DONE;
}

static double rate_of(const struct traffic_figures *figures) {
    return round((double)figures->operations / figures->seconds);
}

static void write_json(struct json_writer *json, const struct traffic_figures *figures) {
    json_begin_object(json);
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        json_begin_object(json_key(json, tests[i].name));
        json_unsigned(json_key(json, "ops"), figures[i].operations);
        json_unsigned(json_key(json, "misses"), figures[i].misses);
        json_double(json_key(json, "ops_per_s"), rate_of(&figures[i]));
        for (size_t j = 0; j < COUNT_OF(percentiles); j++)
            json_double(json_key(json, percentiles[j].key),
                        round(latencies_percentile_us(&figures[i].calls, percentiles[j].share)));
        json_end_object(json);
    }
    json_end_object(json);
}

static void print_table(struct buffer *out, const struct traffic *traffic,
                        const struct traffic_figures *figures) {
    buffer_printf(out, "Keys: %" PRIu64 "  Value: %s  Threads: %zu  Batch: %zu\n\n",
                  traffic->key_count, units_format_size(traffic->value.length).text,
                  traffic->thread_count, traffic->batch);
    struct text_table table = {.alignments = "lrrrrr"};
    table_add(&table, "TEST");
    table_add(&table, "OPS/S");
    table_add(&table, "MISSES");
    for (size_t j = 0; j < COUNT_OF(percentiles); j++)
        table_add(&table, "%s CALL", percentiles[j].heading);
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        table_add(&table, "%s", tests[i].name);
        table_add(&table, "%.0f", rate_of(&figures[i]));
        table_add(&table, "%" PRIu64, figures[i].misses);
        for (size_t j = 0; j < COUNT_OF(percentiles); j++)
            table_add(&table, "%.3f ms",
                      latencies_percentile_us(&figures[i].calls, percentiles[j].share) / 1000);
    }
    table_finish(&table, out);
}

/* Interrupts wait until the keys are deleted, and then end the program as usual. */
static bool measure_and_clean_up(struct traffic *traffic, struct traffic_figures *figures) {
    sigset_t before;
    sigemptyset(&traffic->interrupts);
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction action;
        sigaction(signals[i], NULL, &action);
        if (action.sa_handler != SIG_IGN) sigaddset(&traffic->interrupts, signals[i]);
    }
    pthread_sigmask(SIG_BLOCK, &traffic->interrupts, &before);

    bool measured = traffic_store_all(traffic);
    for (size_t i = 0; measured && i < COUNT_OF(tests); i++)
        measured = traffic_measure(traffic, tests[i].kind, &figures[i]);
    bool cleaned = traffic_delete_all(traffic);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return measured && cleaned;
}

enum exit_status run_bench(struct cli *cli) {
    const struct option_value *options = cli->options;
    struct traffic traffic = {
        .client = cli->client,
        .key_count = options[OPTION_KEYS].number,
        .duration_ms = options[OPTION_DURATION].number,
        .ttl_ms = COUNT_OF(tests) * options[OPTION_DURATION].number + SPARE_TTL_MS,
        .thread_count = options[OPTION_THREADS].number,
        .batch = options[OPTION_BATCH].number,
        .value.length = options[OPTION_VALUE_SIZE].number,
    };
    if (traffic.thread_count * traffic.batch * traffic.value.length > MAX_BYTES_IN_FLIGHT)
        return fail(cli, EXIT_WRONG_USE,
                    "over %s would be in flight; lower --threads, --batch or --value-size",
                    units_format_size(MAX_BYTES_IN_FLIGHT).text);
    if (getentropy(&traffic.name, sizeof traffic.name) != 0)
        return fail(cli, EXIT_FAILED, "the system gives no random bytes to name the keys with");
    enum exit_status status = check_room(cli, &traffic);
    if (status != EXIT_DONE) return status;

    char *value = memset(must_allocate(traffic.value.length + 1), 'v', traffic.value.length);
    traffic.value.data = value;
    struct traffic_figures figures[COUNT_OF(tests)];
    if (!measure_and_clean_up(&traffic, figures))
        status = fail(cli, EXIT_FAILED, "%s", traffic.error);
    else if (cli->json)
        write_json(cli->json, figures);
    else
        print_table(&cli->out, &traffic, figures);
    free(value);
    return status;
}
