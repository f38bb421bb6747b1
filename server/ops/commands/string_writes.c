/* SET and its relatives. */
#include "server/ops/arguments.h"
#include "server/ops/handlers.h"
#include "server/ops/keeping/entries.h"
#include "server/ops/keeping/lifetime.h"
#include "server/ops/keeping/room.h"

enum condition { ALWAYS, IF_ABSENT, IF_PRESENT, IF_EQUAL };

struct assignment {
    struct slice value;
    enum condition condition;
    struct slice expected;    /* for IF_EQUAL */
    uint64_t expires_wall_ms; /* 0 if the command names no time */
    bool keeps_expiry;
    enum { ANSWER_OK, ANSWER_COUNT, ANSWER_OLD_VALUE } answer;
};

static inline bool condition_holds(const struct assignment *assignment, const struct entry *old) {
    switch (assignment->condition) {
    case IF_ABSENT:
        return !old;
    case IF_PRESENT:
        return old;
    case IF_EQUAL:
        return old && slice_equals(entry_value(old), assignment->expected);
    case ALWAYS:
        break;
    }
    return true;
}

static inline void answer(struct execution *run, const struct assignment *assignment,
                          const struct entry *old, bool assigned) {
    if (assignment->answer == ANSWER_OLD_VALUE) {
        count_lookup(run, old);
        reply_value(run->reply, old);
    } else if (assignment->answer == ANSWER_COUNT) {
        reply_integer(run->reply, assigned);
    } else if (assigned) {
        reply_ok(run->reply);
    } else {
        reply_nil(run->reply);
    }
}

static inline struct lifetime assigned_lifetime(struct execution *run,
                                                const struct assignment *assignment,
                                                const struct entry *old) {
    if (assignment->expires_wall_ms) return (struct lifetime){assignment->expires_wall_ms, false};
    if (old && assignment->keeps_expiry)
        return (struct lifetime){entry_expires_wall_ms(old), false};
    return lifetime_of(run, run->keys[0].text, assignment->value);
}

static inline void assign(struct execution *run, const struct assignment *assignment) {
    const struct cache_key *key = &run->keys[0];
    struct entry *old = find_entry(run, key);
    bool reads_old = assignment->answer == ANSWER_OLD_VALUE || assignment->condition == IF_EQUAL;
    if (reads_old && !accept_string(run, old)) return;
    if (!condition_holds(assignment, old)) {
        /* "Update it if it is cached" says that the source has changed. */
        if (old)
            cache_touch(run->keyspace->cache, old);
        else
            overtake_load(&run->turn, run->keyspace, key->text);
        answer(run, assignment, old, false);
        return;
    }

    struct lifetime lifetime = assigned_lifetime(run, assignment, old);
    uint64_t expires_wall_ms = lifetime.expires_wall_ms;
    if (UNLIKELY(expires_wall_ms <= run->turn.now_wall_ms)) {
        answer(run, assignment, old, true);
        delete_key(run, key, old);
        return;
    }

    if (!room_admit_one(run, old, assignment->value.length, expires_wall_ms)) return;
    answer(run, assignment, old, true);
    count_rule_error(run, lifetime);
    put_over(run, old, assignment->value, expires_wall_ms);
    room_settle(run);
}

static enum condition condition_named(struct slice word) {
    if (word_is(word, SLICE("nx"))) return IF_ABSENT;
    if (word_is(word, SLICE("xx"))) return IF_PRESENT;
    return word_is(word, SLICE("ifeq")) ? IF_EQUAL : ALWAYS;
}

/* NX and XX may be repeated, but no condition goes with another. */
static bool take_condition(struct execution *run, size_t *index, enum condition condition,
                           struct assignment *assignment) {
    bool compares = condition == IF_EQUAL;
    bool conflicts =
        assignment->condition != ALWAYS && (compares || assignment->condition != condition);
    if (conflicts || *index + compares == run->arg_count) {
        refuse_syntax(run);
        return false;
    }
    assignment->condition = condition;
    if (compares) assignment->expected = run->args[++*index];
    return true;
}

static bool parse_set_options(struct execution *run, struct assignment *assignment) {
    struct expiry_option expiry = {0};
    for (size_t i = 3; i < run->arg_count; i++) {
        enum condition condition = condition_named(run->args[i]);
        if (condition != ALWAYS) {
            if (!take_condition(run, &i, condition, assignment)) return false;
        } else if (word_is(run->args[i], SLICE("get"))) {
            assignment->answer = ANSWER_OLD_VALUE;
        } else if (!take_expiry_option(run, &i, "keepttl", &expiry)) {
            return false;
        }
    }
    assignment->keeps_expiry = expiry.kind == EXPIRY_FLAG;
    return parse_expiry_option(run, &expiry, &assignment->expires_wall_ms);
}

