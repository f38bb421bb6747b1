/* The commands on the cluster itself: status, leader and cluster reset. */
#include "client/cli/monitor/cluster.h"

#include <inttypes.h>

#include "client/cli/commands.h"
#include "client/cli/connect.h"
#include "client/cli/print/figures.h"
#include "client/cli/print/output.h"
#include "proto/base/text.h"
#include "proto/base/units.h"

/* NULL past the last. */
static const struct json_value *node_at(const struct json_value *status, size_t index) {
    return json_item(json_member(status, "nodes"), index);
}

/* So that a script finds "leader": null whenever there is no leader to use. */
static void write_no_status(struct json_writer *json, const char *cause) {
    json_begin_object(json);
    json_null(json_key(json, "leader"));
    json_null(json_key(json, "epoch"));
    json_begin_array(json_key(json, "nodes"));
    json_end_array(json);
    json_text(json_key(json, "error"), cause);
    json_end_object(json);
}

/* Returns NULL once it has said why there is no status. */
static struct json_value *fetch_status(struct cli *cli) {
    struct json_value *status;
    zc_status called = run_for_json(cli, (zc_op){.kind = ZC_CLUSTER_STATUS}, &status);
    if (status) return status;

    const char *cause = called == ZC_OK ? "the node's status is not JSON" : zc_error();
    if (cli->json) write_no_status(cli->json, cause);
    if (called == ZC_OK)
        fail(cli, EXIT_FAILED, "%s", cause);
    else
        fail_call(cli, called);
    return NULL;
}

static void add_uptime(struct text_table *table, const struct json_value *node) {
    uint64_t uptime_s;
    if (!number_in(node, "uptime_s", &uptime_s))
        table_add(table, "-");
    else
        table_add(table, "%s", uptime_s ? units_format_time(uptime_s * 1000).text : "0s");
}

/* A node's id is its address unless the operator chose one. */
static bool ids_are_addresses(const struct json_value *status) {
    const struct json_value *node;
    for (size_t i = 0; (node = node_at(status, i)); i++)
        if (strcmp(text_or_dash(node, "id"), text_or_dash(node, "address")) != 0) return false;
    return true;
}

static void print_nodes(struct buffer *out, const struct json_value *status) {
    static const char *const headings[] = {"NODE",    "ADDRESS", "ROLE",      "SEQUENCE", "IN SYNC",
                                           "ENTRIES", "MEMORY",  "HIT RATIO", "UPTIME"};
    static const char alignments[] = "lllrlrrrr";
    size_t skipped = ids_are_addresses(status) ? 1 : 0;
    struct text_table table = {.alignments = alignments + skipped};
    table_add_row(&table, headings + skipped);

    const struct json_value *node;
    for (size_t i = 0; (node = node_at(status, i)); i++) {
        if (!skipped) table_add(&table, "%s", text_or_dash(node, "id"));
        table_add(&table, "%s", text_or_dash(node, "address"));
        table_add(&table, "%s", text_or_dash(node, "role"));
        add_count(&table, node, "sequence");
        table_add(&table, "%s", json_is_true(json_member(node, "in_sync")) ? "yes" : "no");
        add_count(&table, node, "entries");
        add_memory(&table, node);
        add_hit_ratio(&table, node);
        add_uptime(&table, node);
    }
    table_finish(&table, out);
}

void print_status_summary(struct buffer *out, const struct json_value *status) {
    const char *leader = text_in(status, "leader"), *waiting = text_in(status, "waiting_for");
    print_line(out, "Leader", leader ? leader : "none");
    uint64_t epoch;
    if (number_in(status, "epoch", &epoch)) buffer_printf(out, "Epoch: %" PRIu64 "\n", epoch);
    print_line(out, "ZooKeeper", text_or_dash(status, "zookeeper"));
    if (!leader) print_line(out, "Answered by", text_or_dash(status, "answered_by"));
    if (waiting) print_line(out, "Waiting for", waiting);
}

static void print_notes(struct buffer *out, const struct json_value *status) {
    size_t printed = 0;
    const struct json_value *node;
    for (size_t i = 0; (node = node_at(status, i)); i++) {
        const char *note = text_in(node, "note");
        const char *shown_already = text_in(status, "waiting_for");
        if (!note || (shown_already && strstr(note, shown_already))) continue;
        if (printed++ == 0) buffer_append(out, SLICE("\n"));
        print_line(out, text_or_dash(node, "id"), note);
    }
}

enum exit_status run_status(struct cli *cli) {
    struct json_value *status = fetch_status(cli);
    if (!status) return EXIT_FAILED;
    if (cli->json) {
        json_copy(cli->json, status);
    } else {
        print_status_summary(&cli->out, status);
        buffer_append(&cli->out, SLICE("\n"));
        print_nodes(&cli->out, status);
        print_notes(&cli->out, status);
    }
    bool has_leader = text_in(status, "leader") != NULL;
    json_free(status);
    return has_leader ? EXIT_DONE : EXIT_FAILED;
}

static const struct json_value *find_leader(const struct json_value *status) {
    const char *leader = text_in(status, "leader");
    const struct json_value *node;
    for (size_t i = 0; leader && (node = node_at(status, i)); i++)
        if (strcmp(text_or_dash(node, "id"), leader) == 0) return node;
    return NULL;
}

enum exit_status run_leader(struct cli *cli) {
    struct json_value *status = fetch_status(cli);
    if (!status) return EXIT_FAILED;
    const struct json_value *leader = find_leader(status);
    if (!leader) {
        static const char cause[] = "the cluster has no leader; zcache status says why";
        if (cli->json) write_no_status(cli->json, cause);
        fail(cli, EXIT_FAILED, cause);
    } else if (cli->json) {
        json_copy(cli->json, leader);
    } else {
        text_append_escaped(&cli->out, slice_of(text_or_dash(leader, "address")));
        buffer_append(&cli->out, SLICE("\n"));
    }
    json_free(status);
    return leader ? EXIT_DONE : EXIT_FAILED;
}

enum exit_status run_cluster_reset(struct cli *cli) {
    const zc_bytes words[] = {zc_text("ZC.RESET"), zc_text("FORCE")};
    size_t count = cli->options[OPTION_FORCE].given ? 2 : 1;
    zc_status status = zc_command(cli->client, words, count, NULL);
    if (status != ZC_OK) return fail_call(cli, status);
    if (cli->json) {
        json_begin_object(cli->json);
        json_bool(json_key(cli->json, "reset"), true);
        json_end_object(cli->json);
    } else {
        buffer_printf(&cli->out,
                      "The cluster starts afresh; zcache status shows its new leader.\n");
    }
    return EXIT_DONE;
}
