/* ZC.PROCESSOR: storing, showing and dropping processors. */
#include "server/ops/scripting/processors.h"

#include "proto/base/bounds.h"
#include "proto/base/text.h"
#include "server/ops/arguments.h"
#include "server/ops/handlers.h"
#include "server/ops/keeping/names.h"
#include "server/ops/scripting/scripts.h"
#include "server/ops/scripting/stored_programs.h"
#include "server/ops/subcommands.h"
#include "server/script/processor.h"

static const struct programs *processors_of(const struct execution *run) {
    return &run->turn.dataset->programs[PROGRAM_PROCESSOR];
}

static struct script *compile(struct execution *run, struct slice name, struct slice source) {
    char own_name[MAX_NAME_BYTES + 1] = {0};
    memcpy(own_name, name.bytes, name.length);
    struct script_outcome outcome;
    struct script *compiled = processor_compile(run->turn.dataset->script_engine, own_name, source,
                                                turn_script_limits(&run->turn), &outcome);
    turn_charge_script(&run->turn, &outcome);
    if (!compiled) reply_error(run->reply, "ERR %s", outcome.error);
    return compiled;
}

const struct script *open_processor(struct execution *run, struct slice name) {
    struct program *program = programs_find(processors_of(run), name);
    if (!program) {
        reply_error(run->reply, "ERR no processor is named '%s'; ZC.PROCESSOR LIST shows them",
                    text_excerpt(name).text);
        return NULL;
    }
    if (!program->compiled) program->compiled = compile(run, program->name, program->source);
    return program->compiled;
}

static void put(struct execution *run) {
    struct slice name = run->args[2], source = run->args[3];
    if (!is_plain_name(name)) {
        reply_error(run->reply,
                    "ERR '%s' cannot name a processor; use 1 to %d bytes of printable text, with "
                    "no spaces",
                    text_excerpt(name).text, MAX_NAME_BYTES);
        return;
    }
    struct script *compiled = admit_source(run, source) ? compile(run, name, source) : NULL;
    struct program *program = compiled ? store_program(run, PROGRAM_PROCESSOR, name, source) : NULL;
    if (program) {
        program->compiled = compiled;
        reply_ok(run->reply);
    } else {
        script_free(compiled);
    }
}

static void get(struct execution *run) {
    const struct program *program = programs_find(processors_of(run), run->args[2]);
    if (program)
        reply_bytes(run->reply, program->source);
    else
        reply_nil(run->reply);
}

static void drop(struct execution *run) {
    const struct program *program = programs_find(processors_of(run), run->args[2]);
    reply_integer(run->reply, program != NULL);
    if (program) drop_program(&run->turn, PROGRAM_PROCESSOR, program);
}

static void list(struct execution *run) {
    const struct programs *processors = processors_of(run);
    reply_array(run->reply, processors->count);
    for (size_t i = 0; i < processors->count; i++)
        reply_bytes(run->reply, programs_at(processors, i)->name);
    run->turn.work += processors->count;
}

void run_processor(struct execution *run) {
    static const struct subcommand subcommands[] = {
        {"put", 4, 4, put}, {"get", 3, 3, get}, {"drop", 3, 3, drop}, {"list", 2, 2, list}};
    subcommand_run(run, subcommands, COUNT_OF(subcommands), ". Try PUT, GET, DROP or LIST.");
}

bool processor_only_reads(const struct request *request) {
    return request->arg_count < 2 || slice_is_word(request->args[1], "get") ||
           slice_is_word(request->args[1], "list");
}
