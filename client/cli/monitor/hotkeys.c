/* The command hotkeys. */
#include "client/cli/monitor/hotkeys.h"

#include <inttypes.h>

#include "client/cli/commands.h"
#include "client/cli/print/output.h"
#include "client/cli/print/table.h"
#include "proto/base/text.h"
#include "proto/base/units.h"

void write_hot_keys(struct json_writer *json, const zc_result *hot_keys) {
    json_begin_array(json);
    for (size_t i = 0; i < hot_keys->item_count; i++) {
        zc_hot_key hot = zc_hot_key_at(hot_keys, i);
        json_begin_object(json);
        json_bytes(json_key(json, "key"), hot.key);
        json_unsigned(json_key(json, "count"), hot.count);
        json_end_object(json);
    }
    json_end_array(json);
}

void print_hot_keys(struct buffer *out, const zc_result *hot_keys) {
    struct text_table table = {.alignments = "rl"};
    table_add(&table, "COUNT");
    table_add(&table, "KEY");
    for (size_t i = 0; i < hot_keys->item_count; i++) {
        zc_hot_key hot = zc_hot_key_at(hot_keys, i);
        table_add(&table, "%" PRIu64, hot.count);
        table_add_bytes(&table, slice_of_bytes(hot.key));
    }
    table_finish(&table, out);
}

enum exit_status run_hotkeys(struct cli *cli) {
    uint64_t wanted = 10;
    if (cli->word_count && (units_parse_count(cli->words[0], &wanted) || wanted == 0))
        return fail(cli, EXIT_WRONG_USE, "\"%s\" is not a number of keys, such as 10",
                    text_excerpt(slice_of(cli->words[0])).text);

    zc_op op = {.kind = cli->options[OPTION_RESET].given ? ZC_HOT_KEYS_RESET : ZC_HOT_KEYS,
                .amount = (int64_t)wanted};
    zc_result hot_keys;
    zc_status status = zc_run(cli->client, &op, &hot_keys);
    if (status == ZC_OK && cli->json) write_hot_keys(cli->json, &hot_keys);
    if (status == ZC_OK && !cli->json) print_hot_keys(&cli->out, &hot_keys);
    zc_results_free(&hot_keys, 1);
    return status == ZC_OK ? EXIT_DONE : fail_call(cli, status);
}
