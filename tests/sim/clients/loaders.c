#include "tests/sim/clients/loaders.h"

#include <inttypes.h>

#include "tests/sim/world.h"

struct fill {
    int64_t value;
    uint64_t token_us; /* when its token had reached the loader */
    bool is_overtaken; /* by a write that was sent after that, and acknowledged before the fill */
    bool is_stored;
};

struct numeral {
    char text[24];
};

static struct numeral numeral(uint64_t number) {
    struct numeral numeral;
    sprintf(numeral.text, "%" PRIu64, number);
    return numeral;
}

static struct loader *loader_of(struct visitor *visitor) {
    return CONTAINER_OF(visitor, struct loader, visitor);
}

static struct fill *fill_of(const struct loaders *loaders, int64_t value) {
    struct fill *fills = (struct fill *)loaders->fills.bytes;
    for (size_t i = loaders->fills.length / sizeof *fills; i--;)
        if (fills[i].value == value) return &fills[i];
    return NULL;
}

static void ask_to_fetch(struct world *world, struct loader *loader) {
    struct numeral lease = numeral(draw_scale(world, 10, world->loaders.longest_lease_ms));
    const char *option = one_in(world, 8) ? "NOWAIT" : NULL;
    loader->deed = LOADER_FETCHES;
    loader->has_slept = false;
    if (one_in(world, 3))
        VISITOR_ASK(world, &loader->visitor, "ZC.FETCH", key_name(loader->key), "LEASE", lease.text,
                    "REFRESH", "300", option);
    else
        VISITOR_ASK(world, &loader->visitor, "ZC.FETCH", key_name(loader->key), "LEASE", lease.text,
                    option);
}

static void ask_to_write(struct world *world, struct loader *loader) {
    loader->deed = LOADER_WRITES;
    if (one_in(world, 4))
        VISITOR_ASK(world, &loader->visitor, "SET", key_name(loader->key), "1", "PX", "50");
    else
        VISITOR_ASK(world, &loader->visitor, "DEL", key_name(loader->key));
}

static void ask_to_fill(struct world *world, struct loader *loader) {
    struct loaders *loaders = &world->loaders;
    struct fill *fill = buffer_extend(&loaders->fills, sizeof *fill);
    *fill = (struct fill){.value = workload_new_value(&world->workload),
                          .token_us = loader->token_us,
                          .is_overtaken = loaders->written_us[loader->key] > loader->token_us};
    loader->deed = LOADER_FILLS;
    loader->fill_value = fill->value;
    struct numeral value = numeral((uint64_t)fill->value), ttl = numeral(draw_scale(world, 5, 900));
    VISITOR_ASK(world, &loader->visitor, "ZC.FILL", key_name(loader->key), loader->token,
                value.text, one_in(world, 4) ? NULL : "PX", ttl.text);
}

static void ask_to_abandon(struct world *world, struct loader *loader) {
    loader->deed = LOADER_ABANDONS;
    VISITOR_ASK(world, &loader->visitor, "ZC.ABANDON", key_name(loader->key), loader->token,
                one_in(world, 2) ? "MISSING" : NULL, "100");
}

/* Now and then it forgets a load, so that the lease has to run out. */
static void ask(struct world *world, struct visitor *visitor) {
    struct loader *loader = loader_of(visitor);
    if (!loader->token[0] || one_in(world, 12)) {
        loader->key = KEY_COUNT + (unsigned)draw_below(world, LOADED_KEY_COUNT);
        (one_in(world, 4) ? ask_to_write : ask_to_fetch)(world, loader);
    } else {
        (one_in(world, 6) ? ask_to_abandon : ask_to_fill)(world, loader);
    }
    loader->token[0] = '\0';
}

static void judge_fetched_value(struct world *world, const struct loader *loader,
                                const char *text) {
    if (ledger_held_until_us(&world->ledger, key_name(loader->key), ledger_value_of(slice_of(text)),
                             0) < loader->visitor.asked_us)
        world_fail(world, "a fetch gave an old value: %s = %s", key_name(loader->key), text);
}

