/* ZC.PROCESS: one processor on one key, a list of keys or those that meet a condition, as one
 * transaction. Only the search for those takes many turns, and it changes no entry. */
#include "proto/base/bounds.h"
#include "proto/base/text.h"
#include "proto/client.pb-c.h"
#include "server/ops/arguments.h"
#include "server/ops/handlers.h"
#include "server/ops/keeping/entries.h"
#include "server/ops/keeping/names.h"
#include "server/ops/scripting/processors.h"
#include "server/ops/scripting/scripts.h"
#include "server/ops/scripting/selection.h"
#include "server/ops/scripting/spellings.h"
#include "server/script/processor.h"

#define MAX_SELECTED_BYTES (16 * MIB)
#define MAX_RESULTS_BYTES (64 * MIB)
enum { MAX_SELECTED_KEYS = 100000, SCRIPT_WORK_PER_WORK = 10 };

struct processing {
    struct processor_host host;
    struct execution *run;
    struct transaction transaction;

    /* The keys to come: those that the command names, or else those that were selected. */
    const struct slice *named;
    size_t named_count;
    struct columns_reader selected;
    struct selection *selection;

    struct slice key; /* the one in hand, or no bytes */
    bool is_single;
    struct slice single_result;
    struct listing results;
    struct spellings spellings;
};

static struct processing *processing_of(struct processor_host *host) {
    return CONTAINER_OF(host, struct processing, host);
}

static bool still_matches(struct processing *processing, struct slice key) {
    const struct cache *cache = processing->run->keyspace->cache;
    const struct entry *entry = cache_find(cache, cache_key(cache, key));
    size_t work = 1;
    bool matches = entry && !is_due(&processing->run->turn, entry) &&
                   selection_matches(processing->selection, entry, &work);
    processing->host.work += work * SCRIPT_WORK_PER_WORK;
    return matches;
}

static enum next_key next_key(struct processor_host *host, struct slice *key) {
    struct processing *processing = processing_of(host);
    processing->key.bytes = NULL;
    if (processing->named_count > 0) {
        processing->named_count--;
        *key = *processing->named++;
    } else if (processing->selected.number_count > 0) {
        *key = columns_take_bytes(&processing->selected);
        if (!still_matches(processing, *key)) return KEY_SKIPPED;
    } else {
        return KEYS_DONE;
    }
    processing->key = *key;
    return KEY_READY;
}

static const char *take_result(struct processor_host *host, struct slice json) {
    struct processing *processing = processing_of(host);
    if (processing->is_single) {
        processing->single_result = json;
        return NULL;
    }
    struct reply *results = &processing->results.results;
    reply_array(results, 2);
    reply_bytes(results, processing->key);
    reply_bytes(results, json);
    processing->results.count++;
    host->work += json.length / BYTES_PER_WORK * SCRIPT_WORK_PER_WORK;
    if (columns_size(&results->columns) <= MAX_RESULTS_BYTES) return NULL;
    return "the results are over the limit of 64 MiB; return less";
}

static struct processor_answer answer_of(struct columns_reader result) {
    uint64_t kind = columns_take_number(&result);
    if (kind == WIRE__KIND__NIL) return (struct processor_answer){.kind = ANSWER_NIL};
    if (kind == WIRE__KIND__INTEGER)
        return (struct processor_answer){.kind = ANSWER_INTEGER,
                                         .integer = (int64_t)columns_take_number(&result)};
    return (struct processor_answer){.kind = kind == WIRE__KIND__ERROR ? ANSWER_ERROR : ANSWER_TEXT,
                                     .text = columns_take_bytes(&result)};
}

static struct keyspace *keyspace_named(struct processing *processing, struct slice name) {
    if (slice_equals(name, processing->host.cache)) return processing->run->keyspace;
    return transaction_open(&processing->transaction, name);
}

static struct slice respell(struct processor_host *host, struct slice cache, struct slice key,
                            struct slice json) {
    struct processing *processing = processing_of(host);
    const struct keyspace *keyspace = keyspace_named(processing, cache);
    const struct entry *old =
        keyspace ? cache_find(keyspace->cache, cache_key(keyspace->cache, key)) : NULL;
    if (!old || entry_is_hash(old) || is_due(&processing->run->turn, old)) return json;
    host->work += entry_value(old).length + json.length;
    return spellings_restore(&processing->spellings, entry_value(old), json);
}

