/* The command query. */
#include "client/cli/query/query.h"

#include <unistd.h>

#include "client/cli/commands.h"
#include "client/cli/connect.h"
#include "client/cli/input.h"
#include "client/cli/print/output.h"
#include "client/cli/query/rows.h"
#include "client/src/operations/statement.h"

static zc_status fetch_next_page(struct cli *cli, struct slice cursor, zc_result *result) {
    struct buffer room = {0};
    zc_op op = {ZC_QUERY_MORE, .key = bytes_of_slice(cell_text(cursor, &room))};
    zc_result next;
    zc_status status = run_patiently(cli, &op, &next);
    buffer_free(&room);
    zc_results_free(result, 1);
    *result = next;
    return status;
}

enum exit_status query_show(struct cli *cli, struct slice sql, zc_status status,
                            zc_result *result) {
    static const char unreadable[] = "the node's answer is not a query's result";
    struct rows rows = {.cli = cli};
    struct query_page page;
    struct buffer outline = {0};
    bool is_page = true;
    while (status == ZC_OK) {
        is_page = page_read(slice_of_bytes(result->bytes), &outline, &page);
        if (!is_page) break;
        rows_add_page(&rows, &page);
        if (page.cursor.length == 0 || !output_flush(cli)) break;
        status = fetch_next_page(cli, page.cursor, result);
    }
    buffer_free(&outline);
    zc_results_free(result, 1);
    rows_finish(&rows, status != ZC_OK ? zc_error() : is_page ? NULL : unreadable);
    if (status != ZC_OK) return fail_sql(cli, status, sql);
    return is_page ? EXIT_DONE : fail(cli, EXIT_FAILED, "%s", unreadable);
}

zc_status query_start(struct cli *cli, struct slice sql, zc_result *result) {
    return run_patiently(cli, &(zc_op){ZC_QUERY, .value = bytes_of_slice(sql)}, result);
}

static void run_statement(struct cli *cli, struct slice sql, enum exit_status *worst) {
    sql = statement_skip_blanks(sql);
    if (sql.length == 0 || *worst == EXIT_FAILED) return;
    zc_result result;
    enum exit_status status = query_show(cli, sql, query_start(cli, sql, &result), &result);
    if (!output_end_answer(cli)) status = EXIT_FAILED;
    *worst = MAX(*worst, status);
}

struct slice query_run_ended(struct cli *cli, struct slice text, enum exit_status *worst) {
    for (size_t length; (length = statement_find_end(text).length) < text.length;) {
        run_statement(cli, (struct slice){text.bytes, length}, worst);
        text = slice_after(text, length + 1);
    }
    return statement_skip_blanks(text);
}

static enum exit_status run_input(struct cli *cli) {
    struct buffer text = {0};
    enum exit_status worst = EXIT_DONE;
    if (input_read_text(cli, "-", &text))
        run_statement(cli, query_run_ended(cli, buffer_slice(&text), &worst), &worst);
    else
        worst = EXIT_WRONG_USE;
    buffer_free(&text);
    return worst;
}

enum exit_status run_query(struct cli *cli) {
    if (cli->json && cli->options[OPTION_CSV].given)
        return fail(cli, EXIT_WRONG_USE, "give --json or --csv, not both");
    if (cli->word_count == 0) return isatty(STDIN_FILENO) ? query_prompt(cli) : run_input(cli);
    if (cli->word_count == 1 && cli->words[0] == cli->stdin_dash) return run_input(cli);

    struct buffer arguments = {0};
    zc_op op = {ZC_QUERY, .value = zc_text(cli->words[0])};
    input_add_arguments(cli, 1, &arguments, &op);
    zc_result result;
    zc_status status = run_patiently(cli, &op, &result);
    buffer_free(&arguments);
    return query_show(cli, slice_of_bytes(op.value), status, &result);
}
