/* How the leader stores and drops programs: each change is logged, and the bounds are kept. Not for
 * use inside a transaction. To find one, look in `dataset->programs[kind]`. */
#pragma once

#include "server/ops/execution.h"

/* These write an error, and return false or NULL, for a program that is over a bound. */
bool admit_source(struct execution *run, struct slice source);

/* Replaces a program of that name. Scripts make room by dropping the oldest. */
struct program *store_program(struct execution *run, enum program_kind kind, struct slice name,
                              struct slice source);

void drop_program(struct turn *turn, enum program_kind kind, const struct program *program);
void drop_all_scripts(struct turn *turn);

/* Whether the kept scripts would take at most half of their room, with this one. */
bool has_spare_room_for_script(const struct turn *turn, struct slice source);
