/* Entry processors, as Lua sees them. A processor's source returns a function of an entry and the
 * call's arguments. docs/processors.md lists what an entry can do: each of its methods is a command
 * or two, which the host runs. */
#pragma once

#include "server/script/script.h"

/* A command's result. Its text lasts until the next command. */
struct processor_answer {
    enum { ANSWER_NIL, ANSWER_INTEGER, ANSWER_TEXT, ANSWER_ERROR } kind;
    int64_t integer;
    struct slice text;
};

/* One call. Each function adds its cost to `work`, in units of about 10 ns. */
struct processor_host {
    struct slice cache;
    const struct slice *args;
    size_t arg_count;

    /* The key that the processor gets next. If it is to be skipped, or none is left, says so. */
    enum next_key {
        KEY_READY,
        KEY_SKIPPED,
        KEYS_DONE
    } (*next_key)(struct processor_host *host, struct slice *key);
    /* For that key. `json` lasts until the next result, or the engine's next use. Returns NULL, or
     * why the call must fail. */
    const char *(*take_result)(struct processor_host *host, struct slice json);
    struct processor_answer (*run)(struct processor_host *host, struct slice cache,
                                   const struct slice *words, size_t word_count);
    /* For a document that is about to replace that entry's value: the same, with the numbers that
     * have not changed spelled as they were. It lasts until the next one. */
    struct slice (*respell)(struct processor_host *host, struct slice cache, struct slice key,
                            struct slice json);
    uint64_t work;
};

/* Also runs the source, to see that it returns a function. NULL if `outcome` has an error. */
struct script *processor_compile(struct script_engine *engine, const char *name,
                                 struct slice source, struct script_limits limits,
                                 struct script_outcome *outcome);

/* Calls the processor for each of the host's keys, all within one budget. */
struct script_outcome processor_run(const struct script *processor, struct script_limits limits,
                                    struct processor_host *host);
