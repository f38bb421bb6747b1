#include "server/ops/arguments.h"

#include <inttypes.h>

#include "proto/base/bounds.h"
#include "proto/base/decimal.h"

void refuse_syntax(struct execution *run) {
    reply_error(run->reply, "ERR syntax error");
}

void refuse_arity(struct execution *run) {
    reply_error(run->reply, "ERR wrong number of arguments for '%s' command", run->op->name.bytes);
}

void refuse_subcommand_arity(struct execution *run, const char *subcommand) {
    reply_error(run->reply, "ERR wrong number of arguments for '%s|%s' command",
                run->op->name.bytes, subcommand);
}

void refuse_in_script(struct reply *reply, const struct op *op) {
    reply_error(reply,
                "ERR This command is not allowed from script: '%s' cannot be part of a transaction",
                op->name.bytes);
}

void refuse_long_key(struct reply *reply) {
    reply_error(reply, "ERR key is over the limit of %zu KiB", MAX_KEY_BYTES / KIB);
}

void refuse_large_reply(struct reply *reply, size_t limit_bytes, const char *advice) {
    reply_error(reply, "ERR reply is over the limit of %zu MiB; %s", limit_bytes / MIB, advice);
}

bool parse_integer(struct execution *run, struct slice word, int64_t *number) {
    if (decimal_parse(word, number)) return true;
    reply_error(run->reply, "ERR value is not an integer or out of range");
    return false;
}

bool parse_integer_up_to(struct execution *run, struct slice word, const char *what, int64_t most,
                         int64_t *number) {
    if (decimal_parse(word, number) && *number >= 0 && *number <= most) return true;
    reply_error(run->reply, "ERR %s must be from 0 to %" PRId64 ", not '%.*s'", what, most,
                QUOTED(word));
    return false;
}

bool parse_cursor(struct execution *run, struct slice word, uint64_t *cursor) {
    struct slice digits = slice_after(word, slice_starts_with(word, SLICE("+")));
    if (decimal_parse_digits(digits, cursor)) return true;
    reply_error(run->reply, "ERR invalid cursor");
    return false;
}

static bool parse_time(struct execution *run, struct slice word, struct time_unit unit,
                       int64_t least, uint64_t *expires_wall_ms) {
    int64_t number, time_ms;
    if (!parse_integer(run, word, &number)) return false;
    if (number < least || __builtin_mul_overflow(number, unit.ms, &time_ms) ||
        __builtin_add_overflow(time_ms, unit.absolute ? 0 : run->turn.now_wall_ms, &time_ms)) {
        reply_error(run->reply, "ERR invalid expire time in '%s' command", run->op->name.bytes);
        return false;
    }
    *expires_wall_ms = (uint64_t)MAX(time_ms, 0);
    return true;
}

bool parse_any_expiry(struct execution *run, struct slice word, struct time_unit unit,
                      uint64_t *expires_wall_ms) {
    return parse_time(run, word, unit, INT64_MIN, expires_wall_ms);
}

bool parse_expiry(struct execution *run, struct slice word, struct time_unit unit,
                  uint64_t *expires_wall_ms) {
    return parse_time(run, word, unit, 1, expires_wall_ms);
}

static struct expiry_option expiry_option_named(struct slice word, const char *flag) {
    if (word_is(word, SLICE("ex"))) return (struct expiry_option){.kind = EXPIRY_EX};
    if (word_is(word, SLICE("px"))) return (struct expiry_option){.kind = EXPIRY_PX};
    if (word_is(word, SLICE("exat"))) return (struct expiry_option){.kind = EXPIRY_EXAT};
    if (word_is(word, SLICE("pxat"))) return (struct expiry_option){.kind = EXPIRY_PXAT};
    return (struct expiry_option){.kind = slice_is_word(word, flag) ? EXPIRY_FLAG : EXPIRY_UNSET};
}

bool take_expiry_option(struct execution *run, size_t *index, const char *flag,
                        struct expiry_option *option) {
    struct expiry_option named = expiry_option_named(run->args[*index], flag);
    bool conflicts = option->kind != EXPIRY_UNSET && option->kind != named.kind;
    bool has_time = named.kind != EXPIRY_FLAG;
    if (named.kind == EXPIRY_UNSET || conflicts || *index + has_time == run->arg_count) {
        refuse_syntax(run);
        return false;
    }
    if (has_time) named.time = run->args[++*index];
    *option = named;
    return true;
}

bool parse_expiry_option(struct execution *run, const struct expiry_option *option,
                         uint64_t *expires_wall_ms) {
    switch (option->kind) {
    case EXPIRY_EX:
        return parse_expiry(run, option->time, IN_SECONDS, expires_wall_ms);
    case EXPIRY_PX:
        return parse_expiry(run, option->time, IN_MS, expires_wall_ms);
    case EXPIRY_EXAT:
        return parse_expiry(run, option->time, AT_SECOND, expires_wall_ms);
    case EXPIRY_PXAT:
        return parse_expiry(run, option->time, AT_MS, expires_wall_ms);
    case EXPIRY_UNSET:
    case EXPIRY_FLAG:
        break;
    }
    return true;
}
