/* TTL rules: a Lua expression over `key`, `value`, `default` and `params` that gives seconds.
 *
 * Whatever a rule does, it stops after about a millisecond of work, and leaves nothing behind for
 * the next evaluation. Whether a rule compiles depends on its text and parameters alone, so every
 * node agrees. */
#pragma once

#include <stdint.h>

#include "proto/base/common.h"
#include "proto/base/slice.h"

#define RULE_MAX_EXPRESSION_BYTES (4 * KIB)
#define RULE_MAX_PARAMS_BYTES (16 * KIB) /* all names and values together */
enum {
    RULE_MAX_PARAMS = 64,
    RULE_MESSAGE_BYTES = 256,
    RULE_WORK_PER_MS = 100000, /* roughly */
};

/* One line of printable UTF-8. */
struct rule_message {
    char text[RULE_MESSAGE_BYTES];
};

struct rule_param {
    struct slice name, text;
};

/* What a rule sees of a parameter's text: `true`, `false` and JSON's numbers are not text, but
 * `00123` is. */
struct rule_param_value {
    enum { RULE_PARAM_TEXT, RULE_PARAM_BOOLEAN, RULE_PARAM_INTEGER, RULE_PARAM_REAL } kind;
    bool boolean;
    int64_t integer;
    double real;
};
struct rule_param_value rule_param_read(struct slice text);

/* One interpreter for all the rules of a thread. It costs next to nothing until the first rule.
 * Free its rules first. */
struct rule_engine;
struct rule_engine *rule_engine_new(void);
void rule_engine_free(struct rule_engine *engine);

/* Copies what it needs. Returns NULL and fills `error`, such as
 * "line 1, column 15: unexpected symbol near '*'". To change a parameter, compile again. */
struct rule;
struct rule *rule_compile(struct rule_engine *engine, struct slice expression,
                          const struct rule_param *params, size_t param_count,
                          struct rule_message *error);
void rule_free(struct rule *rule); /* accepts NULL */

struct rule_result {
    enum { RULE_CACHE, RULE_DO_NOT_CACHE, RULE_FAILED } verdict;
    uint64_t ttl_ms; /* at most 100 years, or 0 for no expiry; the default TTL if it failed */
    uint64_t work;   /* see RULE_WORK_PER_MS */
};

/* `default_ttl_ms` is 0 if the cache has none. Writes `error` only with RULE_FAILED. */
struct rule_result rule_evaluate(struct rule *rule, struct slice key, struct slice value,
                                 uint64_t default_ttl_ms, struct rule_message *error);
