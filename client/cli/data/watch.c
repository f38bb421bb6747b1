/* The command watch. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "client/cli/commands.h"
#include "client/cli/print/output.h"
#include "proto/base/text.h"

#define FLUSHED_BYTES (64 * KIB)

enum { READER_CHECK_MS = 200 };

static volatile sig_atomic_t is_writing, is_interrupted;

/* Lines that are being written get a second to end, so that the last one is whole. */
static void interrupt_watch(int signal_number) {
    (void)signal_number;
    if (!is_writing || is_interrupted) _exit(EXIT_DONE);
    is_interrupted = true;
    alarm(1);
}

static void catch_interrupts(void) {
    static const int signals[] = {SIGINT, SIGTERM, SIGALRM};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction action;
        sigaction(signals[i], NULL, &action);
        if (action.sa_handler == SIG_IGN) continue;
        action = (struct sigaction){.sa_handler = interrupt_watch, .sa_flags = SA_RESTART};
        sigaction(signals[i], &action, NULL);
    }
    signal(SIGPIPE, SIG_IGN);
}

/* False once the watch should end. */
static bool write_lines(struct cli *cli) {
    is_writing = true;
    bool written = output_flush(cli);
    is_writing = false;
    if (cli->write_errno == EPIPE) cli->write_errno = 0;
    return written && !is_interrupted;
}

static bool has_reader(void) {
    struct pollfd output = {.fd = STDOUT_FILENO};
    return poll(&output, 1, 0) <= 0;
}

static void print_event(struct cli *cli, const zc_event *event, bool as_json) {
    static const char *const names[] = {
        [ZC_EVENT_PUT] = "put",     [ZC_EVENT_DELETE] = "delete", [ZC_EVENT_EXPIRE] = "expire",
        [ZC_EVENT_EVICT] = "evict", [ZC_EVENT_CLEAR] = "clear",   [ZC_EVENT_MISSED] = "missed"};
    bool has_key = event->kind != ZC_EVENT_CLEAR && event->kind != ZC_EVENT_MISSED;
    bool has_value = event->has_value;
    if (as_json) {
        struct json_writer *json = json_writer_new(&cli->out);
        json_begin_object(json);
        json_text(json_key(json, "event"), names[event->kind]);
        if (has_key) json_bytes(json_key(json, "key"), event->key);
        if (has_value) json_bytes(json_key(json, "value"), event->value);
        json_end_object(json);
        json_writer_free(json);
    } else {
        /* Escaped in a pipe too, or a key could pass for several events. */
        const zc_bytes parts[] = {event->key, event->value};
        buffer_append(&cli->out, slice_of(names[event->kind]));
        for (int i = 0; i < has_key + has_value; i++) {
            buffer_append(&cli->out, SLICE("\t"));
            text_append_escaped(&cli->out, slice_of_bytes(parts[i]));
        }
    }
    buffer_append(&cli->out, SLICE("\n"));
}

static enum exit_status print_events(struct cli *cli, zc_watch *watch, bool as_json) {
    bool has_warned = false;
    for (;;) {
        zc_event event;
        zc_status status = zc_watch_next(watch, cli->out.length ? 0 : READER_CHECK_MS, &event);
        if (status == ZC_OK) {
            print_event(cli, &event, as_json);
            has_warned = false;
            if (cli->out.length < FLUSHED_BYTES) continue;
        }
        if (!write_lines(cli) || !has_reader()) return EXIT_DONE;
        if (status == ZC_OK || status == ZC_NOT_FOUND) continue;
        if (status != ZC_NOT_APPLIED) return fail_call(cli, status);
        if (!has_warned) fail(cli, EXIT_FAILED, "the cluster does not answer; still trying");
        has_warned = true;
    }
}

enum exit_status run_watch(struct cli *cli) {
    catch_interrupts();
    zc_watch *watch = NULL;
    /* For a name that is no cache's, this error lists the right ones. */
    zc_status status = zc_cache_list(cli->client, cli->options[OPTION_CACHE].text, NULL);
    if (status == ZC_OK)
        status = zc_watch_open(cli->client, zc_text(cli->word_count ? cli->words[0] : ""),
                               cli->options[OPTION_VALUES].given, &watch);
    if (status != ZC_OK) return fail_call(cli, status);

    /* Each line is a document of its own, and nothing but events may come between them. */
    bool as_json = cli->json != NULL;
    json_writer_free(cli->json);
    cli->json = NULL;
    enum exit_status outcome = print_events(cli, watch, as_json);
    zc_watch_close(watch);
    return outcome;
}
