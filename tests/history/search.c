/* Sweeps through the starts and ends of operations, and keeps every "world" that explains the
 * answers so far: a state of the key, and what has become of each operation that is still open.
 * An operation is placed only when an end forces the choice (Lowe's just-in-time linearization).
 *
 * Worlds stay few because one is dropped when another can do all that it can: the same state, no
 * fewer operations explained, and no more effects used up. */
#include "tests/history/search.h"

#include <stdlib.h>

#include "proto/base/buffer.h"

enum { MAX_WORLDS = 1 << 16, BUCKETS = 256, NONE = -1 };

/* An open operation. One in doubt stays open for good. */
struct slot {
    const struct history_operation *operation; /* NULL if the slot is free */
    struct state written;
    int twin; /* an earlier operation in doubt with the same effect, which is tried first */
};

struct world {
    struct state state;
    int next_in_bucket;
    bool dropped;
    struct marks {
        uint64_t explained; /* its answer fits */
        uint64_t spent;     /* its effect has happened */
    } marks[];              /* a bit for each slot */
};

struct search {
    struct slot *slots;
    int slot_count;
    size_t words, world_bytes;
    struct buffer worlds;
    int buckets[BUCKETS];
    struct world *draft;
    struct buffer seen; /* int64_t, sorted: the numbers that some operation reports or expects */
    int64_t doubtful_rise, doubtful_fall; /* how far increments in doubt can move a number */
};

#define BIT(slot) ((uint64_t)1 << (slot) % 64)
#define HAS(world, mark, slot) (((world)->marks[(slot) / 64].mark & BIT(slot)) != 0)
#define MARK(world, mark, slot) ((world)->marks[(slot) / 64].mark |= BIT(slot))

static bool in_doubt(const struct history_operation *operation) {
    return operation->outcome == HISTORY_MAYBE_APPLIED;
}

static bool matters(const struct history_operation *operation) {
    return in_doubt(operation) ? operation->kind != HISTORY_GET
                               : operation->outcome == HISTORY_ANSWERED;
}

static bool is_answered_set(const struct history_operation *operation) {
    return operation->kind == HISTORY_SET && !in_doubt(operation);
}

static bool changes_nothing(const struct history_operation *operation) {
    if (operation->kind == HISTORY_SET || operation->kind == HISTORY_INCREMENT) return false;
    return operation->kind == HISTORY_GET || (!in_doubt(operation) && !operation->succeeded);
}

static bool same_state(struct state one, struct state other) {
    return one.kind == other.kind && one.number == other.number;
}

static struct state number_state(int64_t number) {
    return (struct state){STATE_NUMBER, number};
}

/* The plain map. Applies the operation, and tells whether that gives the recorded answer. */
static bool apply(const struct slot *slot, struct state *state) {
    const struct history_operation *operation = slot->operation;
    bool succeeded = state->kind != STATE_ABSENT;
    switch (operation->kind) {
    case HISTORY_GET:
        return operation->succeeded ? same_state(*state, number_state(operation->result))
                                    : state->kind == STATE_ABSENT;
    case HISTORY_SET:
        *state = slot->written;
        return true;
    case HISTORY_INCREMENT:
        if (state->kind == STATE_UNSEEN) return false;
        *state = number_state(state->number + operation->value);
        return in_doubt(operation) || state->number == operation->result;
    case HISTORY_DELETE:
        *state = (struct state){STATE_ABSENT, 0};
        break;
    case HISTORY_SET_IF_ABSENT:
        succeeded = state->kind == STATE_ABSENT;
        if (succeeded) *state = slot->written;
        break;
    case HISTORY_COMPARE_AND_SET:
        succeeded = same_state(*state, number_state(operation->expected));
        if (succeeded) *state = slot->written;
        break;
    }
    return succeeded == (in_doubt(operation) || operation->succeeded);
}

/* ---- The set of worlds ---- */

static int world_count(const struct search *search) {
    return (int)(search->worlds.length / search->world_bytes);
}

static struct world *world_at(const struct search *search, int index) {
    return (struct world *)(search->worlds.bytes + (size_t)index * search->world_bytes);
}

static bool covers(const struct search *search, const struct world *one,
                   const struct world *other) {
    if (!same_state(one->state, other->state)) return false;
    for (size_t word = 0; word < search->words; word++) {
        if (other->marks[word].explained & ~one->marks[word].explained) return false;
        if (one->marks[word].spent & ~other->marks[word].spent) return false;
    }
    return true;
}

/* Placing a read as soon as it fits closes no door. */
static void explain_reads(const struct search *search, struct world *world) {
    for (int slot = 0; slot < search->slot_count; slot++) {
        const struct history_operation *operation = search->slots[slot].operation;
        struct state state = world->state;
        if (operation && changes_nothing(operation) && apply(&search->slots[slot], &state))
            MARK(world, explained, slot);
    }
}

