/* The commands that run Lua on the leader: process and eval. */
#include "client/cli/commands.h"
#include "client/cli/connect.h"
#include "client/cli/input.h"
#include "client/cli/print/output.h"
#include "client/cli/print/table.h"

/* Splits at the commas that have no backslash before them. */
static void split_keys(const char *list, char **room, struct buffer *words) {
    do {
        const char *key = *room;
        for (; *list && *list != ','; list++) {
            if (*list == '\\' && (list[1] == ',' || list[1] == '\\')) list++;
            *(*room)++ = *list;
        }
        *(zc_bytes *)buffer_extend(words, sizeof(zc_bytes)) =
            (zc_bytes){key, (size_t)(*room - key)};
    } while (*list++);
}

/* Runs `op` with --keys, then the command line's words from `first` on. */
static zc_status run_with_words(struct cli *cli, zc_op op, size_t first, zc_result *result) {
    const struct option_value *lists = &cli->options[OPTION_KEY_LIST];
    struct buffer key_bytes = {0}, words = {0};
    size_t most_bytes = 0;
    const char *list;
    for (size_t i = 0; (list = option_text_at(lists, i)); i++) most_bytes += strlen(list);
    char *room = buffer_reserve(&key_bytes, most_bytes);
    for (size_t i = 0; (list = option_text_at(lists, i)); i++)
        if (*list) split_keys(list, &room, &words);
    op.amount = (int64_t)(words.length / sizeof(zc_bytes));
    input_add_arguments(cli, first, &words, &op);

    zc_status status = op.kind == ZC_PROCESS_WHERE ? run_patiently(cli, &op, result)
                                                   : zc_run(cli->client, &op, result);
    buffer_free(&key_bytes);
    buffer_free(&words);
    return status;
}

static void print_each_as_json(struct cli *cli, const zc_result *result) {
    buffer_append(&cli->out, SLICE("["));
    for (size_t i = 0; i < result->item_count; i++) {
        zc_processed processed = zc_processed_at(result, i);
        buffer_printf(&cli->out, "%s{\"key\":", i ? "," : "");
        struct json_writer *key = json_writer_new(&cli->out);
        json_bytes(key, processed.key);
        json_writer_free(key);
        buffer_append(&cli->out, SLICE(",\"result\":"));
        output_json_text(cli, slice_of_bytes(processed.json));
        buffer_append(&cli->out, SLICE("}"));
    }
    buffer_append(&cli->out, SLICE("]"));
}

static void print_each_in_table(struct cli *cli, const zc_result *result) {
    struct text_table table = {.alignments = "ll"};
    table_add(&table, "KEY");
    table_add(&table, "RESULT");
    for (size_t i = 0; i < result->item_count; i++) {
        table_add_bytes(&table, slice_of_bytes(zc_processed_at(result, i).key));
        table_add_bytes(&table, slice_of_bytes(zc_processed_at(result, i).json));
    }
    table_finish(&table, &cli->out);
}

static void print_processed(struct cli *cli, zc_kind kind, const zc_result *result) {
    if (kind == ZC_PROCESS) {
        output_json_text(cli, slice_of_bytes(result->bytes));
        if (!cli->json) buffer_append(&cli->out, SLICE("\n"));
    } else if (cli->json) {
        print_each_as_json(cli, result);
    } else {
        print_each_in_table(cli, result);
    }
}

enum exit_status run_process(struct cli *cli) {
    const char *condition = cli->options[OPTION_WHERE].text;
    bool has_list = cli->options[OPTION_KEY_LIST].given;
    if (condition && has_list) return fail(cli, EXIT_WRONG_USE, "give --keys or --where, not both");
    if (!condition && !has_list && cli->word_count < 2)
        return fail(cli, EXIT_WRONG_USE,
                    "the key is missing; write zcache process NAME KEY, or give --keys or --where");

    zc_op op = {has_list    ? ZC_PROCESS_KEYS
                : condition ? ZC_PROCESS_WHERE
                            : ZC_PROCESS,
                .value = zc_text(cli->words[0])};
    if (!has_list) op.key = zc_text(condition ? condition : cli->words[1]);
    zc_result result;
    zc_status status = run_with_words(cli, op, op.kind == ZC_PROCESS ? 2 : 1, &result);
    if (status == ZC_OK) print_processed(cli, op.kind, &result);
    zc_results_free(&result, 1);
    if (status == ZC_OK) return EXIT_DONE;
    return condition ? fail_sql(cli, status, slice_of(condition)) : fail_call(cli, status);
}

static void print_script_result(struct cli *cli, const zc_result *result) {
    if (cli->json) {
        json_result(cli->json, result);
        return;
    }
    if (result->type == ZC_TEXT || result->type == ZC_BYTES) {
        output_bytes(cli, result->bytes);
    } else {
        struct json_writer *json = json_writer_new(&cli->out);
        json_result(json, result);
        json_writer_free(json);
    }
    buffer_append(&cli->out, SLICE("\n"));
}

static enum exit_status evaluate(struct cli *cli, struct slice script, size_t first_argument) {
    zc_result result;
    zc_status status = run_with_words(cli, (zc_op){ZC_EVAL, .value = bytes_of_slice(script)},
                                      first_argument, &result);
    if (status == ZC_OK) print_script_result(cli, &result);
    zc_results_free(&result, 1);
    if (status == ZC_OK) return EXIT_DONE;
    bool is_syntax = slice_starts_with(slice_of(zc_error()), SLICE("ERR Error compiling"));
    enum exit_status failure = fail_call(cli, status);
    return is_syntax ? EXIT_WRONG_USE : failure;
}

enum exit_status run_eval(struct cli *cli) {
    const char *path = cli->options[OPTION_FILE].text;
    if (!path && cli->word_count == 0)
        return fail(cli, EXIT_WRONG_USE,
                    "the script is missing; write zcache eval SCRIPT, or give --file");
    if (!path && cli->words[0] != cli->stdin_dash) return evaluate(cli, slice_of(cli->words[0]), 1);

    struct buffer script = {0};
    enum exit_status status = input_read_text(cli, path ? path : "-", &script)
                                  ? evaluate(cli, buffer_slice(&script), path ? 0 : 1)
                                  : EXIT_WRONG_USE;
    buffer_free(&script);
    return status;
}
