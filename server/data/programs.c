#include "server/data/programs.h"

#include <stdlib.h>

#include "server/data/effect.h"

void programs_init(struct programs *programs) {
    *programs = (struct programs){0};
    list_init(&programs->oldest_first);
}

struct program *programs_at(const struct programs *programs, size_t index) {
    return ((struct program **)programs->by_name.bytes)[index];
}

/* Where the name is in by_name, or would go. */
static size_t place_of(const struct programs *programs, struct slice name) {
    size_t place = 0;
    for (size_t left = programs->count; left > 0;) {
        bool lies_after = slice_compare(programs_at(programs, place + left / 2)->name, name) < 0;
        if (lies_after) place += left / 2 + 1;
        left = (left - lies_after) / 2;
    }
    return place;
}

struct program *programs_find(const struct programs *programs, struct slice name) {
    size_t place = place_of(programs, name);
    struct program *program = place < programs->count ? programs_at(programs, place) : NULL;
    return program && slice_equals(program->name, name) ? program : NULL;
}

static struct slice copy_text(char *room, struct slice text) {
    if (text.length) memcpy(room, text.bytes, text.length);
    room[text.length] = '\0';
    return (struct slice){room, text.length};
}

void programs_store(struct programs *programs, struct slice name, struct slice source) {
    struct program *program = must_allocate(sizeof *program + name.length + source.length + 2);
    char *texts = (char *)(program + 1);
    *program = (struct program){.name = copy_text(texts, name),
                                .source = copy_text(texts + name.length + 1, source)};
    programs_drop(programs, program->name);

    size_t place = place_of(programs, program->name);
    buffer_extend(&programs->by_name, sizeof(struct program *));
    struct program **by_name = (struct program **)programs->by_name.bytes;
    for (size_t i = programs->count++; i > place; i--) by_name[i] = by_name[i - 1];
    by_name[place] = program;
    programs->source_bytes += source.length;
    list_append(&programs->oldest_first, &program->in_order);
}

static void free_program(struct program *program) {
    list_remove(&program->in_order);
    script_free(program->compiled);
    free(program);
}

void programs_drop(struct programs *programs, struct slice name) {
    struct program *program = programs_find(programs, name);
    if (!program) return;
    size_t place = place_of(programs, name);
    struct program **by_name = (struct program **)programs->by_name.bytes;
    for (programs->count--; place < programs->count; place++) by_name[place] = by_name[place + 1];
    programs->by_name.length -= sizeof(struct program *);
    programs->source_bytes -= program->source.length;
    free_program(program);
}

void programs_clear(struct programs *programs) {
    for (size_t i = 0; i < programs->count; i++) free_program(programs_at(programs, i));
    buffer_free(&programs->by_name);
    programs_init(programs);
}

void programs_write(const struct programs *programs, enum program_kind kind,
                    struct columns *effects) {
    LIST_EACH (program, &programs->oldest_first, struct program, in_order) {
        effect_write(&(struct effect){.kind = EFFECT_STORE_PROGRAM,
                                      .program_kind = kind,
                                      .key.text = program->name,
                                      .value = program->source},
                     effects);
    }
}