static void hear_fetch(struct world *world, struct loader *loader, const struct resp_reply *reply) {
    bool refreshes = strcmp(reply->text, "refresh") == 0;
    world->evidence[EVIDENCE_WOKEN_SLEEPER] +=
        loader->has_slept && visitor_calm_wait_us(world, &loader->visitor);
    if (refreshes || strcmp(reply->text, "hit") == 0)
        judge_fetched_value(world, loader, reply->words[reply->word_count - 1]);
    if (!refreshes && strcmp(reply->text, "load") != 0) return;
    snprintf(loader->token, sizeof loader->token, "%s", reply->words[1]);
    loader->token_us = world->now_us;
    loader->token_epoch = world->judge.view.epoch;
}

static void hear_fill(struct world *world, const struct loader *loader, bool is_stored) {
    const struct fill *fill = fill_of(&world->loaders, loader->fill_value);
    if (is_stored != fill->is_stored)
        world_fail(world, "the reply to a fill is untrue: %" PRId64, fill->value);
    world->evidence[EVIDENCE_OVERTAKEN_FILL] += fill->is_overtaken;
    world->evidence[EVIDENCE_FILL_AFTER_FAILOVER] +=
        is_stored && loader->token_epoch != world->judge.view.epoch;
}

static void hear(struct world *world, struct visitor *visitor, const struct resp_reply *reply) {
    struct loader *loader = loader_of(visitor);
    uint64_t *written_us = &world->loaders.written_us[loader->key];
    if (!reply) return;
    if (loader->deed == LOADER_FETCHES) hear_fetch(world, loader, reply);
    if (loader->deed == LOADER_FILLS) hear_fill(world, loader, reply->text[0] == '1');
    if (loader->deed == LOADER_WRITES) *written_us = MAX(*written_us, visitor->asked_us);
}

static void keep_waiting(struct world *world, struct visitor *visitor) {
    struct loader *loader = loader_of(visitor);
    const struct ledger *ledger = &world->ledger;
    loader->has_slept = true;
    const struct change *last = ledger_before(ledger, key_name(loader->key), ledger_length(ledger));
    if (last && last->value != ABSENT && visitor_has_overslept(world, visitor, last->committed_us))
        world_fail(world, "a fetch sleeps on, though %s has a value", key_name(loader->key));
}

/* Only an expiry may come between a token and its fill. */
void loaders_judge_change(struct world *world) {
    const struct ledger *ledger = &world->ledger;
    const struct change *change = ledger_at(ledger, ledger_length(ledger) - 1);
    struct fill *fill = change->key[0] == 'l' ? fill_of(&world->loaders, change->value) : NULL;
    if (!fill) return;
    world->evidence[EVIDENCE_STORED_FILL]++;
    const struct change *earlier = change;
    do {
        earlier = ledger_before(ledger, change->key, (size_t)(earlier - ledger_at(ledger, 0)));
    } while (earlier->removal != REMOVAL_ASKED);
    if (fill->is_stored || fill->is_overtaken || earlier->committed_us > fill->token_us)
        world_fail(world, "an overtaken fill was stored: %s = %" PRId64, change->key, fill->value);
    fill->is_stored = true;
}

bool loaders_wait_since(const struct loaders *loaders, uint64_t since_us) {
    for (size_t i = 0; i < LOADERS; i++)
        if (visitor_waits(&loaders->each[i].visitor) &&
            loaders->each[i].visitor.asked_us < since_us)
            return true;
    return false;
}

void loaders_init(struct world *world) {
    static const struct habits habits = {.ask = ask, .hear = hear, .wait = keep_waiting};
    world->loaders.longest_lease_ms = draw_scale(world, 200, 8000);
    for (unsigned i = 0; i < LOADERS; i++)
        visitor_init(world, &world->loaders.each[i].visitor, FIRST_LOADER + i, &habits);
}
