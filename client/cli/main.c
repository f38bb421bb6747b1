/* zcache: the command-line client. */
#include <gnutls/gnutls.h>
#include <stdio.h>

#include "client/cli/commands.h"
#include "client/cli/connect.h"
#include "client/cli/help.h"
#include "client/cli/print/output.h"

/* Starting GnuTLS is a quarter of a short command's time, so that waits until TLS is used. */
#pragma GCC visibility push(default)
GNUTLS_SKIP_GLOBAL_INIT
#pragma GCC visibility pop

static enum exit_status show_version(struct cli *cli) {
    if (cli->json) {
        json_begin_object(cli->json);
        json_text(json_key(cli->json, "version"), zc_version());
        json_end_object(cli->json);
    } else {
        buffer_printf(&cli->out, "zcache %s\n", zc_version());
    }
    return EXIT_DONE;
}

static enum exit_status show_help(struct cli *cli) {
    if (cli->word_count == 1 && help_group(&cli->out, cli->words[0])) return EXIT_DONE;
    if (cli->word_count == 0)
        help_program(&cli->out);
    else if (command_find(cli))
        help_command(&cli->out, cli->command);
    else
        return EXIT_WRONG_USE;
    return EXIT_DONE;
}

static enum exit_status ask_for_command(void) {
    struct buffer help = {0};
    help_program(&help);
    fwrite(help.bytes, 1, help.length, stderr);
    buffer_free(&help);
    return EXIT_WRONG_USE;
}

static enum exit_status run(struct cli *cli, char **arguments) {
    if (!options_read(cli, arguments)) return EXIT_WRONG_USE;
    if (cli->word_count && strcmp(cli->words[0], "help") == 0) {
        cli->words++;
        cli->word_count--;
        return show_help(cli);
    }
    if (cli->options[OPTION_HELP].given) return show_help(cli);

    output_start(cli);
    if (cli->options[OPTION_VERSION].given) return show_version(cli);
    if (cli->word_count == 0) return ask_for_command();
    if (!command_find(cli) || !command_check_use(cli)) return EXIT_WRONG_USE;

    enum exit_status status = connect_client(cli);
    if (status != EXIT_DONE) return status;
    status = cli->command->run(cli);
    zc_close(cli->patient_client);
    zc_close(cli->client);
    return status;
}

int main(int argument_count, char **arguments) {
    struct cli cli = {0};
    enum exit_status status = output_finish(&cli, run(&cli, arguments + (argument_count > 0)));
    options_free(&cli);
    return (int)status;
}
