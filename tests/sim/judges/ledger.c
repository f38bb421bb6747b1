#include "tests/sim/judges/ledger.h"

#include "server/cluster/node.h"
#include "tests/sim/world.h"

int64_t ledger_value_of(struct slice text) {
    if (!text.bytes) return ABSENT;
    if (text.length && text.bytes[0] == 'x') return (int64_t)text.length;
    int64_t value = 0;
    for (size_t i = 0; i < text.length; i++) value = value * 10 + (text.bytes[i] - '0');
    return value;
}

static void enter(const struct world *world, struct buffer *changes, struct slice key,
                  int64_t value, enum removal_cause removal) {
    struct change *change = buffer_extend(changes, sizeof *change);
    *change = (struct change){.value = value, .removal = removal, .committed_us = world->now_us};
    memcpy(change->key, key.bytes, MIN(key.length, sizeof change->key - 1));
}

static void note_entry(void *context, const struct entry *entry) {
    struct world *world = context;
    enter(world, &world->ledger.loaded, entry_key(entry), ledger_value_of(entry_value(entry)),
          REMOVAL_ASKED);
}

void ledger_note_loaded(struct world *world, const struct host *host) {
    world->ledger.loaded.length = 0;
    if (!host->partition->restart.has_begun_load) return;
    KEYSPACES_EACH (keyspace, host->partition->dataset) {
        uint64_t cursor = 0;
        do {
            cursor = cache_scan(keyspace->cache, cursor, 64, note_entry, world);
        } while (cursor);
    }
}

static void begin_cluster(struct world *world, const struct partition *node) {
    struct ledger *ledger = &world->ledger;
    ledger->cluster_id = node->view.cluster_id;
    ledger->index = node->log.base_index;
    enter(world, &ledger->changes, SLICE(""), ABSENT, REMOVAL_ASKED);
    buffer_append(&ledger->changes, buffer_slice(&ledger->loaded));
}

static void enter_effects(struct world *world, struct columns_reader effects) {
    for (struct effect effect; effects.number_count && effect_read(&effects, &effect);) {
        if (effect.kind != EFFECT_PUT && effect.kind != EFFECT_DELETE) continue;
        enter(world, &world->ledger.changes, effect.key.text,
              effect.kind == EFFECT_PUT ? ledger_value_of(effect.value) : ABSENT, effect.removal);
        loaders_judge_change(world);
    }
}

static void enter_record(struct world *world, const struct record *logged) {
    struct decoder record_decoder = {0}, changes_decoder = {0};
    struct frame frame = record_frame(logged);
    const Wire__Record *record =
        decoder_unpack(&record_decoder, &wire__record__descriptor, frame.message);
    const Wire__Changes *changes = decoder_unpack(&changes_decoder, &wire__changes__descriptor,
                                                  slice_of_field(record->changes));
    enter_effects(world, SHAPE_READER(changes, frame.payload));
    decoder_free(&record_decoder);
    decoder_free(&changes_decoder);
}

static void read_node(struct world *world, const struct partition *node) {
    struct ledger *ledger = &world->ledger;
    if (node->role != ROLE_LEADER || node->view.cluster_id != world->judge.led_cluster_id) return;
    if (ledger->cluster_id != node->view.cluster_id) begin_cluster(world, node);
    if (ledger->index < node->log.base_index)
        world_fail(world, "a leader's log begins after records that were never committed");
    else
        while (ledger->index < node->committed_index)
            enter_record(world, log_record(&node->log, ++ledger->index));
}

void ledger_read(struct world *world, const struct host *host) {
    read_node(world, host->partition);
}

/* A leader with no followers may make, commit and trim a record in one turn. So the linker sends
 * its calls of log_trim through here. */
static struct world *current_world;

void real_log_trim(struct log *log, uint64_t index, size_t kept_bytes) __asm__("__real_log_trim");
void read_and_trim(struct log *log, uint64_t index, size_t kept_bytes) __asm__("__wrap_log_trim");

void read_and_trim(struct log *log, uint64_t index, size_t kept_bytes) {
    read_node(current_world, CONTAINER_OF(log, struct partition, log));
    real_log_trim(log, index, kept_bytes);
}

void ledger_open(struct world *world) {
    current_world = world;
}

static bool concerns(const struct change *change, const char *key) {
    return !change->key[0] || strcmp(change->key, key) == 0;
}

const struct change *ledger_before(const struct ledger *ledger, const char *key, size_t place) {
    while (place--)
        if (concerns(ledger_at(ledger, place), key)) return ledger_at(ledger, place);
    return NULL;
}

size_t ledger_find(const struct ledger *ledger, const char *key, int64_t value, size_t place) {
    for (; place < ledger_length(ledger); place++)
        if (concerns(ledger_at(ledger, place), key) && ledger_at(ledger, place)->value == value)
            return place;
    return 0;
}

uint64_t ledger_held_until_us(const struct ledger *ledger, const char *key, int64_t value,
                              size_t place) {
    uint64_t until_us = NEVER_US;
    for (size_t i = ledger_length(ledger); i-- > place;) {
        const struct change *change = ledger_at(ledger, i);
        if (!concerns(change, key)) continue;
        if (change->value == value) return until_us;
        until_us = change->committed_us;
    }
    return 0;
}
