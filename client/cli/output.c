#include "client/cli/output.h"

#include <errno.h>
#include <nettle/base64.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "proto/base/text.h"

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

enum exit_status output_finish(struct cli *cli, enum exit_status status) {
    if (cli->json && has_output(cli)) buffer_append(&cli->out, SLICE("\n"));
    if (!output_flush(cli))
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

void json_bytes(struct json_writer *json, zc_bytes bytes) {
    if (text_utf8_length(slice_of_bytes(bytes)) == bytes.length) {
        json_string(json, slice_of_bytes(bytes));
        return;
    }
    struct buffer encoded = {0};
    base64_encode_raw(buffer_extend(&encoded, BASE64_ENCODE_RAW_LENGTH(bytes.length)), bytes.length,
                      (const uint8_t *)bytes.data);
    json_begin_object(json);
    json_string(json_key(json, "base64"), buffer_slice(&encoded));
    json_end_object(json);
    buffer_free(&encoded);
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
