/* Caches by name: finding them, and logging their definitions. */
#pragma once

#include "server/ops/execution.h"

/* The empty name and `0` mean `default`. A numbered cache appears on first use. NULL for any other
 * name that no cache has. */
struct keyspace *open_keyspace(struct turn *turn, struct slice name);

/* The error for such a name, which lists those that exist. */
void refuse_cache_name(const struct dataset *dataset, struct slice name, struct reply *reply);

/* 1 to MAX_NAME_BYTES of printable text, with no spaces. */
bool is_plain_name(struct slice name);

/* For an effect that changes the definitions. */
uint64_t next_definitions_version(const struct turn *turn);

/* For a name that no cache has. False if it has written why none may. */
bool admit_new_name(struct execution *run, struct slice name);

/* Creates the keyspace with this id, or changes it. */
void define_keyspace(struct turn *turn, uint64_t id, const Stored__Definition *definition);

void drop_keyspace(struct turn *turn, const struct keyspace *keyspace);
