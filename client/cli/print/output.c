#include "client/cli/print/output.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/cli/print/caret.h"
#include "proto/base/text.h"
#include "proto/json/binary.h"

void output_start(struct cli *cli) {
    cli->to_terminal = isatty(STDOUT_FILENO);
    if (cli->options[OPTION_JSON].given) cli->json = json_writer_new(&cli->out);
}

bool output_flush(struct cli *cli) {
    if (cli->out.length && !cli->write_errno) {
        cli->has_written = true;
        if (!fwrite(cli->out.bytes, cli->out.length, 1, stdout) || fflush(stdout) != 0)
            cli->write_errno = errno;
    }
    buffer_clear(&cli->out);
    return !cli->write_errno;
}

static bool has_output(const struct cli *cli) {
    return cli->has_written || cli->out.length;
}

bool output_end_answer(struct cli *cli) {
    if (cli->json && has_output(cli)) buffer_append(&cli->out, SLICE("\n"));
    bool written = output_flush(cli);
    if (cli->json) {
        json_writer_free(cli->json);
        cli->json = json_writer_new(&cli->out);
        cli->has_written = false;
    }
    return written;
}

enum exit_status output_finish(struct cli *cli, enum exit_status status) {
    if (!output_end_answer(cli))
        status = fail(cli, EXIT_FAILED, "cannot write the output: %s", strerror(cli->write_errno));
    json_writer_free(cli->json);
    buffer_free(&cli->out);
    return status;
}

void output_bytes(struct cli *cli, zc_bytes bytes) {
    if (cli->to_terminal)
        text_append_escaped(&cli->out, slice_of_bytes(bytes));
    else
        buffer_append(&cli->out, slice_of_bytes(bytes));
}

void output_lines(struct cli *cli, struct slice text) {
    if (cli->to_terminal)
        append_readable(&cli->out, text);
    else
        buffer_append(&cli->out, text);
}

void output_json_text(struct cli *cli, struct slice json) {
    while (json.length) {
        uint32_t code;
        size_t size = text_decode(json, &code);
        if (size == 0)
            buffer_append(&cli->out, SLICE("\ufffd"));
        else if (code < ' ')
            buffer_append(&cli->out, SLICE(" "));
        else if (text_is_control(code))
            buffer_printf(&cli->out, "\\u%04X", code);
        else
            buffer_append(&cli->out, (struct slice){json.bytes, size});
        json = slice_after(json, MAX(size, 1));
    }
}

void json_bytes(struct json_writer *json, zc_bytes bytes) {
    binary_write(json, slice_of_bytes(bytes));
}

// NOLINTNEXTLINE(misc-no-recursion): the library bounds the depth
void json_result(struct json_writer *json, const zc_result *result) {
    switch (result->type) {
    case ZC_NIL:
        json_null(json);
        break;
    case ZC_INTEGER:
        json_integer(json, result->integer);
        break;
    case ZC_TEXT:
    case ZC_BYTES:
        json_bytes(json, result->bytes);
        break;
    case ZC_ERROR:
        json_begin_object(json);
        json_bytes(json_key(json, "error"), result->bytes);
        json_end_object(json);
        break;
    case ZC_ARRAY:
    case ZC_MAP:
        json_begin_array(json);
        for (size_t i = 0; i < result->item_count; i++) json_result(json, &result->items[i]);
        json_end_array(json);
        break;
    }
}

enum exit_status fail(struct cli *cli, enum exit_status status, const char *format, ...) {
    char message[2 * KIB];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    if (!cli->json) output_flush(cli); /* so that a terminal shows both in order */
    fprintf(stderr, "zcache: %s\n", message);
    if (cli->json && !has_output(cli)) {
        json_begin_object(cli->json);
        json_text(json_key(cli->json, "error"), message);
        json_end_object(cli->json);
    }
    return status;
}

enum exit_status fail_call(struct cli *cli, zc_status status) {
    char cause[KIB];
    text_escape(slice_of(zc_error()), cause, sizeof cause);
    return fail(cli, status == ZC_INVALID ? EXIT_WRONG_USE : EXIT_FAILED, "%s", cause);
}

size_t error_position(zc_status status) {
    static const char marker[] = "at position ";
    size_t position = 0;
    if (status != ZC_REFUSED) return 0;
    for (const char *at = zc_error(); (at = strstr(at, marker)); at++)
        position = strtoul(at + strlen(marker), NULL, 10);
    return position;
}

enum exit_status fail_sql(struct cli *cli, zc_status status, struct slice sql) {
    size_t position = error_position(status);
    enum exit_status failure = fail_call(cli, status);
    if (position == 0) return failure;
    struct buffer shown = {0};
    append_with_caret(&shown, sql, position - 1);
    fwrite(shown.bytes, 1, shown.length, stderr);
    buffer_free(&shown);
    return EXIT_WRONG_USE;
}