static void add_draft(struct search *search) {
    struct world *draft = search->draft;
    explain_reads(search, draft);
    uint64_t hash = (uint64_t)draft->state.number * 0x9e3779b97f4a7c15 >> 32;
    int *bucket = &search->buckets[hash % BUCKETS];
    for (int *link = bucket; *link != NONE;) {
        struct world *world = world_at(search, *link);
        if (covers(search, world, draft)) return;
        world->dropped = covers(search, draft, world);
        if (world->dropped)
            *link = world->next_in_bucket;
        else
            link = &world->next_in_bucket;
    }
    draft->next_in_bucket = *bucket;
    *bucket = world_count(search);
    memcpy(buffer_extend(&search->worlds, search->world_bytes), draft, search->world_bytes);
}

/* Empties the set, and returns how many worlds it had. They may be read, and added again, in order:
 * each new one lands on a place that has been read. */
static int begin_rebuilding(struct search *search) {
    int count = world_count(search);
    search->worlds.length = 0;
    for (size_t bucket = 0; bucket < BUCKETS; bucket++) search->buckets[bucket] = NONE;
    return count;
}

/* ---- Starts ---- */

static int compare_numbers(const void *one, const void *other) {
    int64_t left = *(const int64_t *)one, right = *(const int64_t *)other;
    return (left > right) - (left < right);
}

static void note_seen_numbers(struct search *search, const struct history_operation *operation) {
    int64_t number;
    if (operation->kind == HISTORY_COMPARE_AND_SET) {
        number = operation->expected;
    } else if (operation->kind == HISTORY_INCREMENT && in_doubt(operation)) {
        *(operation->value > 0 ? &search->doubtful_rise : &search->doubtful_fall) +=
            operation->value;
        return;
    } else if (operation->kind == HISTORY_INCREMENT) {
        number = operation->result - operation->value;
    } else if (operation->kind == HISTORY_GET && operation->succeeded) {
        number = operation->result;
    } else {
        return;
    }
    memcpy(buffer_extend(&search->seen, sizeof number), &number, sizeof number);
}

static bool may_be_seen(const struct search *search, int64_t number) {
    const int64_t *seen = (const int64_t *)search->seen.bytes;
    size_t count = search->seen.length / sizeof *seen, low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (seen[middle] < number + search->doubtful_fall)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && seen[low] <= number + search->doubtful_rise;
}

static bool same_effect(const struct slot *one, const struct slot *other) {
    enum history_kind kind = one->operation->kind;
    if (kind != other->operation->kind) return false;
    if (kind == HISTORY_COMPARE_AND_SET && one->operation->expected != other->operation->expected)
        return false;
    return kind == HISTORY_DELETE || same_state(one->written, other->written);
}

static void open_slot(struct search *search, const struct history_operation *operation) {
    struct slot opened = {operation, number_state(operation->value), NONE};
    int index = 0;
    if (in_doubt(operation)) {
        if (operation->kind != HISTORY_INCREMENT && !may_be_seen(search, operation->value))
            opened.written = (struct state){STATE_UNSEEN, 0};
        /* It takes a new slot, so that twins lie in the order of their starts. */
        for (; index < search->slot_count; index++) {
            const struct slot *slot = &search->slots[index];
            if (slot->operation && in_doubt(slot->operation) && same_effect(slot, &opened))
                opened.twin = index;
        }
    }
    while (search->slots[index].operation) index++;
    search->slots[index] = opened;
    search->slot_count = MAX(search->slot_count, index + 1);
    for (int world = 0; world < world_count(search); world++)
        explain_reads(search, world_at(search, world));
}

/* ---- Ends ---- */

/* Adds the world in which the operation in `index` comes next, if it can. */
static void try_next(struct search *search, int parent, int index) {
    const struct slot *slot = &search->slots[index];
    const struct world *world = world_at(search, parent);
    struct state state = world->state;
    if (!slot->operation || changes_nothing(slot->operation) || HAS(world, spent, index)) return;
    if (slot->twin != NONE && !HAS(world, spent, slot->twin)) return;
    if (!apply(slot, &state)) return;

    struct world *draft = memcpy(search->draft, world, search->world_bytes);
    draft->state = state;
    draft->dropped = false;
    MARK(draft, spent, index);
    if (!in_doubt(slot->operation)) MARK(draft, explained, index);
    /* Any open set may have come just before this one, unnoticed. It may still come later. */
    for (int other = 0; slot->operation->kind == HISTORY_SET && other < search->slot_count; other++)
        if (search->slots[other].operation && is_answered_set(search->slots[other].operation))
            MARK(draft, explained, other);
    add_draft(search);
}

