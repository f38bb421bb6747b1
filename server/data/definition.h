/* A cache's definition: its name, settings, TTL rule and parameters. */
#pragma once

#include "proto/definition.pb-c.h"
#include "server/data/dataset.h"
#include "server/script/rule.h"

#define DEFAULT_CACHE_NAME "default"

/* NULL unless the bytes are a definition with every setting in range. */
Stored__Definition *definition_unpack(struct slice packed);
void definition_free(Stored__Definition *definition);

/* The caller frees the buffer. */
struct buffer definition_pack(const Stored__Definition *definition);

/* With no rule. It borrows the name. */
Stored__Definition definition_of(const char *name, struct cache_settings settings);

struct cache_settings definition_settings(const Stored__Definition *definition);

/* Returns NULL and fills `error` if the rule or its parameters are refused. */
struct rule *definition_compile_rule(const Stored__Definition *definition,
                                     struct rule_engine *engine, struct rule_message *error);

/* Whether it is `default`, or one of 0 to 15 in its usual spelling. */
bool name_is_numbered(struct slice name);
