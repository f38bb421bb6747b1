/* ZC.FETCH and its companions: of all who miss a key, one loads it and the others wait. */
#include "proto/base/decimal.h"
#include "server/ops/arguments.h"
#include "server/ops/handlers.h"
#include "server/ops/keeping/entries.h"
#include "server/ops/keeping/lifetime.h"
#include "server/ops/keeping/room.h"

enum { DEFAULT_LEASE_MS = 5000, MAX_LEASE_MS = 60 * 60 * 1000 };

#define MAX_MISSING_MS (INT64_MAX / 2)

struct fetch {
    int64_t lease_ms, refresh_ms;
    int64_t since_wall_ms; /* when the caller began to wait, or 0 */
    bool never_sleeps;
};

/* A rollback could not take a lease back from those whom it has woken. */
static bool refuse_in_transaction(struct execution *run) {
    if (LIKELY(!run->turn.transaction)) return false;
    refuse_in_script(run->reply, run->op);
    return true;
}

static bool parse_fetch_option(struct execution *run, struct slice name, struct slice number,
                               struct fetch *fetch) {
    if (word_is(name, SLICE("refresh")))
        return parse_integer_up_to(run, number, "REFRESH", INT64_MAX, &fetch->refresh_ms);
    if (word_is(name, SLICE("since")))
        return parse_integer_up_to(run, number, "SINCE", INT64_MAX, &fetch->since_wall_ms);
    if (!word_is(name, SLICE("lease"))) {
        refuse_syntax(run);
        return false;
    }
    int64_t *ms = &fetch->lease_ms;
    if (decimal_parse(number, ms) && *ms > 0 && *ms <= MAX_LEASE_MS) return true;
    reply_error(run->reply, "ERR LEASE must be from 1 to %d, not '%.*s'", MAX_LEASE_MS,
                QUOTED(number));
    return false;
}

static bool parse_fetch(struct execution *run, struct fetch *fetch) {
    for (size_t i = 2; i < run->arg_count; i++) {
        struct slice name = run->args[i];
        if (word_is(name, SLICE("nowait"))) {
            fetch->never_sleeps = true;
        } else if (++i == run->arg_count) {
            refuse_syntax(run);
            return false;
        } else if (!parse_fetch_option(run, name, run->args[i], fetch)) {
            return false;
        }
    }
    return true;
}

static void reply_outcome(struct reply *reply, struct slice outcome, size_t detail_count) {
    reply_array(reply, 1 + detail_count);
    reply_bytes(reply, outcome);
}

/* As text, which no client rounds. */
static void reply_digits(struct reply *reply, uint64_t number) {
    char digits[MAX_DECIMAL_BYTES];
    reply_bytes(reply, decimal_spell(digits, (int64_t)number));
}

static struct lease *find_lease(const struct execution *run) {
    return leases_find(&run->turn.dataset->leases, run->keyspace->id, run->keys[0]);
}

static bool is_running(const struct execution *run, const struct lease *lease) {
    return lease && lease->terms.ends_wall_ms > run->turn.now_wall_ms;
}

/* A FETCH that is sent again after a failover would otherwise sleep on its own lease. */
static bool was_granted_to_caller(const struct execution *run, const struct fetch *fetch,
                                  const struct lease *lease) {
    return lease && lease->is_inherited && !fetch->never_sleeps && run->turn.client &&
           lease->terms.holder == run->turn.client;
}

/* Returns the token. `earlier` may be NULL. */
static uint64_t grant(struct execution *run, const struct fetch *fetch,
                      const struct lease *earlier) {
    struct turn *turn = &run->turn;
    struct lease_terms terms = earlier ? earlier->terms : (struct lease_terms){0};
    if (!was_granted_to_caller(run, fetch, earlier)) terms.token = leasing_new_token(turn);
    terms.holder = turn->client;
    terms.ends_wall_ms = turn->now_wall_ms + (uint64_t)fetch->lease_ms;
    leasing_set(turn, run->keyspace->id, run->keys[0], terms);
    return terms.token;
}

static void fetch_present(struct execution *run, const struct fetch *fetch, struct entry *entry) {
    count_lookup(run, entry);
    cache_touch(run->keyspace->cache, entry);
    uint64_t left_ms = entry_expires_wall_ms(entry) - run->turn.now_wall_ms;
    if (UNLIKELY(left_ms < (uint64_t)fetch->refresh_ms) && !is_running(run, find_lease(run))) {
        reply_outcome(run->reply, SLICE("refresh"), 2);
        reply_digits(run->reply, grant(run, fetch, find_lease(run)));
    } else {
        reply_outcome(run->reply, SLICE("hit"), 1);
    }
    reply_bytes(run->reply, entry_value(entry));
}

static bool is_known_missing(const struct execution *run, const struct lease *lease,
                             uint64_t since_wall_ms) {
    if (!lease) return false;
    if (since_wall_ms && lease->terms.missed_wall_ms >= since_wall_ms) return true;
    return !lease->terms.token && is_running(run, lease);
}

