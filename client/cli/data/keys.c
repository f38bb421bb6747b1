/* The commands on many keys: scan and del. */
#include <inttypes.h>
#include <stdlib.h>

#include "client/cli/commands.h"
#include "client/cli/data/walk.h"
#include "client/cli/print/output.h"

static struct walk walk_start(const char *prefix) {
    return (struct walk){.op = {.kind = ZC_SCAN, .key = zc_text(prefix)}};
}

static void print_key(struct cli *cli, zc_bytes key) {
    if (cli->json) {
        json_bytes(cli->json, key);
        return;
    }
    output_bytes(cli, key);
    buffer_append(&cli->out, cli->options[OPTION_NULL].given ? SLICE("\0") : SLICE("\n"));
}

enum exit_status run_scan(struct cli *cli) {
    const char *prefix = cli->options[OPTION_PREFIX].text;
    if (prefix && cli->word_count) return fail(cli, EXIT_WRONG_USE, "give the prefix only once");
    if (!prefix) prefix = cli->word_count ? cli->words[0] : "";
    const struct option_value *limit = &cli->options[OPTION_LIMIT];
    uint64_t wanted = limit->given ? limit->number : UINT64_MAX;

    struct walk walk = walk_start(prefix);
    if (!walk_next(cli, &walk)) return walk_end(cli, &walk);
    if (cli->json) json_begin_array(cli->json);
    do {
        for (size_t i = 0; i < walk.page.item_count && wanted; i++, wanted--)
            print_key(cli, walk.page.items[i].bytes);
    } while (wanted && output_flush(cli) && walk_next(cli, &walk));
    if (cli->json) json_end_array(cli->json);
    return walk_end(cli, &walk);
}

/* Adds the keys that existed to `deleted`, even if others fail. */
static zc_status delete_keys(struct cli *cli, const zc_result *keys, size_t count,
                             uint64_t *deleted) {
    if (count == 0) return ZC_OK;
    zc_op *ops = must_allocate_zeroed(count, sizeof *ops);
    zc_result *results = must_allocate_zeroed(count, sizeof *results);
    for (size_t i = 0; i < count; i++) ops[i] = (zc_op){.kind = ZC_DELETE, .key = keys[i].bytes};
    zc_status status = zc_batch(cli->client, ops, count, results);
    for (size_t i = 0; i < count; i++) *deleted += results[i].status == ZC_OK;
    zc_results_free(results, count);
    free(results);
    free(ops);
    return status;
}

static enum exit_status delete_named(struct cli *cli, uint64_t *deleted) {
    zc_result *keys = must_allocate_zeroed(cli->word_count, sizeof *keys);
    for (size_t i = 0; i < cli->word_count; i++) keys[i].bytes = zc_text(cli->words[i]);
    zc_status status = delete_keys(cli, keys, cli->word_count, deleted);
    free(keys);
    if (status != ZC_OK) return fail_call(cli, status);
    return *deleted ? EXIT_DONE : EXIT_ABSENT;
}

/* A load that began earlier has then either landed, where the scan finds it, or never will. */
static zc_status overtake_loads(struct cli *cli, const char *prefix) {
    const zc_bytes words[] = {zc_text("ZC.OVERTAKE"), zc_text(prefix)};
    zc_result result;
    zc_status status = zc_command(cli->client, words, COUNT_OF(words), &result);
    zc_results_free(&result, 1);
    return status;
}

static enum exit_status delete_by_prefix(struct cli *cli, const char *prefix, uint64_t *deleted) {
    if (!*prefix && !cli->options[OPTION_FORCE].given)
        return fail(cli, EXIT_WRONG_USE,
                    "an empty prefix matches every key; add --force to delete them all");
    struct walk walk = walk_start(prefix);
    walk.status = overtake_loads(cli, prefix);
    while (walk.status == ZC_OK && walk_next(cli, &walk))
        walk.status = delete_keys(cli, walk.page.items, walk.page.item_count, deleted);
    return walk_end(cli, &walk);
}

enum exit_status run_del(struct cli *cli) {
    const char *prefix = cli->options[OPTION_PREFIX].text;
    if ((prefix != NULL) == (cli->word_count > 0))
        return fail(cli, EXIT_WRONG_USE, "write either zcache del KEY... or zcache del --prefix P");

    uint64_t deleted = 0;
    enum exit_status status =
        prefix ? delete_by_prefix(cli, prefix, &deleted) : delete_named(cli, &deleted);
    if (status != EXIT_DONE && status != EXIT_ABSENT)
        return deleted ? fail(cli, status, "%" PRIu64 " keys were deleted first", deleted) : status;
    if (cli->json) {
        json_begin_object(cli->json);
        json_unsigned(json_key(cli->json, "deleted"), deleted);
        json_end_object(cli->json);
    } else {
        buffer_printf(&cli->out, "%" PRIu64 "\n", deleted);
    }
    return status;
}
