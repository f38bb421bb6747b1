/* EVAL, EVALSHA and SCRIPT. A script runs as one transaction, and a failure rolls it back. */
#include "server/ops/scripting/scripts.h"

#include <ctype.h>

#include "server/ops/arguments.h"
#include "server/ops/handlers.h"
#include "server/ops/scripting/script_results.h"
#include "server/ops/scripting/stored_programs.h"
#include "server/ops/subcommands.h"

#define CHUNK_NAME "user_script"
#define NO_WRITES "no-writes"

enum { FIRST_KEY = 3, WORK_PER_ARGUMENT = 10 };

static struct program *find_script(const struct execution *run, struct slice sha) {
    const struct programs *scripts = &run->turn.dataset->programs[PROGRAM_SCRIPT];
    struct program *found = programs_find(scripts, sha);
    struct sha lowered;
    if (found || sha.length != sizeof lowered.hex - 1) return found;
    for (size_t i = 0; i < sha.length; i++)
        lowered.hex[i] = (char)tolower((unsigned char)sha.bytes[i]);
    struct slice name = {lowered.hex, sha.length};
    return slice_equals(name, sha) ? NULL : programs_find(scripts, name);
}

static struct program *use_script(struct execution *run, struct slice sha) {
    struct program *program = find_script(run, sha);
    if (program && run->op->writes) renew_script(&run->turn, program);
    return program;
}

/* A first line such as "#!lua flags=no-writes", or nothing. */
static struct slice shebang_of(struct slice source) {
    if (!slice_starts_with(source, SLICE("#!lua"))) return SLICE("");
    const char *end = memchr(source.bytes, '\n', source.length);
    return end ? (struct slice){source.bytes, (size_t)(end - source.bytes)} : source;
}

static struct sha name_script(struct execution *run, struct slice source) {
    run->turn.work += source.length / (BYTES_PER_WORK / 8);
    return sha_of(source);
}

/* Writes an error if it returns NULL. */
static struct script *compile(struct execution *run, struct slice text) {
    struct script_source source = {CHUNK_NAME, "KEYS, ARGV, redis, server",
                                   slice_after(text, shebang_of(text).length)};
    struct script_outcome outcome;
    struct script *script = script_compile(run->turn.dataset->script_engine, &source,
                                           turn_script_limits(&run->turn), &outcome);
    turn_charge_script(&run->turn, &outcome);
    if (!script)
        reply_error(run->reply, "ERR Error compiling script (new function): %s", outcome.error);
    return script;
}

static void push_words(lua_State *lua, const struct slice *words, size_t count) {
    lua_createtable(lua, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        script_charge(lua, WORK_PER_ARGUMENT);
        lua_pushlstring(lua, words[i].bytes, words[i].length);
        lua_rawseti(lua, -2, (lua_Integer)i + 1);
    }
}

/* Runs where the error was raised, so it can tell the line. */
static int describe_error(lua_State *lua) {
    bool has_class = lua_istable(lua, 1) ? lua_getfield(lua, 1, "err") == LUA_TSTRING
                                         : lua_isstring(lua, 1) && calls_raised_top(lua);
    const char *cause = lua_isstring(lua, -1) ? lua_tostring(lua, -1) : "unknown error";
    lua_Debug frame = {.currentline = -1};
    for (int level = 1; frame.currentline < 0 && lua_getstack(lua, level, &frame); level++)
        lua_getinfo(lua, "l", &frame);
    lua_pushfstring(lua, "%s%s script: on @" CHUNK_NAME ":%d.", has_class ? "" : "ERR ", cause,
                    frame.currentline);
    return 1;
}

static void drive(lua_State *lua, void *context) {
    struct evaluation *evaluation = context;
    const struct execution *run = evaluation->run;
    const struct slice *keys = run->args + FIRST_KEY;
    lua_pushcfunction(lua, describe_error);
    lua_pushvalue(lua, 1);
    push_words(lua, keys, evaluation->key_count);
    push_words(lua, keys + evaluation->key_count,
               run->arg_count - FIRST_KEY - evaluation->key_count);
    calls_push_library(lua);
    lua_pushvalue(lua, -1);
    if (lua_pcall(lua, 4, 1, 2) == LUA_OK) {
        results_write(lua, evaluation);
        return;
    }
    evaluation->has_failed = true;
    script_charge(lua, 0); /* the end of a budget is not the script's own error */
    reply_error(run->reply, "%.1000s", lua_tostring(lua, -1));
}