static void fetch_absent(struct execution *run, const struct fetch *fetch) {
    struct lease *lease = find_lease(run);
    uint64_t since_wall_ms = *run->task ? (*run->task)->awaited : (uint64_t)fetch->since_wall_ms;
    if (is_known_missing(run, lease, since_wall_ms)) {
        reply_outcome(run->reply, SLICE("none"), 0);
    } else if (!is_running(run, lease) || was_granted_to_caller(run, fetch, lease)) {
        reply_outcome(run->reply, SLICE("load"), 1);
        reply_digits(run->reply, grant(run, fetch, lease));
    } else {
        if (!since_wall_ms) since_wall_ms = run->turn.now_wall_ms;
        if (fetch->never_sleeps) {
            reply_outcome(run->reply, SLICE("wait"), 1);
            reply_digits(run->reply, since_wall_ms);
        } else {
            execution_sleep(run, &lease->waiters, lease->terms.ends_wall_ms)->awaited =
                since_wall_ms;
        }
        return; /* a wait counts as what it ends in */
    }
    count_lookup(run, NULL);
}

void run_fetch(struct execution *run) {
    struct fetch fetch = {.lease_ms = DEFAULT_LEASE_MS};
    if (refuse_in_transaction(run) || !parse_fetch(run, &fetch)) return;
    struct entry *entry = find_entry(run, &run->keys[0]);
    if (entry && entry_is_hash(entry))
        refuse_type(run);
    else if (entry)
        fetch_present(run, &fetch, entry);
    else
        fetch_absent(run, &fetch);
}

/* The lease that the command's token is good for. NULL if it has answered instead. */
static struct lease *redeem_token(struct execution *run) {
    uint64_t token;
    if (!decimal_parse_digits(run->args[2], &token)) {
        reply_error(run->reply, "ERR '%.*s' is not a token from ZC.FETCH", QUOTED(run->args[2]));
        return NULL;
    }
    struct lease *lease = find_lease(run);
    if (lease && token && lease->terms.token == token) return lease;
    reply_integer(run->reply, 0);
    return NULL;
}

/* The source has a newer word than the entry that a refresh was to replace. */
static void delete_old_entry(struct execution *run) {
    delete_key(run, &run->keys[0], find_entry(run, &run->keys[0]));
}

static void store_loaded(struct execution *run, struct slice value, struct lifetime lifetime) {
    const struct cache_key *key = &run->keys[0];
    if (lifetime.expires_wall_ms <= run->turn.now_wall_ms) {
        reply_integer(run->reply, 0);
        delete_old_entry(run);
    } else if (room_admit_one(run, find_entry(run, key), value.length, lifetime.expires_wall_ms)) {
        reply_integer(run->reply, 1);
        count_rule_error(run, lifetime);
        put_entry(run, key, value, lifetime.expires_wall_ms);
        room_settle(run);
    }
}

/* False if it has answered: the words from `index` on are neither none nor that option. */
static bool allows_option(struct execution *run, size_t index, struct slice name) {
    if (run->arg_count == index || (run->arg_count == index + 2 && word_is(run->args[index], name)))
        return true;
    refuse_syntax(run);
    return false;
}

void run_fill(struct execution *run) {
    struct lifetime lifetime = {0};
    if (refuse_in_transaction(run) || !allows_option(run, 4, SLICE("px"))) return;
    bool names_time = run->arg_count > 4;
    if (names_time && !parse_expiry(run, run->args[5], IN_MS, &lifetime.expires_wall_ms)) return;
    if (!redeem_token(run)) return;

    struct slice key = run->keys[0].text, value = run->args[3];
    store_loaded(run, value, names_time ? lifetime : lifetime_of(run, key, value));
    /* Stored or not, the load is over. */
    if (!run->unfinished) overtake_load(&run->turn, run->keyspace, key);
}

void run_abandon(struct execution *run) {
    int64_t missing_ms = 0;
    if (refuse_in_transaction(run) || !allows_option(run, 3, SLICE("missing"))) return;
    bool found_nothing = run->arg_count > 3;
    if (found_nothing &&
        !parse_integer_up_to(run, run->args[4], "MISSING", MAX_MISSING_MS, &missing_ms))
        return;
    struct lease *lease = redeem_token(run);
    if (!lease) return;

    reply_integer(run->reply, 1);
    if (!found_nothing) {
        leasing_end(&run->turn, lease);
        return;
    }
    delete_old_entry(run);
    uint64_t now_wall_ms = run->turn.now_wall_ms;
    leasing_set(&run->turn, run->keyspace->id, run->keys[0],
                (struct lease_terms){.ends_wall_ms = now_wall_ms + (uint64_t)missing_ms,
                                     .missed_wall_ms = now_wall_ms});
}

/* A scan cannot find a key that is being loaded, so a delete by scanning sends this first. */
void run_overtake(struct execution *run) {
    size_t bucket = *run->task ? (*run->task)->cursor : 0;
    bucket = leasing_end_under(&run->turn, run->keyspace->id, run->args[1], bucket);
    if (bucket == 0) {
        reply_ok(run->reply);
        return;
    }
    struct task *task = execution_postpone(run);
    task->cursor = bucket;
    task->has_taken_effect = true;
}
