#include "tests/sim/clients/subscriber.h"

#include "tests/sim/world.h"

static struct subscriber *subscriber_of(struct visitor *visitor) {
    return CONTAINER_OF(visitor, struct subscriber, visitor);
}

static void ask(struct world *world, struct visitor *visitor) {
    const struct subscriber *subscriber = subscriber_of(visitor);
    VISITOR_ASK(world, visitor, "ZC.EVENTS", subscriber->cursor[0] ? subscriber->cursor : "NOW",
                "PREFIX", subscriber->prefix, "VALUES", one_in(world, 4) ? NULL : "WAIT",
                one_in(world, 2) ? "100" : "5000");
}

static void start_afresh(const struct ledger *ledger, struct subscriber *subscriber) {
    subscriber->places.length = 0;
    for (size_t place = subscriber->visitor.asked_place; place <= ledger_length(ledger); place++)
        *(size_t *)buffer_extend(&subscriber->places, sizeof place) = place;
}

/* Where the next event is, or a new cluster begins, or the ledger ends. */
static size_t next_place(const struct ledger *ledger, const char *prefix, size_t place) {
    while (place < ledger_length(ledger) && ledger_at(ledger, place)->key[0] &&
           !slice_starts_with(slice_of(ledger_at(ledger, place)->key), slice_of(prefix)))
        place++;
    return place;
}

static bool is_event_of(const struct change *change, const char *const *words) {
    static const char *const removals[] = {
        [REMOVAL_ASKED] = "delete", [REMOVAL_EXPIRY] = "expire", [REMOVAL_EVICTION] = "evict"};
    bool puts = change->value != ABSENT;
    return strcmp(words[0], puts ? "put" : removals[change->removal]) == 0 &&
           strcmp(words[1], change->key) == 0 &&
           (!puts || ledger_value_of(slice_of(words[2])) == change->value);
}

static void take_event(struct world *world, struct subscriber *subscriber,
                       const char *const *words) {
    const struct ledger *ledger = &world->ledger;
    size_t *places = (size_t *)subscriber->places.bytes, kept_count = 0;
    for (size_t i = 0; i < subscriber->places.length / sizeof *places; i++) {
        size_t place = next_place(ledger, subscriber->prefix, places[i]);
        if (place < ledger_length(ledger) && is_event_of(ledger_at(ledger, place), words))
            places[kept_count++] = place + 1;
    }
    subscriber->places.length = kept_count * sizeof *places;
    if (kept_count == 0)
        world_fail(world, "an event is not the next committed change: %s %s", words[0], words[1]);
    world->evidence[EVIDENCE_EVENT]++;
    world->evidence[EVIDENCE_EVENT_AFTER_FAILOVER] +=
        subscriber->cursor_epoch != world->judge.view.epoch;
}

/* When the oldest change that it has surely not seen was committed, or NEVER_US. */
static uint64_t owed_since_us(const struct ledger *ledger, const struct subscriber *subscriber) {
    const struct buffer *places = &subscriber->places;
    if (places->length == 0) return NEVER_US;
    size_t last = ((const size_t *)(places->bytes + places->length))[-1];
    size_t place = next_place(ledger, subscriber->prefix, last);
    return place < ledger_length(ledger) ? ledger_at(ledger, place)->committed_us : NEVER_US;
}

static void hear(struct world *world, struct visitor *visitor, const struct resp_reply *reply) {
    struct subscriber *subscriber = subscriber_of(visitor);
    if (!reply) return;
    if (!subscriber->cursor[0]) start_afresh(&world->ledger, subscriber);
    if (reply->word_count == 1 && owed_since_us(&world->ledger, subscriber) < visitor->asked_us)
        world_fail(world, "a subscriber was told of nothing, though there were changes");
    for (size_t i = 1; i < reply->word_count;) {
        if (strcmp(reply->words[i], "missed") == 0) {
            start_afresh(&world->ledger, subscriber);
            world->evidence[EVIDENCE_MISSED_EVENTS]++;
            i++;
        } else {
            take_event(world, subscriber, &reply->words[i]);
            i += strcmp(reply->words[i], "put") == 0 ? 3 : 2;
        }
    }
    snprintf(subscriber->cursor, sizeof subscriber->cursor, "%s", reply->text);
    subscriber->cursor_epoch = world->judge.view.epoch;
}

static void keep_waiting(struct world *world, struct visitor *visitor) {
    if (visitor_has_overslept(world, visitor,
                              owed_since_us(&world->ledger, subscriber_of(visitor))))
        world_fail(world, "a subscriber sleeps on, though there are changes");
}

void subscriber_init(struct world *world, struct subscriber *subscriber) {
    static const struct habits habits = {.ask = ask, .hear = hear, .wait = keep_waiting};
    static const char *const prefixes[] = {"", "", "k", "k1", "b"};
    subscriber->prefix = prefixes[draw_below(world, COUNT_OF(prefixes))];
    visitor_init(world, &subscriber->visitor, SUBSCRIBER_MACHINE, &habits);
}