static struct processor_answer run_command(struct processor_host *host, struct slice cache,
                                           const struct slice *words, size_t word_count) {
    struct processing *processing = processing_of(host);
    struct execution *run = processing->run;
    struct transaction *transaction = &processing->transaction;
    struct keyspace *keyspace = keyspace_named(processing, cache);
    if (!keyspace) {
        columns_clear(&transaction->result.columns);
        refuse_cache_name(run->turn.dataset, cache, &transaction->result);
        host->work += run->turn.dataset->keyspace_count * SCRIPT_WORK_PER_WORK;
        return answer_of(columns_read(&transaction->result.columns));
    }
    size_t earlier_work = run->turn.work;
    struct columns_reader result = transaction_run(transaction, keyspace, words, word_count);
    host->work += (run->turn.work - earlier_work) * SCRIPT_WORK_PER_WORK;
    return answer_of(result);
}

static void reply_failure(const struct processing *processing, const char *error) {
    struct reply *reply = processing->run->reply;
    if (processing->is_single || !processing->key.bytes)
        reply_error(reply, "ERR %s; nothing was changed", error);
    else
        reply_error(reply, "ERR %s (at key '%s', after %zu others); nothing was changed", error,
                    text_excerpt(processing->key).text, processing->results.count);
}

/* The processor's own arguments are the words from `first_arg` on. */
static void process(struct execution *run, struct processing *processing, size_t first_arg) {
    const struct script *processor = open_processor(run, run->args[1]);
    if (!processor) return;
    processing->run = run;
    processing->results.results.form = run->reply->form;
    processing->host = (struct processor_host){.cache = slice_of(run->keyspace->definition->name),
                                               .args = run->args + first_arg,
                                               .arg_count = run->arg_count - first_arg,
                                               .next_key = next_key,
                                               .take_result = take_result,
                                               .run = run_command,
                                               .respell = respell};
    transaction_begin(&processing->transaction, run);
    struct script_outcome outcome =
        processor_run(processor, turn_script_limits(&run->turn), &processing->host);
    turn_charge_script(&run->turn, &outcome);

    const char *refusal = outcome.error ? NULL : transaction_commit(&processing->transaction);
    if (outcome.error) {
        transaction_roll_back(&processing->transaction);
        reply_failure(processing, outcome.error);
    } else if (refusal) {
        reply_error(run->reply, "%s", refusal);
    } else if (processing->is_single) {
        reply_bytes(run->reply, processing->single_result);
    } else {
        reply_listing(run->reply, &processing->results);
    }
    columns_free(&processing->results.results.columns);
    spellings_free(&processing->spellings);
}

static void process_listed(struct execution *run) {
    int64_t count;
    if (!parse_integer_up_to(run, run->args[3], "the number of keys", (int64_t)run->arg_count - 4,
                             &count))
        return;
    process(run, &(struct processing){.named = run->args + 4, .named_count = (size_t)count},
            4 + (size_t)count);
}

static void note_key(void *keys, const struct entry *entry) {
    columns_put_bytes(keys, entry_key(entry));
}

/* True once the task holds all the keys. Otherwise it has postponed the command, or refused it. */
static bool select_keys(struct execution *run, struct task *task) {
    struct columns *keys = &task->selected_keys;
    for (bool has_more = true; has_more;) {
        has_more = selection_advance(task->selection, run->keyspace, run->turn.now_wall_ms,
                                     &run->turn.work, note_key, keys);
        if (columns_number_count(keys) > MAX_SELECTED_KEYS ||
            keys->bytes.length > MAX_SELECTED_BYTES) {
            reply_error(run->reply,
                        "ERR the condition selects over %d keys or %zu MiB of them, too many for "
                        "one transaction; narrow it",
                        MAX_SELECTED_KEYS, MAX_SELECTED_BYTES / MIB);
            return false;
        }
        if (has_more && run->turn.work >= TURN_WORK) {
            execution_postpone(run);
            return false;
        }
    }
    const char *failure = selection_failure(task->selection);
    if (failure) reply_error(run->reply, "ERR %s", failure);
    return !failure;
}

static void process_selected(struct execution *run) {
    struct task *task = execution_task(run);
    if (!task->selection) {
        if (!open_processor(run, run->args[1])) return;
        struct query_error error = {0};
        task->selection = selection_open(run->args[3], &error);
        if (!task->selection) {
            reply_error(run->reply, "ERR %s", error.text);
            return;
        }
        /* Any value that is on its way might match, and land behind the search. */
        leasing_end_all(&run->turn, run->keyspace->id);
    }
    if (!select_keys(run, task)) return;
    process(run,
            &(struct processing){.selected = columns_read(&task->selected_keys),
                                 .selection = task->selection},
            4);
}

void run_process(struct execution *run) {
    struct slice target = run->args[2];
    if (word_is(target, SLICE("key")))
        process(run,
                &(struct processing){.named = run->args + 3, .named_count = 1, .is_single = true},
                4);
    else if (word_is(target, SLICE("keys")))
        process_listed(run);
    else if (word_is(target, SLICE("where")))
        process_selected(run);
    else
        reply_error(run->reply,
                    "ERR after the processor's name comes KEY key, KEYS count key..., or WHERE "
                    "condition");
}