void run_set(struct execution *run) {
    struct assignment assignment = {.value = run->args[2]};
    if (run->arg_count == 3 || parse_set_options(run, &assignment)) assign(run, &assignment);
}

static void set_with_ttl(struct execution *run, struct time_unit unit) {
    struct assignment assignment = {.value = run->args[3]};
    if (parse_expiry(run, run->args[2], unit, &assignment.expires_wall_ms))
        assign(run, &assignment);
}

void run_setex(struct execution *run) {
    set_with_ttl(run, IN_SECONDS);
}

void run_psetex(struct execution *run) {
    set_with_ttl(run, IN_MS);
}

void run_setnx(struct execution *run) {
    assign(run, &(struct assignment){
                    .value = run->args[2], .condition = IF_ABSENT, .answer = ANSWER_COUNT});
}

void run_getset(struct execution *run) {
    assign(run, &(struct assignment){.value = run->args[2], .answer = ANSWER_OLD_VALUE});
}

void run_delifeq(struct execution *run) {
    struct entry *entry = find_entry(run, &run->keys[0]);
    if (!accept_string(run, entry)) return;
    bool is_equal = entry && slice_equals(entry_value(entry), run->args[2]);
    reply_integer(run->reply, is_equal);
    if (is_equal || !entry) delete_key(run, &run->keys[0], entry);
}

static struct slice paired_value(const struct execution *run, size_t pair) {
    return run->args[2 + 2 * pair];
}

/* Evaluates the rule for every pair, over several turns if need be. NULL until it has. */
static const struct lifetime *rule_pairs(struct execution *run) {
    struct buffer *lifetimes = &execution_task(run)->lifetimes;
    size_t first = lifetimes->length / sizeof(struct lifetime);
    for (size_t i = first; i < run->key_count; i++) {
        /* Each turn has counted all the keys again, so it should get at least as much done. */
        if (i > first && run->turn.work >= TURN_WORK + 2 * run->key_count) {
            execution_postpone(run);
            return NULL;
        }
        struct lifetime lifetime = lifetime_by_rule(run, run->keys[i].text, paired_value(run, i));
        *(struct lifetime *)buffer_extend(lifetimes, sizeof lifetime) = lifetime;
    }
    return (const struct lifetime *)lifetimes->bytes;
}

/* One for each pair, or with a step of 0 one for all. */
struct pair_lifetimes {
    const struct lifetime *each;
    size_t step;
};

/* False if it has answered or postponed the command instead. */
static bool admit_pairs(struct execution *run, const struct assignment *assignment,
                        struct pair_lifetimes lifetimes) {
    struct demand demand = {0};
    for (size_t i = 0; i < run->key_count; i++) {
        const struct cache_key *key = execution_key(run, i);
        struct entry *old = find_entry(run, key);
        if (!condition_holds(assignment, old)) {
            cache_touch(run->keyspace->cache, old);
            answer(run, assignment, NULL, false);
            return false;
        }
        uint64_t expires_wall_ms = lifetimes.each[i * lifetimes.step].expires_wall_ms;
        if (LIKELY(expires_wall_ms > run->turn.now_wall_ms))
            demand_add(&demand, old, key->text.length, paired_value(run, i).length,
                       expires_wall_ms);
    }
    return room_admit(run, &demand);
}

static void write_pair(struct execution *run, size_t pair, struct lifetime lifetime) {
    const struct cache_key *key = execution_key(run, pair);
    count_rule_error(run, lifetime);
    if (LIKELY(lifetime.expires_wall_ms > run->turn.now_wall_ms)) {
        put_entry(run, key, paired_value(run, pair), lifetime.expires_wall_ms);
        return;
    }
    delete_key(run, key, find_entry(run, key));
}

/* Writes every pair or none. */
static void assign_pairs(struct execution *run, const struct assignment *assignment) {
    if (run->arg_count % 2 == 0) {
        refuse_arity(run);
        return;
    }
    struct lifetime usual = default_lifetime(run);
    struct pair_lifetimes lifetimes = {&usual, 0};
    if (UNLIKELY(run->keyspace->has_rule)) lifetimes = (struct pair_lifetimes){rule_pairs(run), 1};
    if (!lifetimes.each || !admit_pairs(run, assignment, lifetimes)) return;

    answer(run, assignment, NULL, true);
    for (size_t i = 0; i < run->key_count; i++)
        write_pair(run, i, lifetimes.each[i * lifetimes.step]);
    room_settle(run);
}

void run_mset(struct execution *run) {
    assign_pairs(run, &(struct assignment){.condition = ALWAYS, .answer = ANSWER_OK});
}

void run_msetnx(struct execution *run) {
    assign_pairs(run, &(struct assignment){.condition = IF_ABSENT, .answer = ANSWER_COUNT});
}
