/* ZC.EVENTS: a cache's committed changes, read from the log. The subscriber holds its own place, in
 * a cursor, so a slow one costs nothing and any leader can go on from there. */
#include <inttypes.h>
#include <stdio.h>

#include "server/ops/arguments.h"
#include "server/ops/handlers.h"
#include "server/ops/history.h"

#define MAX_WAIT_MS ((int64_t)24 * 60 * 60 * 1000)

/* In a cursor that has passed its cache's drop. */
#define NO_KEYSPACE UINT64_MAX

/* Written as four words in hexadecimal. */
struct event_cursor {
    uint64_t log_id, keyspace;
    struct history_place place;
};

enum { WORD_DIGITS = 16, CURSOR_WORDS = 4, CURSOR_DIGITS = CURSOR_WORDS * WORD_DIGITS };

struct subscription {
    bool starts_now;
    struct event_cursor cursor;
    struct slice prefix;
    bool with_values;
    int64_t wait_ms;

    struct listing events;
    size_t work;
};

static bool decode_cursor(struct slice text, struct event_cursor *cursor) {
    if (text.length != CURSOR_DIGITS) return false;
    uint64_t words[CURSOR_WORDS] = {0};
    for (size_t i = 0; i < CURSOR_DIGITS; i++) {
        char digit = text.bytes[i];
        bool is_letter = digit >= 'a' && digit <= 'f';
        if (!is_letter && (digit < '0' || digit > '9')) return false;
        uint64_t *word = &words[i / WORD_DIGITS];
        *word = *word << 4 | (uint64_t)(is_letter ? digit - 'a' + 10 : digit - '0');
    }
    *cursor = (struct event_cursor){
        words[0], words[1], {words[2], (uint32_t)(words[3] >> 32), (uint32_t)words[3]}};
    return true;
}

static void reply_cursor(struct reply *reply, const struct event_cursor *cursor) {
    char text[CURSOR_DIGITS + 1];
    snprintf(text, sizeof text, "%016" PRIx64 "%016" PRIx64 "%016" PRIx64 "%08" PRIx32 "%08" PRIx32,
             cursor->log_id, cursor->keyspace, cursor->place.index, cursor->place.shape_offset,
             cursor->place.payload_offset);
    reply_bytes(reply, (struct slice){text, CURSOR_DIGITS});
}

static void refuse_cursor(struct execution *run) {
    reply_error(run->reply, "ERR invalid cursor; give NOW, or the cursor of the latest reply");
}

static bool parse_subscription(struct execution *run, struct subscription *subscription) {
    subscription->starts_now = slice_is_word(run->args[1], "now");
    if (!subscription->starts_now && !decode_cursor(run->args[1], &subscription->cursor)) {
        refuse_cursor(run);
        return false;
    }
    for (size_t i = 2; i < run->arg_count; i++) {
        bool has_argument = i + 1 < run->arg_count;
        if (slice_is_word(run->args[i], "values")) {
            subscription->with_values = true;
        } else if (has_argument && slice_is_word(run->args[i], "prefix")) {
            subscription->prefix = run->args[++i];
        } else if (has_argument && slice_is_word(run->args[i], "wait")) {
            if (!parse_integer_up_to(run, run->args[++i], "WAIT", MAX_WAIT_MS,
                                     &subscription->wait_ms))
                return false;
        } else {
            refuse_syntax(run);
            return false;
        }
    }
    return true;
}

/* An event is its name, and then as many of a key and a value as it has. */
static void add_event(struct subscription *subscription, const char *name,
                      const struct slice *parts, size_t part_count) {
    struct reply *results = &subscription->events.results;
    reply_array(results, 1 + part_count);
    reply_bytes(results, slice_of(name));
    for (size_t i = 0; i < part_count; i++) reply_bytes(results, parts[i]);
    subscription->events.count++;
    subscription->work++;
}

static void consider_effect(struct subscription *subscription, const struct effect *effect) {
    static const char *const removals[] = {
        [REMOVAL_ASKED] = "delete", [REMOVAL_EXPIRY] = "expire", [REMOVAL_EVICTION] = "evict"};
    if (effect->kind == EFFECT_CLEAR || effect->kind == EFFECT_DROP) {
        add_event(subscription, "clear", NULL, 0);
        if (effect->kind == EFFECT_DROP) subscription->cursor.keyspace = NO_KEYSPACE;
        return;
    }
    const struct slice parts[] = {effect->key.text, effect->value};
    subscription->work += MIN(subscription->prefix.length, parts[0].length) / BYTES_PER_WORK;
    if (!slice_starts_with(parts[0], subscription->prefix)) return;
    bool has_string = effect_has_value(effect) && !effect->is_hash;
    if (effect_has_value(effect) || effect_is_edit(effect))
        add_event(subscription, "put", parts, subscription->with_values && has_string ? 2 : 1);
    else if (effect->kind == EFFECT_DELETE)
        add_event(subscription, removals[effect->removal], parts, 1);
}

