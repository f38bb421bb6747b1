/* Named Lua sources: entry processors, and Redis's scripts under their SHA-1 in lower-case hex.
 *
 * Both kinds change only through effects, and are part of a full copy. Processors also belong to
 * the definitions, and so are saved. server/ops/scripting/stored_programs.h keeps them within the
 * bounds. */
#pragma once

#include "proto/base/columns.h"
#include "proto/base/list.h"
#include "server/script/script.h"

/* Saved files hold these numbers. */
enum program_kind { PROGRAM_PROCESSOR = 0, PROGRAM_SCRIPT = 1, PROGRAM_KINDS };

#define MAX_PROGRAM_BYTES SCRIPT_MAX_SOURCE_BYTES
#define MAX_PROCESSORS_BYTES (2 * MIB) /* all sources together */
#define MAX_SCRIPTS_BYTES (8 * MIB)
enum { MAX_PROGRAMS = 4096 }; /* of each kind */

struct program {
    struct slice name, source; /* a NUL follows each */
    struct list in_order;
    /* This node's own: NULL until a leader compiles it, and freed with the program. */
    struct script *compiled;
};

/* Those of one kind. */
struct programs {
    struct buffer by_name;
    size_t count, source_bytes;
    struct list oldest_first;
};

void programs_init(struct programs *programs);

/* In the order of their names. */
struct program *programs_at(const struct programs *programs, size_t index);

/* NULL if there is none. It lasts until that name is stored again or dropped. */
struct program *programs_find(const struct programs *programs, struct slice name);

/* For effect_apply. Storing copies, and replaces a program of that name. */
void programs_store(struct programs *programs, struct slice name, struct slice source);
void programs_drop(struct programs *programs, struct slice name);
void programs_clear(struct programs *programs);

/* Appends the effects that store them all, in their order. */
void programs_write(const struct programs *programs, enum program_kind kind,
                    struct columns *effects);
