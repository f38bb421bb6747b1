#include "tests/sim/clients/workload.h"

#include <inttypes.h>

#include "tests/sim/world.h"

/* Written values are unique, and too far apart for increments to turn one into another. */
enum { VALUE_STEP = 10000 };

#define BUSY_US (5 * MS_US)

int64_t workload_new_value(struct workload *workload) {
    return workload->last_value += VALUE_STEP;
}

static enum history_kind draw_kind(struct world *world) {
    static const enum history_kind writes[] = {
        HISTORY_SET,       HISTORY_SET,           HISTORY_INCREMENT,       HISTORY_INCREMENT,
        HISTORY_INCREMENT, HISTORY_SET_IF_ABSENT, HISTORY_COMPARE_AND_SET, HISTORY_DELETE};
    if (draw_below(world, 100) >= world->settings.write_percent) return HISTORY_GET;
    return writes[draw_below(world, COUNT_OF(writes))];
}

static void add(struct world *world, unsigned client, struct errand *errand, enum history_kind kind,
                uint32_t key) {
    struct workload *workload = &world->workload;
    struct operation_words *words = &errand->words[errand->count];
    struct history_operation *operation = &errand->operations[errand->count++];
    *operation = (struct history_operation){
        .start_us = world->now_us, .client = client, .key = key, .kind = kind};
    *words = (struct operation_words){.key = key_name(key)};
    errand->writes |= kind != HISTORY_GET;
    if (kind == HISTORY_GET || kind == HISTORY_DELETE) return;

    operation->value = kind == HISTORY_INCREMENT ? 1 : workload_new_value(workload);
    sprintf(words->value, "%" PRId64, operation->value);
    if (kind != HISTORY_COMPARE_AND_SET) return;
    operation->expected = workload->last_seen[key];
    sprintf(words->expected, "%" PRId64, operation->expected);
}

void workload_plan(struct world *world, unsigned client, struct errand *errand) {
    struct workload *workload = &world->workload;
    errand->count = errand->settled = 0;
    errand->writes = errand->failed = false;
    errand->is_audit = workload->audit == AUDIT_WANTED;
    if (errand->is_audit) workload->audit = AUDIT_UNDER_WAY;
    if (errand->is_audit || one_in(world, 8)) {
        for (uint32_t key = 0; key < KEY_COUNT; key++) add(world, client, errand, HISTORY_GET, key);
        return;
    }
    uint32_t key = (uint32_t)draw_below(world, KEY_COUNT);
    if (one_in(world, 4)) add(world, client, errand, HISTORY_GET, key); /* it may precede a SET */
    do {
        add(world, client, errand, draw_kind(world), key);
        key = (uint32_t)draw_below(world, KEY_COUNT);
    } while (errand->count < 3 && one_in(world, 4));
}

uint64_t workload_rest_us(struct world *world) {
    if (world->now_us < world->workload.busy_until_us) return draw_scale(world, 200, BUSY_US);
    return draw_scale(world, 20 * MS_US, SECOND_US);
}

void workload_rouse(struct world *world) {
    world->workload.busy_until_us = world->now_us + BUSY_US;
    for (unsigned i = 0; i < world->settings.node_count; i++)
        if (!errand_is_open(&world->redis_clients[i].errand))
            within(world, draw_below(world, BUSY_US), &world->redis_clients[i].timer);
    for (unsigned i = 0; i < LIBRARY_CLIENTS; i++) {
        struct caller *caller = &world->library_clients[i].callers[0];
        if (!errand_is_open(&caller->errand))
            within(world, draw_below(world, BUSY_US), &caller->rested);
    }
    for (unsigned i = 0; i < LOADERS; i++)
        visitor_rouse(world, &world->loaders.each[i].visitor, BUSY_US);
    visitor_rouse(world, &world->tracking_client.visitor, BUSY_US);
    visitor_rouse(world, &world->subscriber.visitor, BUSY_US);
}

static void record(struct world *world, const struct history_operation *operation) {
    buffer_append(&world->workload.history,
                  (struct slice){(const char *)operation, sizeof *operation});
    world_absorb(world, (uint64_t)operation->result + operation->outcome);
    if (world->trace_level < TRACE_FRAMES) return;
    printf("%10.6f %-9s ", (double)world->now_us / SECOND_US, machine_name(operation->client));
    history_print(operation, stdout);
}

static void settle(struct world *world, struct errand *errand, enum history_outcome outcome) {
    struct history_operation *operation = &errand->operations[errand->settled++];
    operation->end_us = world->now_us;
    operation->outcome = outcome;
    errand->failed |= outcome != HISTORY_ANSWERED;
    if (outcome == HISTORY_ANSWERED || operation->kind != HISTORY_GET) record(world, operation);
    if (errand->is_audit && !errand_is_open(errand))
        world->workload.audit = errand->failed ? AUDIT_WANTED : AUDIT_NONE;
}

/* To the checker, the operations of an errand overlap, so it would allow this. */
static bool is_written_later(const struct errand *errand, int64_t value) {
    for (size_t i = errand->settled + 1; i < errand->count; i++)
        if (value >= VALUE_STEP && errand->operations[i].value == value) return true;
    return false;
}

void errand_answer(struct world *world, struct errand *errand, bool succeeded, int64_t number) {
    struct history_operation *operation = &errand->operations[errand->settled];
    operation->succeeded = succeeded;
    if (succeeded && (operation->kind == HISTORY_GET || operation->kind == HISTORY_INCREMENT))
        world->workload.last_seen[operation->key] = operation->result = number;
    if (is_written_later(errand, operation->result))
        world_fail(world, "a read saw a later write of its own pipeline");
    settle(world, errand, HISTORY_ANSWERED);
}

void errand_fail(struct world *world, struct errand *errand, enum history_outcome outcome) {
    settle(world, errand, outcome);
}

void errand_pass_over(struct world *world, struct errand *errand) {
    settle(world, errand, HISTORY_NOT_APPLIED);
}

void errand_abandon(struct world *world, struct errand *errand) {
    while (errand_is_open(errand)) settle(world, errand, HISTORY_MAYBE_APPLIED);
}

/* A delete must say whether it found the key, so a write goes ahead of it. */
void workload_note_reset(struct world *world, unsigned kept_keys) {
    for (uint32_t key = 0; key < KEY_COUNT; key++) {
        if (kept_keys >> key & 1) continue;
        struct history_operation operation = {.start_us = world->now_us,
                                              .end_us = world->now_us,
                                              .client = ZOOKEEPER_MACHINE,
                                              .key = key,
                                              .kind = HISTORY_SET,
                                              .value = -VALUE_STEP,
                                              .succeeded = true};
        record(world, &operation);
        operation.start_us = operation.end_us = world->now_us + 1;
        operation.kind = HISTORY_DELETE;
        record(world, &operation);
    }
}
