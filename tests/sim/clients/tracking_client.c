#include "tests/sim/clients/tracking_client.h"

#include <inttypes.h>

#include "tests/sim/world.h"

static struct tracking_client *client_of(struct visitor *visitor) {
    return CONTAINER_OF(visitor, struct tracking_client, visitor);
}

static void greet(struct world *world, struct visitor *visitor) {
    struct tracking_client *client = client_of(visitor);
    memset(client->copies, 0, sizeof client->copies);
    VISITOR_ASK(world, visitor, "HELLO", "3");
    VISITOR_ASK(world, visitor, "CLIENT", "TRACKING", "ON", one_in(world, 3) ? "BCAST" : NULL,
                one_in(world, 2) ? "PREFIX" : NULL, "k", "PREFIX", "l");
}

/* It leaves its own writes to the notices too. */
static void ask(struct world *world, struct visitor *visitor) {
    struct tracking_client *client = client_of(visitor);
    unsigned key = 0;
    do {
        if (visitor->asked_count == 0 || one_in(world, 2))
            key = (unsigned)draw_below(world, ALL_KEY_COUNT);
        bool reads = !one_in(world, 3);
        if (!reads) key = KEY_COUNT + key % LOADED_KEY_COUNT;
        client->asked[visitor->asked_count] = (struct tracked_command){key, reads};
        VISITOR_ASK(world, visitor, reads ? "GET" : "INCR", key_name(key));
    } while (visitor->asked_count < COUNT_OF(client->asked) && !one_in(world, 3));
}

static void take_notice(struct world *world, struct tracking_client *client, const char *name) {
    for (unsigned key = 0; key < ALL_KEY_COUNT; key++) {
        if (!client->copies[key].is_held || (name && strcmp(name, key_name(key)) != 0)) continue;
        client->copies[key].is_held = false;
        world->evidence[name ? EVIDENCE_TRACKED_NOTICE : EVIDENCE_TRACKED_FLUSH]++;
    }
}

static void judge_tracked_copies(struct world *world, const struct tracking_client *client) {
    for (unsigned key = 0; key < ALL_KEY_COUNT; key++) {
        const struct tracked_copy *copy = &client->copies[key];
        if (!copy->is_held) continue;
        world->evidence[EVIDENCE_TRACKED_COPY]++;
        if (ledger_held_until_us(&world->ledger, key_name(key), copy->value, 0) <
            client->visitor.asked_us)
            world_fail(world, "a tracking client was left with an old copy: %s = %" PRId64,
                       key_name(key), copy->value);
    }
}

static void hear(struct world *world, struct visitor *visitor, const struct resp_reply *reply) {
    struct tracking_client *client = client_of(visitor);
    if (!reply) return;
    if (reply->type == '>') {
        for (size_t i = 1; i < reply->word_count; i++) take_notice(world, client, reply->words[i]);
        return;
    }
    struct tracked_command command = client->asked[visitor->heard_count];
    if (!command.reads) return;
    /* A loaded entry reads as absent once it is due, which is ahead of the ledger. */
    client->copies[command.key] =
        (struct tracked_copy){reply->text || command.key < KEY_COUNT,
                              reply->text ? ledger_value_of(slice_of(reply->text)) : ABSENT};
    judge_tracked_copies(world, client);
}

void tracking_client_init(struct world *world, struct tracking_client *client) {
    static const struct habits habits = {.ask = ask, .hear = hear, .greet = greet};
    visitor_init(world, &client->visitor, TRACKING_MACHINE, &habits);
}