static void evaluate(struct evaluation *evaluation, struct program *program) {
    struct execution *run = evaluation->run;
    if (!program->compiled) program->compiled = compile(run, program->source);
    if (!program->compiled) return;
    struct slice flags = shebang_of(program->source);
    evaluation->only_reads =
        !run->op->writes ||
        (flags.length && memmem(flags.bytes, flags.length, NO_WRITES, strlen(NO_WRITES)));
    evaluation->keyspace = run->keyspace;
    struct columns *written = &run->reply->columns;
    size_t numbers_before = written->numbers.length, bytes_before = written->bytes.length;

    transaction_begin(&evaluation->transaction, run);
    struct script_outcome outcome =
        script_run(program->compiled, turn_script_limits(&run->turn), drive, evaluation);
    const char *refusal = NULL;
    if (outcome.error || evaluation->has_failed)
        transaction_roll_back(&evaluation->transaction);
    else
        refusal = transaction_commit(&evaluation->transaction);
    turn_charge_script(&run->turn, &outcome);
    if (!outcome.error && !refusal) return;

    written->numbers.length = numbers_before;
    written->bytes.length = bytes_before;
    if (refusal)
        reply_error(run->reply, "%s", refusal);
    else
        reply_error(run->reply, "ERR script rolled back: %s", outcome.error);
}

static bool parse_key_count(struct execution *run, size_t *key_count) {
    int64_t count;
    if (!parse_integer(run, run->args[2], &count)) return false;
    *key_count = (size_t)count;
    if (*key_count <= run->arg_count - FIRST_KEY) return true;
    reply_error(run->reply, "ERR Number of keys can't be %s",
                count < 0 ? "negative" : "greater than number of args");
    return false;
}

/* Many a source is sent only once, so its compiled form is not kept: thousands of those would slow
 * down the garbage collector for every script. */
static void evaluate_new(struct evaluation *evaluation, struct slice name, struct slice source) {
    struct execution *run = evaluation->run;
    struct program passing = {.source = source, .compiled = compile(run, source)};
    if (!passing.compiled) return;
    if (run->op->writes)
        store_program(run, PROGRAM_SCRIPT, name, source);
    else
        store_script_of_reader(run, name, source);
    evaluate(evaluation, &passing);
    script_free(passing.compiled);
}

void run_eval(struct execution *run) {
    struct evaluation evaluation = {.run = run};
    struct slice source = run->args[1];
    if (!parse_key_count(run, &evaluation.key_count) || !admit_source(run, source)) return;
    struct sha sha = name_script(run, source);
    struct program *program = use_script(run, slice_of(sha.hex));
    if (program)
        evaluate(&evaluation, program);
    else
        evaluate_new(&evaluation, slice_of(sha.hex), source);
}

void run_evalsha(struct execution *run) {
    struct evaluation evaluation = {.run = run};
    if (!parse_key_count(run, &evaluation.key_count)) return;
    struct program *program = use_script(run, run->args[1]);
    if (program)
        evaluate(&evaluation, program);
    else
        reply_error(run->reply, "NOSCRIPT No matching script.");
}

static void load(struct execution *run) {
    struct slice source = run->args[2];
    if (!admit_source(run, source)) return;
    struct sha sha = name_script(run, source);
    struct slice name = slice_of(sha.hex);
    if (!use_script(run, name)) {
        struct script *compiled = compile(run, source);
        if (!compiled) return;
        store_program(run, PROGRAM_SCRIPT, name, source)->compiled = compiled;
    }
    reply_bytes(run->reply, name);
}

static void tell_which_exist(struct execution *run) {
    reply_array(run->reply, run->arg_count - 2);
    for (size_t i = 2; i < run->arg_count; i++)
        reply_integer(run->reply, find_script(run, run->args[i]) != NULL);
    run->turn.work += run->arg_count;
}

static void flush(struct execution *run) {
    struct slice mode = run->arg_count == 3 ? run->args[2] : SLICE("sync");
    if (run->arg_count > 3 || !(slice_is_word(mode, "sync") || slice_is_word(mode, "async"))) {
        reply_error(run->reply, "ERR SCRIPT FLUSH only support SYNC|ASYNC option");
        return;
    }
    drop_all_scripts(&run->turn);
    reply_ok(run->reply);
}

/* No command runs while a script does. */
static void kill_script(struct execution *run) {
    reply_error(run->reply, "NOTBUSY No scripts in execution right now.");
}

void run_script(struct execution *run) {
    static const struct subcommand subcommands[] = {
        {"load", 3, 3, load},
        {"exists", 3, SIZE_MAX, tell_which_exist},
        {"flush", 2, SIZE_MAX, flush},
        {"kill", 2, 2, kill_script},
    };
    subcommand_run(run, subcommands, COUNT_OF(subcommands),
                   ". Try SCRIPT LOAD, EXISTS, FLUSH or KILL.");
}

bool script_only_reads(const struct request *request) {
    return request->arg_count < 2 ||
           !(slice_is_word(request->args[1], "load") || slice_is_word(request->args[1], "flush"));
}
