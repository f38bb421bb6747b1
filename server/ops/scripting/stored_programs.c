#include "server/ops/scripting/stored_programs.h"

#include "server/ops/keeping/entries.h"
#include "server/ops/keeping/names.h"

bool admit_source(struct execution *run, struct slice source) {
    if (source.length <= MAX_PROGRAM_BYTES) return true;
    reply_error(run->reply, "ERR the source has %zu bytes, over the limit of %zu KiB",
                source.length, MAX_PROGRAM_BYTES / KIB);
    return false;
}

static bool has_room(const struct programs *programs, size_t max_bytes,
                     const struct program *replaced, struct slice source) {
    size_t freed_bytes = replaced ? replaced->source.length : 0;
    return (replaced || programs->count < MAX_PROGRAMS) &&
           programs->source_bytes - freed_bytes + source.length <= max_bytes;
}

static void change_program(struct turn *turn, enum effect_kind change, enum program_kind kind,
                           struct slice name, struct slice source) {
    turn_perform(turn, &(struct effect){.kind = change,
                                        .program_kind = kind,
                                        .version = next_definitions_version(turn),
                                        .key.text = name,
                                        .value = source});
}

struct program *store_program(struct execution *run, enum program_kind kind, struct slice name,
                              struct slice source) {
    if (!admit_source(run, source)) return NULL;
    struct programs *programs = &run->turn.dataset->programs[kind];
    if (kind == PROGRAM_PROCESSOR &&
        !has_room(programs, MAX_PROCESSORS_BYTES, programs_find(programs, name), source)) {
        reply_error(run->reply,
                    "ERR a cluster holds at most %d processors, with %zu MiB of source in all; "
                    "drop one first",
                    MAX_PROGRAMS, MAX_PROCESSORS_BYTES / MIB);
        return NULL;
    }
    while (kind == PROGRAM_SCRIPT && !has_room(programs, MAX_SCRIPTS_BYTES, NULL, source))
        drop_program(&run->turn, kind,
                     CONTAINER_OF(programs->oldest_first.next, struct program, in_order));
    change_program(&run->turn, EFFECT_STORE_PROGRAM, kind, name, source);
    return programs_find(programs, name);
}

void store_script_of_reader(struct execution *run, struct slice name, struct slice source) {
    struct programs *scripts = &run->turn.dataset->programs[PROGRAM_SCRIPT];
    if (scripts->count >= MAX_PROGRAMS / 2 ||
        scripts->source_bytes + source.length > MAX_SCRIPTS_BYTES / 2)
        return;
    struct program *script = store_program(run, PROGRAM_SCRIPT, name, source);
    list_remove(&script->in_order);
    list_append(scripts->oldest_first.next, &script->in_order); /* before the first */
}

void renew_script(struct turn *turn, struct program *script) {
    list_remove(&script->in_order);
    list_append(&turn->dataset->programs[PROGRAM_SCRIPT].oldest_first, &script->in_order);
}

void drop_program(struct turn *turn, enum program_kind kind, const struct program *program) {
    change_program(turn, EFFECT_DROP_PROGRAM, kind, program->name, SLICE(""));
}

void drop_all_scripts(struct turn *turn) {
    turn_perform(turn, &(struct effect){.kind = EFFECT_DROP_SCRIPTS});
}
