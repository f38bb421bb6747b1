/* How the leader stores and drops programs: each change is logged, and the bounds are kept. Not for
 * use inside a transaction. To find one, look in `dataset->programs[kind]`. */
#pragma once

#include "server/ops/execution.h"

/* These write an error, and return false or NULL, for a program that is over a bound. */
bool admit_source(struct execution *run, struct slice source);

/* Replaces a processor of that name. A script must be new, and drops the oldest for room. */
struct program *store_program(struct execution *run, enum program_kind kind, struct slice name,
                              struct slice source);

/* The read-only password must not cost others their scripts. So its own is stored only while half
 * of the room is free, and as the oldest. */
void store_script_of_reader(struct execution *run, struct slice name, struct slice source);

/* Makes it the newest, at this node alone. */
void renew_script(struct turn *turn, struct program *script);

void drop_program(struct turn *turn, enum program_kind kind, const struct program *program);
void drop_all_scripts(struct turn *turn);