/* Adds every way to place the operation that ends now. False if there are too many. */
static bool place(struct search *search, int ending) {
    bool reads = changes_nothing(search->slots[ending].operation);
    for (int parent = 0; parent < world_count(search); parent++) {
        const struct world *world = world_at(search, parent);
        if (world->dropped || (reads ? HAS(world, explained, ending) : HAS(world, spent, ending)))
            continue;
        for (int slot = 0; slot < search->slot_count; slot++) try_next(search, parent, slot);
        if (world_count(search) > MAX_WORLDS) return false;
    }
    return true;
}

/* Keeps the worlds that explain the operation. If none does, the old ones stay readable. */
static void close_slot(struct search *search, int ending) {
    search->slots[ending].operation = NULL;
    int count = begin_rebuilding(search);
    for (int index = 0; index < count; index++) {
        struct world *draft = memcpy(search->draft, world_at(search, index), search->world_bytes);
        if (draft->dropped || !HAS(draft, explained, ending)) continue;
        draft->marks[ending / 64].explained &= ~BIT(ending);
        draft->marks[ending / 64].spent &= ~BIT(ending);
        add_draft(search);
    }
}

static void note_states(const struct search *search, int count, struct dead_end *dead_end) {
    dead_end->state_count = 0;
    for (int index = 0; index < count; index++) {
        struct state state = world_at(search, index)->state;
        size_t at = 0;
        while (at < dead_end->state_count && !same_state(dead_end->states[at], state)) at++;
        if (at == dead_end->state_count && at < COUNT_OF(dead_end->states))
            dead_end->states[dead_end->state_count++] = state;
    }
}

static int first_to_end(const struct search *search, uint64_t before_us) {
    int first = NONE;
    for (int slot = 0; slot < search->slot_count; slot++) {
        const struct history_operation *operation = search->slots[slot].operation;
        if (!operation || in_doubt(operation) || operation->end_us >= before_us) continue;
        before_us = operation->end_us;
        first = slot;
    }
    return first;
}

static enum history_verdict end_all_before(struct search *search, uint64_t before_us,
                                           struct dead_end *dead_end) {
    for (int ending; (ending = first_to_end(search, before_us)) != NONE;) {
        dead_end->operation = search->slots[ending].operation;
        if (!place(search, ending)) return HISTORY_UNDECIDED;
        int count = world_count(search);
        close_slot(search, ending);
        if (world_count(search) > 0) continue;
        note_states(search, count, dead_end);
        return HISTORY_VIOLATED;
    }
    return HISTORY_LINEARIZABLE;
}

/* ---- The sweep ---- */

/* Each operation in doubt, and the most others that are ever open at once. */
static size_t slots_needed(const struct history_operation *operations, size_t count) {
    uint64_t *ends_us = must_allocate_zeroed(count, sizeof *ends_us);
    size_t answered = 0, doubtful = 0;
    for (const struct history_operation *each = operations; each < operations + count; each++) {
        if (in_doubt(each)) doubtful++;
        if (each->outcome != HISTORY_ANSWERED) continue;
        size_t slot = 0;
        while (slot < answered && ends_us[slot] >= each->start_us) slot++;
        ends_us[slot] = each->end_us;
        answered = MAX(answered, slot + 1);
    }
    free(ends_us);
    return doubtful + answered;
}

static void search_open(struct search *search, const struct history_operation *operations,
                        size_t count) {
    size_t words = slots_needed(operations, count) / 64 + 1;
    size_t world_bytes = sizeof(struct world) + words * sizeof(struct marks);
    *search = (struct search){.slots = must_allocate_zeroed(64 * words, sizeof(struct slot)),
                              .words = words,
                              .world_bytes = world_bytes,
                              .draft = must_allocate_zeroed(1, world_bytes)};
    for (size_t index = 0; index < count; index++)
        if (matters(&operations[index])) note_seen_numbers(search, &operations[index]);
    if (search->seen.length)
        qsort(search->seen.bytes, search->seen.length / sizeof(int64_t), sizeof(int64_t),
              compare_numbers);
    begin_rebuilding(search);
    add_draft(search);
}

enum history_verdict search_order(const struct history_operation *operations, size_t count,
                                  struct dead_end *dead_end) {
    struct search search;
    search_open(&search, operations, count);
    enum history_verdict verdict = HISTORY_LINEARIZABLE;
    for (size_t index = 0; index < count && verdict == HISTORY_LINEARIZABLE; index++) {
        if (!matters(&operations[index])) continue;
        verdict = end_all_before(&search, operations[index].start_us, dead_end);
        open_slot(&search, &operations[index]);
    }
    if (verdict == HISTORY_LINEARIZABLE) verdict = end_all_before(&search, UINT64_MAX, dead_end);

    free(search.slots);
    free(search.draft);
    buffer_free(&search.worlds);
    buffer_free(&search.seen);
    return verdict;
}