static bool page_has_room(const struct subscription *subscription) {
    return subscription->work < TURN_WORK &&
           columns_size(&subscription->events.results.columns) < LARGE_REPLY_BYTES;
}

static bool visit_effect(void *context, const struct effect *effect) {
    struct subscription *subscription = context;
    subscription->work++;
    if (effect->keyspace == subscription->cursor.keyspace) consider_effect(subscription, effect);
    return page_has_room(subscription);
}

static bool fill_page(struct execution *run, struct subscription *subscription,
                      uint64_t through_index) {
    struct history *history = run->turn.history;
    struct history_place *place = &subscription->cursor.place;
    bool is_readable = true;
    while (is_readable && place->index <= through_index && page_has_room(subscription)) {
        subscription->work += 2; /* a record is seldom in the CPU cache */
        is_readable = history->read(history, place, visit_effect, subscription);
    }
    run->turn.work += subscription->work;
    history->turn_work += subscription->work;
    return is_readable;
}

/* With no cache of the selected name, the cursor's own is followed as far as its drop. */
static bool can_go_on(const struct execution *run, const struct event_cursor *cursor,
                      const struct history_span *span) {
    if (cursor->log_id != span->log_id || cursor->place.index < span->first_index ||
        cursor->place.index > span->last_index + 1)
        return false;
    if (run->keyspace) return cursor->keyspace == run->keyspace->id;
    return cursor->keyspace != NO_KEYSPACE && !keyspace_by_id(run->turn.dataset, cursor->keyspace);
}

static void reply_events(struct execution *run, struct subscription *subscription) {
    reply_array(run->reply, 2);
    reply_cursor(run->reply, &subscription->cursor);
    reply_listing(run->reply, &subscription->events);
}

/* The reply waits until the last record is committed, so every later leader has this place. */
static void start_afresh(struct execution *run, struct subscription *subscription,
                         const struct history_span *span) {
    if (!run->keyspace) {
        reply_error(run->reply, "ERR the selected cache was dropped, or never existed");
    } else if (!span->is_kept) {
        execution_postpone(run);
    } else {
        subscription->cursor =
            (struct event_cursor){span->log_id, run->keyspace->id, {.index = span->last_index + 1}};
        if (!subscription->starts_now) add_event(subscription, "missed", NULL, 0);
        reply_events(run, subscription);
    }
}

static void go_on(struct execution *run, struct subscription *subscription,
                  const struct history_span *span, uint64_t until_wall_ms) {
    bool may_wait = run->keyspace && run->turn.now_wall_ms < until_wall_ms;
    if (run->keyspace && run->turn.history->turn_work >= TURN_WORK) {
        execution_postpone(run)->awaited = until_wall_ms;
    } else if (!fill_page(run, subscription,
                          may_wait ? span->announced_index : span->committed_index)) {
        refuse_cursor(run);
    } else if (may_wait && subscription->events.count == 0 && page_has_room(subscription)) {
        struct task *task = execution_sleep(run, &run->turn.history->waiters, until_wall_ms);
        task->cursor = subscription->cursor.place.index;
        task->awaited = until_wall_ms;
    } else {
        reply_events(run, subscription);
    }
}

void run_events(struct execution *run) {
    struct history *history = run->turn.history;
    struct subscription subscription = {.prefix = SLICE(""),
                                        .events.results.form = run->reply->form};
    if (!parse_subscription(run, &subscription)) return;
    if (!history) {
        reply_error(run->reply, "ERR no log is kept here, so there are no events");
        return;
    }
    history->was_asked = true;

    /* A command that has slept keeps its deadline, and skips the records that held nothing. */
    const struct task *task = *run->task;
    uint64_t until_wall_ms =
        task ? task->awaited : run->turn.now_wall_ms + (uint64_t)subscription.wait_ms;
    if (task && task->cursor > subscription.cursor.place.index)
        subscription.cursor.place = (struct history_place){.index = task->cursor};

    struct history_span span = history->span(history);
    if (span.is_kept && !subscription.starts_now && can_go_on(run, &subscription.cursor, &span))
        go_on(run, &subscription, &span, until_wall_ms);
    else
        start_afresh(run, &subscription, &span);
    columns_free(&subscription.events.results.columns);
}
