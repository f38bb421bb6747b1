/* Reading a command's words, and Valkey's errors for those that are wrong. A function that returns
 * false has written the error. */
#pragma once

#include "server/ops/execution.h"

/* The two arguments of "%.*s" that quote a client's word, cut short. */
#define QUOTED(word) (int)MIN((word).length, 128), (word).length ? (word).bytes : ""

/* slice_is_word for the fast path, where a call to strncasecmp costs more than the comparison. */
static inline bool word_is(struct slice word, struct slice lower_case) {
    if (word.length != lower_case.length) return false;
    for (size_t i = 0; i < word.length; i++) {
        char letter = word.bytes[i];
        if (lower_case.bytes[i] != (letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter))
            return false;
    }
    return true;
}

void refuse_syntax(struct execution *run);
void refuse_arity(struct execution *run);
void refuse_subcommand_arity(struct execution *run, const char *subcommand);
void refuse_in_script(struct reply *reply, const struct op *op);
void refuse_long_key(struct reply *reply);
void refuse_large_reply(struct reply *reply, size_t limit_bytes, const char *advice);

bool parse_integer(struct execution *run, struct slice word, int64_t *number);

static inline bool add_integers(struct execution *run, int64_t *sum, int64_t addend) {
    if (LIKELY(!__builtin_add_overflow(*sum, addend, sum))) return true;
    reply_error(run->reply, "ERR increment or decrement would overflow");
    return false;
}

/* From 0 to `most`. The error calls the number `what`. */
bool parse_integer_up_to(struct execution *run, struct slice word, const char *what, int64_t most,
                         int64_t *number);

bool parse_cursor(struct execution *run, struct slice word, uint64_t *cursor);

/* How a command gives a time. */
struct time_unit {
    int64_t ms;
    bool absolute;
};

#define IN_SECONDS ((struct time_unit){1000, false})
#define IN_MS ((struct time_unit){1, false})
#define AT_SECOND ((struct time_unit){1000, true})
#define AT_MS ((struct time_unit){1, true})

/* As EXPIRE takes it: any time that does not overflow. */
bool parse_any_expiry(struct execution *run, struct slice word, struct time_unit unit,
                      uint64_t *expires_wall_ms);

/* As SET takes it: the number must be positive too. */
bool parse_expiry(struct execution *run, struct slice word, struct time_unit unit,
                  uint64_t *expires_wall_ms);

/* The options of SET and GETEX about time, of which a command may use one kind. Starts zeroed. */
struct expiry_option {
    enum { EXPIRY_UNSET, EXPIRY_FLAG, EXPIRY_EX, EXPIRY_PX, EXPIRY_EXAT, EXPIRY_PXAT } kind;
    struct slice time;
};

/* Takes the option at `args[*index]`, where `flag` is the one that has no time, and leaves the
 * index at its last word. */
bool take_expiry_option(struct execution *run, size_t *index, const char *flag,
                        struct expiry_option *option);

/* Leaves `expires_wall_ms` alone unless the option gave a time. */
bool parse_expiry_option(struct execution *run, const struct expiry_option *option,
                         uint64_t *expires_wall_ms);
