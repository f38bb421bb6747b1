/* Commands about entries, whatever their values. Those that only describe an entry do not touch
 * it, so that a tool which surveys the keys leaves the order of eviction alone. */
#include "server/ops/arguments.h"
#include "server/ops/handlers.h"
#include "server/ops/keeping/entries.h"
#include "server/store/hash.h"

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
    const struct entry *entry = inspect_entry(run, &run->keys[0]);
    reply_status(run->reply, entry ? entry_type_name(entry) : "none");
}

/* Due entries are deleted as they are drawn, so with many of those it takes several turns. */
void run_randomkey(struct execution *run) {
    struct cache *cache = run->keyspace->cache;
    uint64_t random_state = leasing_new_token(&run->turn);
    for (size_t tries = 0; cache_count(cache) > 0; tries++, run->turn.work++) {
        if (tries == TURN_WORK) {
            execution_postpone(run);
            return;
        }
        struct entry *entry = cache_draw(cache, &random_state);
        if (entry && is_due(&run->turn, entry)) {
            reclaim_entry(&run->turn, run->keyspace, entry);
        } else if (entry) {
            reply_bytes(run->reply, entry_key(entry));
            return;
        }
    }
    reply_nil(run->reply);
}

/* A subcommand that takes a key, and says one thing about its entry. */
struct description {
    const char *name, *help;
    void (*describe)(struct execution *run, const struct entry *entry);
    bool (*parse_options)(struct execution *run); /* NULL if it has none */
};

static void describe_as(struct execution *run, const struct description *description) {
    if (run->key_count == 0 || (run->arg_count > 3 && !description->parse_options)) {
        refuse_subcommand_arity(run, description->name);
        return;
    }
    if (description->parse_options && !description->parse_options(run)) return;
    const struct entry *entry = find_entry(run, &run->keys[0]);
    if (entry)
        description->describe(run, entry);
    else
        reply_nil(run->reply);
}

static void describe(struct execution *run, const char *command,
                     const struct description *descriptions, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!slice_is_word(run->args[1], descriptions[i].name)) continue;
        describe_as(run, &descriptions[i]);
        return;
    }
    if (!slice_is_word(run->args[1], "help")) {
        reply_error(run->reply, "ERR unknown subcommand '%.*s'. Try %s HELP.", QUOTED(run->args[1]),
                    command);
        return;
    }
    reply_array(run->reply, count);
    for (size_t i = 0; i < count; i++) reply_status(run->reply, descriptions[i].help);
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

static void describe_cost(struct execution *run, const struct entry *entry) {
    reply_integer(run->reply, (int64_t)entry_cost(entry));
}

void run_memory(struct execution *run) {
    static const struct description usage = {
        "usage", "MEMORY USAGE <key>: the bytes that the entry counts towards --max-memory.",
        describe_cost, parse_samples};
    describe(run, "MEMORY", &usage, 1);
}

static void describe_touches(struct execution *run, const struct entry *entry) {
    reply_integer(run->reply, (int64_t)cache_touches(run->keyspace->cache, entry));
}

/* By the names that clients know for the same kinds of layout. */
static void describe_encoding(struct execution *run, const struct entry *entry) {
    const char *encoding = "raw";
    if (entry_is_hash(entry))
        encoding = hash_is_packed(entry_value(entry)) ? "listpack" : "hashtable";
    reply_bytes(run->reply, slice_of(encoding));
}

static void describe_sharing(struct execution *run, const struct entry *entry) {
    (void)entry;
    reply_integer(run->reply, 1);
}

static void describe_idle_time(struct execution *run, const struct entry *entry) {
    (void)entry;
    reply_error(run->reply, "ERR idle time is not tracked: entries keep their order of use, and no "
                            "time; try OBJECT FREQ");
}

void run_object(struct execution *run) {
    static const struct description descriptions[] = {
        {"freq", "OBJECT FREQ <key>: how many times the entry has been read or written.",
         describe_touches, NULL},
        {"encoding", "OBJECT ENCODING <key>: raw for a string; listpack or hashtable for a hash.",
         describe_encoding, NULL},
        {"refcount", "OBJECT REFCOUNT <key>: 1, as no two keys share a value.", describe_sharing,
         NULL},
        {"idletime", "OBJECT IDLETIME <key>: an error, as no time of use is kept.",
         describe_idle_time, NULL},
    };
    describe(run, "OBJECT", descriptions, COUNT_OF(descriptions));
}
