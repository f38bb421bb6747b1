#include "server/ops/monitoring/slow_log.h"

#include <stdlib.h>

#include "proto/base/decimal.h"
#include "server/ops/arguments.h"
#include "server/ops/handlers.h"
#include "server/ops/monitoring/monitor.h"
#include "server/ops/subcommands.h"

enum { MAX_SHOWN_WORDS = 32, MAX_SHOWN_BYTES = 128, DEFAULT_SHOWN_ENTRIES = 10 };

struct slow_entry {
    struct list in_log;
    uint64_t id, wall_ms, spent_us;
    struct columns words; /* the command's, then the caller's address and name */
};

void slow_log_init(struct slow_log *log) {
    *log = (struct slow_log){0};
    list_init(&log->newest_first);
}

/* Adds a word of `start`, and a note on how many more there were of `what`. */
static void put_cut(struct columns *words, struct slice start, size_t more, const char *what) {
    size_t before = words->bytes.length;
    buffer_append(&words->bytes, start);
    buffer_printf(&words->bytes, "... (%zu more %s)", more, what);
    columns_put_number(words, words->bytes.length - before);
}

static void put_command(struct columns *words, const struct request *request) {
    if (request->op->hides_words) {
        columns_put_bytes(words, request->args[0]);
        columns_put_bytes(words, SLICE("(redacted)"));
        return;
    }
    size_t count = request->arg_count > MAX_SHOWN_WORDS ? MAX_SHOWN_WORDS - 1 : request->arg_count;
    for (const struct slice *word = request->args; word < request->args + count; word++) {
        if (word->length <= MAX_SHOWN_BYTES)
            columns_put_bytes(words, *word);
        else
            put_cut(words, (struct slice){word->bytes, MAX_SHOWN_BYTES},
                    word->length - MAX_SHOWN_BYTES, "bytes");
    }
    if (count < request->arg_count)
        put_cut(words, SLICE(""), request->arg_count - count, "arguments");
}

static void put_caller(struct columns *words, struct slice caller) {
    size_t length = 0;
    while (length < caller.length && caller.bytes[length] != ' ') length++;
    columns_put_bytes(words, (struct slice){caller.bytes, length});
    columns_put_bytes(words, length < caller.length ? slice_after(caller, length + 1) : SLICE(""));
}

void slow_log_add(struct slow_log *log, const struct slow_command *command) {
    struct slow_entry *entry = must_allocate(sizeof *entry);
    *entry = (struct slow_entry){
        .id = log->next_id++, .wall_ms = command->wall_ms, .spent_us = command->spent_us};
    put_command(&entry->words, command->request);
    put_caller(&entry->words, command->caller);
    list_append(log->newest_first.next, &entry->in_log); /* before the first */
    log->count++;
}

void slow_log_trim(struct slow_log *log, size_t kept_count) {
    for (struct list *oldest = log->newest_first.previous; log->count > kept_count; log->count--) {
        struct slow_entry *entry = CONTAINER_OF(oldest, struct slow_entry, in_log);
        oldest = oldest->previous;
        list_remove(&entry->in_log);
        columns_free(&entry->words);
        free(entry);
    }
}

static void describe_entry(struct json_writer *json, const struct slow_entry *entry) {
    struct columns_reader words = columns_read(&entry->words);
    json_begin_object(json);
    json_unsigned(json_key(json, "id"), entry->id);
    json_unsigned(json_key(json, "time_ms"), entry->wall_ms);
    json_unsigned(json_key(json, "duration_us"), entry->spent_us);
    json_begin_array(json_key(json, "words"));
    while (words.number_count > 2) json_string(json, columns_take_bytes(&words));
    json_end_array(json);
    json_string(json_key(json, "client"), columns_take_bytes(&words));
    json_end_object(json);
}

void slow_log_describe(const struct slow_log *log, size_t most_count, struct json_writer *json) {
    json_begin_array(json);
    LIST_EACH (entry, &log->newest_first, struct slow_entry, in_log) {
        if (most_count-- == 0) break;
        describe_entry(json, entry);
    }
    json_end_array(json);
}

static void reply_entry(struct reply *reply, const struct slow_entry *entry) {
    struct columns_reader words = columns_read(&entry->words);
    reply_array(reply, 6);
    reply_integer(reply, (int64_t)entry->id);
    reply_integer(reply, (int64_t)(entry->wall_ms / 1000));
    reply_integer(reply, (int64_t)entry->spent_us);
    reply_array(reply, words.number_count - 2);
    while (words.number_count > 0) reply_bytes(reply, columns_take_bytes(&words));
}

static void list_entries(struct execution *run) {
    const struct slow_log *log = &run->turn.monitor->slow_log;
    int64_t wanted = DEFAULT_SHOWN_ENTRIES;
    if (run->arg_count == 3 && (!decimal_parse(run->args[2], &wanted) || wanted < -1)) {
        reply_error(run->reply, "ERR count should be greater than or equal to -1");
        return;
    }
    size_t count = MIN((size_t)wanted, log->count);
    reply_array(run->reply, count);
    LIST_EACH (entry, &log->newest_first, struct slow_entry, in_log) {
        if (count-- == 0) break;
        reply_entry(run->reply, entry);
    }
}

static void count_entries(struct execution *run) {
    reply_integer(run->reply, (int64_t)run->turn.monitor->slow_log.count);
}

static void forget_entries(struct execution *run) {
    slow_log_trim(&run->turn.monitor->slow_log, 0);
    reply_ok(run->reply);
}

void run_slowlog(struct execution *run) {
    static const struct subcommand subcommands[] = {
        {"get", 2, 3, list_entries}, {"len", 2, 2, count_entries}, {"reset", 2, 2, forget_entries}};
    subcommand_run(run, subcommands, COUNT_OF(subcommands), ". Try SLOWLOG GET, LEN or RESET.");
}

bool slowlog_only_reads(const struct request *request) {
    return request->arg_count < 2 || slice_is_word(request->args[1], "get") ||
           slice_is_word(request->args[1], "len");
}
