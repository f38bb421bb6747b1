#include "client/cli/load/load.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/cli/bench/latency.h"
#include "client/cli/commands.h"
#include "client/cli/print/output.h"
#include "proto/base/bounds.h"
#include "proto/base/text.h"
#include "proto/base/units.h"

#define PROGRESS_PERIOD_NS (100ULL * 1000 * 1000)

bool names_field(struct slice name, const char *field) {
    struct slice wanted = text_trim(slice_of(field));
    name = text_trim(name);
    return name.length == wanted.length && strncasecmp(name.bytes, wanted.bytes, name.length) == 0;
}

void list_field(struct buffer *list, struct slice name) {
    enum { LONG_LIST_BYTES = 400 };
    if (list->length > LONG_LIST_BYTES) return;
    buffer_printf(list, "%s\"%s\"", list->length ? ", " : "", text_excerpt(name).text);
    if (list->length > LONG_LIST_BYTES) buffer_append(list, SLICE(", ..."));
    *buffer_reserve(list, 1) = '\0';
}

bool load_reject(struct load *load, uint64_t line, const char *format, ...) {
    load->bad_line = line;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(load->complaint, sizeof load->complaint, format, arguments);
    va_end(arguments);
    return false;
}

bool load_reject_size(struct load *load, uint64_t line) {
    return load_reject(load, line, "the record is larger than %s, the largest value",
                       units_format_size(MAX_VALUE_BYTES).text);
}

static void show_progress(struct load *load) {
    uint64_t now_ns = latency_now_ns();
    if (now_ns < load->next_progress_ns) return;
    load->next_progress_ns = now_ns + PROGRESS_PERIOD_NS;
    const struct source *source = &load->source;
    fprintf(stderr, CLEAR_LINE "Loading: %" PRIu64 " records, %s", load->records,
            units_format_size(source->bytes_read).text);
    if (source->size) fprintf(stderr, " of %s", units_format_size(source->size).text);
}

bool load_store(struct load *load, uint64_t line, const zc_op *op) {
    if (op->key.length > MAX_KEY_BYTES)
        return load_reject(load, line, "the key is longer than the limit of %s",
                           units_format_size(MAX_KEY_BYTES).text);
    if (op->value.length > MAX_VALUE_BYTES) return load_reject_size(load, line);
    if (++load->records % 256 == 0) show_progress(load);
    repeats_note(&load->repeats, slice_of_bytes(op->key));
    return upload_add(&load->upload, op, line);
}

bool load_store_document(struct load *load, uint64_t line, struct slice key,
                         struct slice document) {
    if (text_trim(key).length == 0)
        return load_reject(load, line,
                           "the key field \"%s\" is empty; fill it in, or remove the record",
                           text_excerpt(slice_of(load->key_field)).text);
    return load_store(load, line,
                      &(zc_op){.kind = ZC_SET,
                               .key = {key.bytes, key.length},
                               .value = {document.bytes, document.length},
                               .ttl_ms = load->options[OPTION_TTL].number});
}

static const char *given_csv_option(const struct load *load) {
    for (enum option_id id = OPTION_DELIMITER; id <= OPTION_TEXT; id++)
        if (load->options[id].given) return option_row(id)->name;
    return NULL;
}

static bool has_ending(const char *path, const char *wanted) {
    const char *ending = path ? strrchr(path, '.') : NULL;
    return ending && strcasecmp(ending, wanted) == 0;
}

/* A title above a CSV header may start with a bracket, so the file's name has a say. */
static bool is_json(const struct load *load, const char *path, struct slice first_line) {
    bool named_csv = has_ending(path, ".csv") || has_ending(path, ".tsv");
    if (load->key_field && (named_csv || load->options[OPTION_DELIMITER].given)) return false;
    if (has_ending(path, ".json") || has_ending(path, ".jsonl")) return true;
    return first_line.bytes[0] == '{' || first_line.bytes[0] == '[';
}

