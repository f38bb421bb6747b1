/* Commands about entries, whatever their values. Those that only describe an entry do not touch
 * it, so that a tool which surveys the keys leaves the order of eviction alone. */
#include "server/ops/arguments.h"
#include "server/ops/entries.h"
#include "server/ops/handlers.h"

void run_del(struct execution *run) {
    int64_t deleted = 0;
    for (size_t i = 0; i < run->key_count; i++) {
        const struct cache_key *key = execution_key(run, i);
        struct entry *entry = find_entry(run, key);
        deleted += entry != NULL;
        delete_key(run, key, entry);
    }
    reply_integer(run->reply, deleted);
}

static void count_present(struct execution *run,
                          struct entry *look_up(struct execution *, const struct cache_key *)) {
    int64_t present = 0;
    for (size_t i = 0; i < run->key_count; i++)
        present += look_up(run, execution_key(run, i)) != NULL;
    reply_integer(run->reply, present);
}

void run_exists(struct execution *run) {
    count_present(run, inspect_entry);
}

void run_touch(struct execution *run) {
    count_present(run, read_entry);
}

void run_type(struct execution *run) {
    reply_status(run->reply, inspect_entry(run, &run->keys[0]) ? "string" : "none");
}

/* For a command that has one subcommand, which takes a key. False if it has answered instead. */
static bool accept_subcommand(struct execution *run, const char *command, const char *subcommand,
                              size_t max_arg_count, const char *help) {
    if (slice_is_word(run->args[1], "help")) {
        reply_array(run->reply, 1);
        reply_status(run->reply, help);
    } else if (!slice_is_word(run->args[1], subcommand)) {
        reply_error(run->reply, "ERR unknown subcommand '%.*s'. Try %s HELP.", QUOTED(run->args[1]),
                    command);
    } else if (run->key_count == 0 || run->arg_count > max_arg_count) {
        refuse_subcommand_arity(run, subcommand);
    } else {
        return true;
    }
    return false;
}

/* The size is exact, so SAMPLES is checked and then ignored. */
static bool parse_samples(struct execution *run) {
    for (size_t i = 3; i < run->arg_count; i += 2) {
        int64_t samples = -1;
        bool named = slice_is_word(run->args[i], "samples") && i + 1 < run->arg_count;
        if (named && !parse_integer(run, run->args[i + 1], &samples)) return false;
        if (samples >= 0) continue;
        refuse_syntax(run);
        return false;
    }
    return true;
}

void run_memory(struct execution *run) {
    const char *help = "MEMORY USAGE <key>: the bytes that the entry counts towards --max-memory.";
    if (!accept_subcommand(run, "MEMORY", "usage", SIZE_MAX, help) || !parse_samples(run)) return;
    const struct entry *entry = find_entry(run, &run->keys[0]);
    if (entry)
        reply_integer(run->reply, (int64_t)entry_cost(entry));
    else
        reply_nil(run->reply);
}

void run_object(struct execution *run) {
    const char *help = "OBJECT FREQ <key>: how many times the entry has been read or written.";
    if (!accept_subcommand(run, "OBJECT", "freq", 3, help)) return;
    const struct entry *entry = find_entry(run, &run->keys[0]);
    if (entry)
        reply_integer(run->reply, (int64_t)cache_touches(run->keyspace->cache, entry));
    else
        reply_nil(run->reply);
}
