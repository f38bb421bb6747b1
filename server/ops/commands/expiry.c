/* Commands that change or report when an entry expires. */
#include "server/ops/arguments.h"
#include "server/ops/handlers.h"
#include "server/ops/keeping/entries.h"
#include "server/ops/keeping/room.h"

/* A first expiry time makes the entry larger. */
static bool admit_retiming(struct execution *run, const struct entry *entry,
                           uint64_t expires_wall_ms) {
    return expires_wall_ms <= run->turn.now_wall_ms ||
           room_admit_one(run, entry, entry_value(entry).length, expires_wall_ms);
}

static void retime(struct execution *run, struct entry *entry, uint64_t expires_wall_ms) {
    if (expires_wall_ms <= run->turn.now_wall_ms) {
        delete_entry(&run->turn, run->keyspace, entry);
        return;
    }
    cache_touch(run->keyspace->cache, entry);
    /* Setting the same time again is a write, as WATCH sees it in Valkey. */
    if (expires_wall_ms == EXPIRES_NEVER && entry_expires_wall_ms(entry) == EXPIRES_NEVER) return;
    overtake_load(&run->turn, run->keyspace, run->keys[0].text);
    turn_perform(&run->turn, &(struct effect){.kind = EFFECT_RETIME,
                                              .keyspace = run->keyspace->id,
                                              .key = run->keys[0],
                                              .expires_wall_ms = expires_wall_ms,
                                              .entry = entry});
    room_settle(run);
}

/* Answers whether the time was changed. */
static void retime_if(struct execution *run, struct entry *entry, bool wanted,
                      uint64_t expires_wall_ms) {
    if (wanted && !admit_retiming(run, entry, expires_wall_ms)) return;
    reply_integer(run->reply, wanted);
    if (wanted)
        retime(run, entry, expires_wall_ms);
    else if (entry)
        cache_touch(run->keyspace->cache, entry);
    else if (expires_wall_ms <= run->turn.now_wall_ms)
        delete_key(run, &run->keys[0], NULL);
}

struct conditions {
    bool if_unset, if_set, if_later, if_sooner;
};

static bool parse_conditions(struct execution *run, struct conditions *conditions) {
    for (size_t i = 3; i < run->arg_count; i++) {
        struct slice word = run->args[i];
        if (slice_is_word(word, "nx")) {
            conditions->if_unset = true;
        } else if (slice_is_word(word, "xx")) {
            conditions->if_set = true;
        } else if (slice_is_word(word, "gt")) {
            conditions->if_later = true;
        } else if (slice_is_word(word, "lt")) {
            conditions->if_sooner = true;
        } else {
            reply_error(run->reply, "ERR Unsupported option %.*s", QUOTED(word));
            return false;
        }
    }
    if (conditions->if_unset &&
        (conditions->if_set || conditions->if_later || conditions->if_sooner))
        reply_error(run->reply,
                    "ERR NX and XX, GT or LT options at the same time are not compatible");
    else if (conditions->if_later && conditions->if_sooner)
        reply_error(run->reply, "ERR GT and LT options at the same time are not compatible");
    else
        return true;
    return false;
}

static bool conditions_hold(struct conditions conditions, uint64_t old_wall_ms,
                            uint64_t new_wall_ms) {
    if (old_wall_ms == EXPIRES_NEVER ? conditions.if_set : conditions.if_unset) return false;
    if (conditions.if_later) return new_wall_ms > old_wall_ms;
    return !conditions.if_sooner || new_wall_ms < old_wall_ms;
}

static void expire(struct execution *run, struct time_unit unit) {
    struct conditions conditions = {0};
    uint64_t expires_wall_ms;
    if (!parse_conditions(run, &conditions) ||
        !parse_any_expiry(run, run->args[2], unit, &expires_wall_ms))
        return;
    struct entry *entry = find_entry(run, &run->keys[0]);
    bool wanted =
        entry && conditions_hold(conditions, entry_expires_wall_ms(entry), expires_wall_ms);
    retime_if(run, entry, wanted, expires_wall_ms);
}

void run_expire(struct execution *run) {
    expire(run, IN_SECONDS);
}

void run_pexpire(struct execution *run) {
    expire(run, IN_MS);
}

void run_expireat(struct execution *run) {
    expire(run, AT_SECOND);
}

void run_pexpireat(struct execution *run) {
    expire(run, AT_MS);
}

void run_persist(struct execution *run) {
    struct entry *entry = find_entry(run, &run->keys[0]);
    retime_if(run, entry, entry && entry_expires_wall_ms(entry) != EXPIRES_NEVER, EXPIRES_NEVER);
}

void run_getex(struct execution *run) {
    struct expiry_option option = {0};
    for (size_t i = 2; i < run->arg_count; i++)
        if (!take_expiry_option(run, &i, "persist", &option)) return;
    uint64_t expires_wall_ms = EXPIRES_NEVER;
    if (!parse_expiry_option(run, &option, &expires_wall_ms)) return;
    if (option.kind == EXPIRY_UNSET) {
        run_get(run);
        return;
    }

    struct entry *entry = find_entry(run, &run->keys[0]);
    if (!accept_string(run, entry)) return;
    if (entry && !admit_retiming(run, entry, expires_wall_ms)) return;
    count_lookup(run, entry);
    reply_value(run->reply, entry);
    if (entry) retime(run, entry, expires_wall_ms);
}

static void report_expiry(struct execution *run, struct time_unit unit) {
    enum { NO_ENTRY = -2, NO_EXPIRY = -1 };
    const struct entry *entry = inspect_entry(run, &run->keys[0]);
    if (!entry || entry_expires_wall_ms(entry) == EXPIRES_NEVER) {
        reply_integer(run->reply, entry ? NO_EXPIRY : NO_ENTRY);
        return;
    }
    uint64_t time_ms = entry_expires_wall_ms(entry) - (unit.absolute ? 0 : run->turn.now_wall_ms);
    uint64_t unit_ms = (uint64_t)unit.ms;
    reply_integer(run->reply, (int64_t)((time_ms + unit_ms / 2) / unit_ms));
}

void run_ttl(struct execution *run) {
    report_expiry(run, IN_SECONDS);
}

void run_pttl(struct execution *run) {
    report_expiry(run, IN_MS);
}

void run_expiretime(struct execution *run) {
    report_expiry(run, AT_SECOND);
}

void run_pexpiretime(struct execution *run) {
    report_expiry(run, AT_MS);
}
