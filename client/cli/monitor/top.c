/* The command top: takes a sample at each interval, and shows it beside the one before. */
#include <signal.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "client/cli/commands.h"
#include "client/cli/connect.h"
#include "client/cli/monitor/overview.h"
#include "client/cli/print/figures.h"
#include "client/cli/print/output.h"

/* The terminal's second screen, with no cursor, and with long lines cut rather than wrapped. */
#define ENTER_SCREEN "\033[?1049h\033[?25l\033[?7l"
#define LEAVE_SCREEN "\033[?7h\033[?25h\033[?1049l"
#define GO_HOME "\033[H"
#define ERASE_LINE "\033[K"
#define ERASE_BELOW "\033[J"

enum { SHOWN_HOT_KEYS = 5, USUAL_ROWS = 24 };

/* It has as much as could be learned. The status needs no leader, and says if there is none. */
static zc_status take_sample(struct cli *cli, struct sample *sample) {
    *sample = (struct sample){0};
    zc_status status = run_for_json(cli, (zc_op){.kind = ZC_CLUSTER_STATUS}, &sample->status);
    if (status != ZC_OK || !json_as_text(json_member(sample->status, "leader"))) return status;
    zc_bytes word = zc_text("ZC.STATS");
    status =
        run_for_json(cli, (zc_op){ZC_COMMAND, .words = &word, .word_count = 1}, &sample->stats);
    if (status != ZC_OK) return status;
    zc_op hottest = {.kind = ZC_HOT_KEYS, .amount = SHOWN_HOT_KEYS};
    return zc_run(cli->client, &hottest, &sample->hot_keys);
}

static void free_sample(struct sample *sample) {
    json_free(sample->status);
    json_free(sample->stats);
    zc_results_free(&sample->hot_keys, 1);
}

static void wait_interval(const struct cli *cli) {
    uint64_t ms = cli->options[OPTION_INTERVAL].number;
    nanosleep(&(struct timespec){(time_t)(ms / 1000), (long)(ms % 1000) * 1000000}, NULL);
}

static enum exit_status print_once(struct cli *cli) {
    struct sample before, now = {0};
    zc_status status = take_sample(cli, &before);
    if (status == ZC_OK) {
        if (before.stats) wait_interval(cli);
        status = take_sample(cli, &now);
    }
    if (status == ZC_OK && cli->json) overview_write_json(cli->json, &before, &now);
    if (status == ZC_OK && !cli->json) overview_print(&cli->out, &before, &now, SIZE_MAX);
    bool has_leader = now.stats != NULL;
    free_sample(&before);
    free_sample(&now);
    if (status != ZC_OK) return fail_call(cli, status);
    return has_leader ? EXIT_DONE : EXIT_FAILED;
}

static void send_to_terminal(struct slice codes) {
    if (write(STDOUT_FILENO, codes.bytes, codes.length) < 0) _exit(EXIT_FAILED);
}

static void quit(int signal_number) {
    (void)signal_number;
    send_to_terminal(SLICE(LEAVE_SCREEN));
    _exit(EXIT_DONE);
}

static void suspend(int signal_number) {
    (void)signal_number;
    send_to_terminal(SLICE(LEAVE_SCREEN));
    raise(SIGSTOP);
    send_to_terminal(SLICE(ENTER_SCREEN));
}

static void enter_screen(void) {
    signal(SIGINT, quit);
    signal(SIGQUIT, quit);
    signal(SIGTERM, quit);
    signal(SIGTSTP, suspend);
    send_to_terminal(SLICE(ENTER_SCREEN));
}

static size_t screen_rows(void) {
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return size.ws_row ? size.ws_row : USUAL_ROWS;
}

/* Each line replaces the one that was there, so nothing flickers. The last row stays empty. */
static void draw(struct buffer *out, struct slice lines, size_t rows) {
    buffer_append(out, SLICE(GO_HOME));
    while (lines.length && --rows) {
        const char *end = memchr(lines.bytes, '\n', lines.length);
        size_t length = (size_t)(end - lines.bytes) + 1;
        buffer_append(out, SLICE(ERASE_LINE));
        buffer_append(out, (struct slice){lines.bytes, length});
        lines = slice_after(lines, length);
    }
    buffer_append(out, SLICE(ERASE_BELOW));
}

static enum exit_status keep_showing(struct cli *cli) {
    struct sample before = {0}, now;
    zc_status status = take_sample(cli, &now);
    if (status != ZC_OK) {
        free_sample(&now);
        return fail_call(cli, status);
    }
    enter_screen();
    for (;;) {
        struct buffer lines = {0};
        size_t rows = screen_rows();
        if (status != ZC_OK) print_line(&lines, "Still trying", zc_error());
        if (now.status) overview_print(&lines, &before, &now, rows / 4);
        draw(&cli->out, buffer_slice(&lines), rows);
        buffer_free(&lines);
        free_sample(&before);
        before = now;
        if (!output_flush(cli)) break;
        wait_interval(cli);
        status = take_sample(cli, &now);
    }
    free_sample(&before);
    return EXIT_FAILED;
}

enum exit_status run_top(struct cli *cli) {
    return cli->to_terminal && !cli->json ? keep_showing(cli) : print_once(cli);
}