static void read_records(struct load *load, const char *path) {
    struct slice piece;
    do {
        if (!source_next(&load->source, &piece)) return;
    } while (text_trim(piece).length == 0);

    const char *csv_option = given_csv_option(load);
    bool holds_json = is_json(load, path, text_trim(piece));
    if (holds_json && csv_option)
        load_reject(load, load->source.line, "this is JSON, and --%s is only for CSV", csv_option);
    else if (holds_json)
        load_json(load, piece);
    else if (load->key_field)
        load_csv(load, piece);
    else
        load_reject(load, load->source.line,
                    "this is not a dump; to load CSV, name its key column with --key FIELD. It "
                    "starts with: %s",
                    text_excerpt(text_trim(piece)).text);
}

static void describe_counts(const struct load *load, struct buffer *out) {
    const struct upload *upload = &load->upload;
    buffer_printf(out, "Loaded %" PRIu64 " %s", upload->stored,
                  upload->stored == 1 ? "record" : "records");
    if (upload->in_doubt) buffer_printf(out, ", and perhaps %" PRIu64 " more", upload->in_doubt);
    if (upload->expired) buffer_printf(out, "; %" PRIu64 " more had expired", upload->expired);
    if (load->repeats.count && !upload->failed_line)
        buffer_printf(out, "; %s%" PRIu64 " repeated a key, and replaced the earlier record",
                      load->repeats.is_lower_bound ? "at least " : "", load->repeats.count);
    buffer_append(out, SLICE("."));
}

static void write_counts(const struct load *load, struct json_writer *json) {
    json_unsigned(json_key(json, "loaded"), load->upload.stored);
    json_unsigned(json_key(json, "expired"), load->upload.expired);
    json_unsigned(json_key(json, "repeated"), load->repeats.count);
}

static enum exit_status report(struct cli *cli, const struct load *load, const char *name) {
    /* What the cluster refused was read before any bad record. */
    bool refused = load->upload.failed_line;
    uint64_t line = refused ? load->upload.failed_line : load->bad_line;
    const char *cause = refused ? load->upload.cause : load->complaint;
    if (cli->json) {
        json_begin_object(cli->json);
        write_counts(load, cli->json);
        if (line) json_unsigned(json_key(cli->json, "line"), line);
        if (line) json_text(json_key(cli->json, "error"), cause);
        json_end_object(cli->json);
    }
    struct buffer counts = {0};
    describe_counts(load, &counts);
    enum exit_status status = EXIT_DONE;
    if (line)
        status = fail(cli, refused ? EXIT_FAILED : EXIT_WRONG_USE, "%s, line %" PRIu64 ": %s. %.*s",
                      name, line, cause, (int)counts.length, counts.bytes);
    else if (!cli->json)
        buffer_printf(&cli->out, "%.*s\n", (int)counts.length, counts.bytes);
    buffer_free(&counts);
    return status;
}

static enum exit_status load_file(struct cli *cli, struct load *load, const char *path) {
    struct text_excerpt name = text_excerpt(slice_of(path ? path : "standard input"));
    if (!source_open(&load->source, path, cli->options[OPTION_ENCODING].text))
        return fail(cli, EXIT_WRONG_USE, "cannot read %s: %s", name.text, load->source.complaint);

    bool shows_progress = isatty(STDERR_FILENO);
    load->next_progress_ns = shows_progress ? 0 : UINT64_MAX;
    read_records(load, path);
    if (load->source.complaint[0])
        load_reject(load, load->source.line, "%s", load->source.complaint);
    upload_finish(&load->upload);
    if (shows_progress && load->next_progress_ns) fputs(CLEAR_LINE, stderr);
    return report(cli, load, name.text);
}

enum exit_status run_load(struct cli *cli) {
    const char *key_field = cli->options[OPTION_KEY].text;
    if (key_field && text_trim(slice_of(key_field)).length == 0)
        return fail(cli, EXIT_WRONG_USE, "--key is empty; name the field that holds the key");
    if (!key_field && cli->options[OPTION_TTL].given)
        return fail(
            cli, EXIT_WRONG_USE,
            "--ttl is for documents, which need --key FIELD; a dump keeps its expiry times");

    struct load *load = must_allocate_zeroed(1, sizeof *load);
    load->options = cli->options;
    load->key_field = key_field;
    load->upload.client = cli->client;
    enum exit_status status =
        load_file(cli, load, cli->words[0] == cli->stdin_dash ? NULL : cli->words[0]);
    source_close(&load->source);
    repeats_free(&load->repeats);
    free(load);
    return status;
}
