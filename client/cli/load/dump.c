/* The command dump. load_json.c reads its lines back. */
#include "client/cli/commands.h"
#include "client/cli/data/hash_json.h"
#include "client/cli/data/walk.h"
#include "client/cli/print/output.h"

static void write_line(struct buffer *out, zc_entry entry) {
    struct json_writer *json = json_writer_new(out);
    json_begin_object(json);
    json_bytes(json_key(json, "key"), entry.key);
    if (entry.hash)
        json_hash(json_key(json, "fields"), entry.hash);
    else
        json_bytes(json_key(json, "value"), entry.value);
    json_key(json, "expires_unix_ms");
    if (entry.expires_unix_ms)
        json_unsigned(json, entry.expires_unix_ms);
    else
        json_null(json);
    json_unsigned(json_key(json, "generation"), entry.generation);
    json_end_object(json);
    json_writer_free(json);
    buffer_append(out, SLICE("\n"));
}

enum exit_status run_dump(struct cli *cli) {
    /* A dump is JSON already, and nothing but entries may get into it. */
    json_writer_free(cli->json);
    cli->json = NULL;

    unsigned generation = (unsigned)cli->options[OPTION_GENERATION].number;
    struct walk walk = {.op = {.kind = ZC_DUMP, .generation = generation}};
    while (output_flush(cli) && walk_next(cli, &walk))
        for (size_t i = 0; i < walk.page.item_count; i++)
            write_line(&cli->out, zc_entry_at(&walk.page, i));
    enum exit_status status = walk_end(cli, &walk);
    return status != EXIT_DONE && cli->has_written ? fail(cli, status, "the dump is incomplete")
                                                   : status;
}
