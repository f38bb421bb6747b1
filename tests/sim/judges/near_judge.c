#include "tests/sim/judges/near_judge.h"

#include <inttypes.h>

#include "tests/sim/world.h"

struct near_config near_judge_draw_config(struct world *world) {
    static const zc_near_strategy strategies[] = {ZC_NEAR_BY_KEYS, ZC_NEAR_BY_KEYS, ZC_NEAR_BY_KEYS,
                                                  ZC_NEAR_BY_PREFIX, ZC_NEAR_BY_TTL};
    static const char *const prefixes[] = {"k0", "k1", "k2", "k3", "l", NULL};
    struct near_config config = {.max_bytes = 64 * KIB, .staleness_us = SECOND_US};
    config.strategy = strategies[draw_below(world, COUNT_OF(strategies))];
    if (one_in(world, 2)) config.staleness_us = draw_scale(world, 20 * MS_US, SECOND_US);
    if (one_in(world, 4)) config.max_entries = draw_between(world, 1, KEY_COUNT);
    if (one_in(world, 2)) config.prefixes = prefixes;
    return config;
}

void near_judge_hit(struct world *world, struct near_judge *judge, unsigned key,
                    const zc_result *hit) {
    static const enum evidence by_strategy[] = {[ZC_NEAR_BY_KEYS] = EVIDENCE_HIT_BY_KEYS,
                                                [ZC_NEAR_BY_PREFIX] = EVIDENCE_HIT_BY_PREFIX,
                                                [ZC_NEAR_BY_TTL] = EVIDENCE_HIT_BY_TTL};
    const char *name = key_name(key);
    int64_t value = ledger_value_of((struct slice){hit->bytes.data, hit->bytes.length});
    uint64_t until_us = ledger_held_until_us(&world->ledger, name, value, judge->own_places[key]);
    if (until_us == 0)
        world_fail(world, "a near hit %s: %s = %" PRId64,
                   ledger_find(&world->ledger, name, value, 0)
                       ? "is older than the client's own write"
                       : "shows a value that was never written",
                   name, value);
    else if (until_us != NEVER_US && world->now_us > until_us + judge->config.staleness_us)
        world_fail(world, "a near hit is staler than its bound: %s = %" PRId64, name, value);

    world->evidence[by_strategy[judge->config.strategy]]++;
    world->evidence[EVIDENCE_STALE_HIT] += until_us != NEVER_US;
    world->evidence[EVIDENCE_HIT_AFTER_OWN_WRITE] += judge->own_places[key] != 0;
    world->evidence[EVIDENCE_HIT_THROUGH_FOLLOWER] +=
        world->scenario.phase == PHASE_STORM &&
        insight_is_member(&world->hosts[judge->node], &world->judge.view) &&
        !insight_heads_view(&world->hosts[judge->node], &world->judge.view);
}

void near_judge_note_answer(const struct world *world, struct near_judge *judge,
                            const struct history_operation *operation, size_t sent_place) {
    if (!judge->cache || operation->kind == HISTORY_GET || !operation->succeeded) return;
    int64_t value = operation->kind == HISTORY_INCREMENT ? operation->result : operation->value;
    if (operation->kind == HISTORY_DELETE) value = ABSENT;
    size_t place = ledger_find(&world->ledger, key_name(operation->key), value, sent_place);
    judge->own_places[operation->key] = MAX(judge->own_places[operation->key], place);
}

void near_judge_glance(struct world *world, struct near_judge *judge) {
    for (unsigned key = 0; judge->cache && key < KEY_COUNT; key++) {
        zc_op op = {.kind = ZC_GET, .key = zc_text(key_name(key))};
        zc_result result;
        struct client_job job = {.ops = &op, .results = &result, .count = 1, .cache = ""};
        if (near_serve(judge->cache, &job, world->now_us))
            near_judge_hit(world, judge, key, &result);
        zc_results_free(&result, 1);
    }
}

static void on_glance(struct world *world, struct timer *timer) {
    struct near_judge *judge = CONTAINER_OF(timer, struct near_judge, glance);
    near_judge_glance(world, judge);
    after(world, draw_below(world, judge->longest_pause_us), timer);
}

/* Reports of hits serve as pings, so some clients must seldom hit. */
void near_judge_start(struct world *world, struct near_judge *judge, struct near_cache *cache) {
    judge->cache = cache;
    judge->is_eager = one_in(world, 2);
    judge->glance.fire = on_glance;
    judge->longest_pause_us = draw_scale(world, 20 * MS_US, SECOND_US);
    after(world, judge->longest_pause_us, &judge->glance);
}
