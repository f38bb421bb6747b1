/* The commands that keep processors: processor put, get, list and drop. */
#include "client/cli/commands.h"
#include "client/cli/input.h"
#include "client/cli/print/output.h"
#include "proto/base/text.h"

static struct json_writer *begin_answer(const struct cli *cli, const char *member) {
    json_begin_object(cli->json);
    json_text(json_key(cli->json, "processor"), cli->words[0]);
    return json_key(cli->json, member);
}

static enum exit_status conclude(struct cli *cli, zc_status status) {
    if (status == ZC_OK) return EXIT_DONE;
    if (status != ZC_NOT_FOUND) return fail_call(cli, status);
    return fail(cli, EXIT_ABSENT, "there is no processor \"%s\"; see zcache processor list",
                text_excerpt(slice_of(cli->words[0])).text);
}

static enum exit_status confirm(struct cli *cli, zc_status status, const char *member) {
    if (status == ZC_OK && cli->json) {
        json_bool(begin_answer(cli, member), true);
        json_end_object(cli->json);
    } else if (status == ZC_OK) {
        buffer_append(&cli->out, SLICE("OK\n"));
    }
    return conclude(cli, status);
}

static enum exit_status put(struct cli *cli, struct slice source) {
    zc_status status = zc_processor_put(cli->client, cli->words[0], bytes_of_slice(source));
    bool is_faulty = status == ZC_REFUSED && slice_starts_with(slice_of(zc_error()), SLICE("ERR"));
    enum exit_status outcome = confirm(cli, status, "stored");
    return is_faulty ? EXIT_WRONG_USE : outcome;
}

enum exit_status run_processor_put(struct cli *cli) {
    struct buffer source = {0};
    enum exit_status status = input_read_text(cli, cli->words[1], &source)
                                  ? put(cli, buffer_slice(&source))
                                  : EXIT_WRONG_USE;
    buffer_free(&source);
    return status;
}

enum exit_status run_processor_get(struct cli *cli) {
    zc_result source;
    zc_status status =
        zc_run(cli->client, &(zc_op){ZC_GET_PROCESSOR, .key = zc_text(cli->words[0])}, &source);
    if (status == ZC_OK && cli->json) {
        json_bytes(begin_answer(cli, "source"), source.bytes);
        json_end_object(cli->json);
    } else if (status == ZC_OK) {
        output_lines(cli, slice_of_bytes(source.bytes));
    }
    zc_results_free(&source, 1);
    return conclude(cli, status);
}

static void print_names(struct cli *cli, const zc_result *names) {
    if (cli->json) {
        json_result(cli->json, names);
        return;
    }
    for (size_t i = 0; i < names->item_count; i++) {
        output_bytes(cli, names->items[i].bytes);
        buffer_append(&cli->out, SLICE("\n"));
    }
}

enum exit_status run_processor_list(struct cli *cli) {
    zc_result names;
    zc_status status = zc_run(cli->client, &(zc_op){.kind = ZC_LIST_PROCESSORS}, &names);
    if (status == ZC_OK) print_names(cli, &names);
    zc_results_free(&names, 1);
    return conclude(cli, status);
}

enum exit_status run_processor_drop(struct cli *cli) {
    zc_op op = {ZC_DROP_PROCESSOR, .key = zc_text(cli->words[0])};
    return confirm(cli, zc_run(cli->client, &op, NULL), "dropped");
}
