/* The command query-stats. */
#include <stdlib.h>

#include "client/cli/commands.h"
#include "client/cli/connect.h"
#include "client/cli/print/figures.h"
#include "client/cli/print/output.h"

static double ms_in(const struct json_value *object, const char *key) {
    struct buffer written = written_form(json_member(object, key));
    double ms = strtod(written.bytes, NULL);
    buffer_free(&written);
    return ms;
}

static void print_longest(struct buffer *out, const struct json_value *stats) {
    const struct json_value *longest = json_member(stats, "longest");
    const char *query = text_in(longest, "query");
    buffer_printf(out, "Threshold: %.15g ms\n", ms_in(stats, "threshold_ms"));
    print_line(out, "Longest query", query ? query : "none above the threshold");
    if (query) buffer_printf(out, "It took: %.2f ms\n", ms_in(longest, "ms"));
}

static void add_times(struct text_table *table, const char *label, const struct json_value *times) {
    table_add(table, "%s", label);
    add_count(table, times, "count");
    table_add(table, "%.2f", ms_in(times, "total_ms"));
    table_add(table, "%.2f", ms_in(times, "average_ms"));
}

static void print_times(struct buffer *out, const struct json_value *stats) {
    struct text_table table = {.alignments = "lrrr"};
    table_add_row(&table, (const char *[]){"PLAN", "QUERIES", "TOTAL MS", "AVERAGE MS"});
    add_times(&table, "with an index", json_member(stats, "optimized"));
    add_times(&table, "without", json_member(stats, "unoptimized"));
    buffer_append(out, SLICE("\n"));
    table_finish(&table, out);
}

static void print_fields(struct buffer *out, const struct json_value *fields) {
    if (!json_item(fields, 0)) return;
    struct text_table table = {.alignments = "lrr"};
    table_add_row(&table, (const char *[]){"WORTH INDEXING", "QUERIES", "TOTAL MS"});
    const struct json_value *field;
    for (size_t i = 0; (field = json_item(fields, i)); i++) {
        table_add(&table, "%s", text_or_dash(field, "field"));
        add_count(&table, field, "queries");
        table_add(&table, "%.2f", ms_in(field, "total_ms"));
    }
    buffer_append(out, SLICE("\n"));
    table_finish(&table, out);
}

static enum exit_status show(struct cli *cli, struct json_value *stats) {
    if (!stats) return fail(cli, EXIT_FAILED, "the node's statistics are not JSON");
    if (cli->json) {
        json_copy(cli->json, stats);
    } else {
        print_longest(&cli->out, stats);
        print_times(&cli->out, stats);
        print_fields(&cli->out, json_member(stats, "worth_indexing"));
    }
    json_free(stats);
    return EXIT_DONE;
}

enum exit_status run_query_stats(struct cli *cli) {
    const struct option_value *threshold = &cli->options[OPTION_THRESHOLD];
    zc_op change = {ZC_QUERY_THRESHOLD, .amount = (int64_t)threshold->number};
    zc_status status = threshold->given ? zc_run(cli->client, &change, NULL) : ZC_OK;
    if (status != ZC_OK) return fail_call(cli, status);

    zc_op op = {.kind = cli->options[OPTION_RESET].given ? ZC_QUERY_RESET : ZC_QUERY_STATS};
    struct json_value *stats;
    status = run_for_json(cli, op, &stats);
    return status == ZC_OK ? show(cli, stats) : fail_call(cli, status);
}
