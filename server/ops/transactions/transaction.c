#include "server/ops/transactions/transaction.h"

#include <stdlib.h>

#include "server/ops/arguments.h"
#include "server/ops/keeping/entries.h"
#include "server/ops/keeping/names.h"
#include "server/ops/keeping/room.h"
#include "server/ops/keeping/upkeep.h"
#include "server/ops/scripting/scripts.h"
#include "server/ops/table.h"
#include "server/ops/transactions/undoing.h"

#define TOO_LARGE "ERR a transaction may write and replace at most 64 MiB; change less at a time"

void transaction_begin(struct transaction *transaction, struct execution *run) {
    const struct columns *effects = run->turn.effects;
    transaction->outer = run;
    transaction->inner = (struct execution){
        .turn = run->turn, .reply = &transaction->result, .task = &transaction->task};
    transaction->inner.turn.transaction = transaction;
    transaction->task = NULL;
    transaction->undo = &run->turn.dataset->undo;
    transaction->result =
        (struct reply){.form = REPLY_NATIVE, .columns = transaction->undo->result};
    transaction->logged_numbers = effects ? effects->numbers.length : 0;
    transaction->logged_bytes = effects ? effects->bytes.length : 0;
    const struct columns *messages = run->turn.messages;
    transaction->message_numbers = messages ? messages->numbers.length : 0;
    transaction->message_bytes = messages ? messages->bytes.length : 0;
    transaction->bytes = 0;
    transaction->is_too_large = false;
}

struct keyspace *transaction_open(struct transaction *transaction, struct slice cache_name) {
    return open_keyspace(&transaction->inner.turn, cache_name);
}

/* Time stands still in a transaction, so an entry that is due was due before it began. */
static bool outlives_rollback(const struct turn *turn, const struct effect *effect) {
    return !effect_has_key(effect) ||
           (effect->kind == EFFECT_DELETE && is_due(turn, effect->entry));
}

bool transaction_charge(struct transaction *transaction, size_t bytes) {
    transaction->bytes += bytes;
    transaction->is_too_large = transaction->bytes > MAX_TRANSACTION_BYTES;
    return !transaction->is_too_large;
}

bool transaction_note(struct transaction *transaction, const struct effect *effect) {
    struct undo_log *undo = transaction->undo;
    const struct turn *turn = &transaction->inner.turn;
    if (outlives_rollback(turn, effect)) {
        if (turn->effects) effect_write(effect, &undo->kept);
        return true;
    }

    /* A range may add zeros that it does not carry. */
    transaction->bytes += effect->value.length;
    if (effect->kind == EFFECT_SET_RANGE)
        transaction->bytes +=
            effect->offset - MIN(entry_value(effect->entry).length, effect->offset);
    transaction->is_too_large = transaction->bytes > MAX_TRANSACTION_BYTES ||
                                !undo_note(undo, transaction->inner.keyspace, effect,
                                           MAX_TRANSACTION_BYTES - transaction->bytes);
    return !transaction->is_too_large;
}

static void run_in(struct transaction *transaction, struct keyspace *keyspace,
                   const struct request *request) {
    struct execution *inner = &transaction->inner;
    struct turn *turn = &inner->turn;
    bool is_foreign = keyspace != transaction->outer->keyspace;
    if (is_foreign) keyspace_lead(keyspace, turn->memory_limit, turn->effects != NULL);
    inner->keyspace = keyspace;
    turn->work = 0;
    execution_run(inner, request);
    transaction->outer->turn.work += turn->work;
    if (is_foreign) {
        keyspace_note_size(turn->dataset, keyspace);
        upkeep_request(turn->dataset, keyspace);
    }
    if (LIKELY(!inner->unfinished)) return;

    inner->unfinished = false;
    ops_abandon(turn->dataset, &transaction->task);
    reply_error(inner->reply,
                "ERR '%s' has too many keys to go through inside a script; use SCAN, or name fewer",
                request->op->name.bytes);
}

struct columns_reader transaction_run(struct transaction *transaction, struct keyspace *keyspace,
                                      const struct slice *args, size_t arg_count) {
    struct reply *result = &transaction->result;
    result->columns.numbers.length = result->columns.bytes.length = 0;
    struct request request = {op_find(args[0]), args, arg_count};
    if (UNLIKELY(request.op && (request.op->first_key == 0 || request.op->runs_scripts) &&
                 !request.op->only_surveys))
        refuse_in_script(result, request.op);
    else if (LIKELY(!transaction->is_too_large))
        run_in(transaction, keyspace, &request);

    if (UNLIKELY(transaction->is_too_large)) {
        columns_clear(&result->columns);
        reply_error(result, TOO_LARGE);
    }
    return columns_read(&result->columns);
}

static void end(struct transaction *transaction) {
    struct undo_log *undo = transaction->undo;
    undo->result = transaction->result.columns;
    columns_clear(&undo->result);
    columns_clear(&undo->kept);
    buffer_clear(&undo->steps);
    buffer_clear(&undo->texts);
}

static uint64_t read_clock_us(const struct turn *turn) {
    return turn->clock_us ? turn->clock_us() : 0;
}

/* Undoing and evicting can take longer than the script did, and keep the leader as silent. */
static void charge_as_script(struct turn *turn, uint64_t start_us) {
    turn_charge_script(turn, &(struct script_outcome){.spent_us = read_clock_us(turn) - start_us});
}

void transaction_roll_back(struct transaction *transaction) {
    struct turn *turn = &transaction->outer->turn;
    struct undo_log *undo = transaction->undo;
    uint64_t start_us = read_clock_us(turn);
    undo_all(turn->dataset);
    turn->work += step_count(undo);
    if (turn->effects) {
        turn->effects->numbers.length = transaction->logged_numbers;
        turn->effects->bytes.length = transaction->logged_bytes;
        columns_append(turn->effects, columns_read(&undo->kept));
    }
    if (turn->messages) {
        turn->messages->numbers.length = transaction->message_numbers;
        turn->messages->bytes.length = transaction->message_bytes;
    }
    leasing_roll_back(turn);
    end(transaction);
    charge_as_script(turn, start_us);
}

static bool has_passed_a_limit(const struct transaction *transaction) {
    const struct undo_log *undo = transaction->undo;
    for (size_t i = 0; i < step_count(undo); i++)
        if (room_is_lacking(&transaction->outer->turn, step_at(undo, i)->keyspace)) return true;
    return false;
}

static int by_keyspace_and_entry(const void *left, const void *right) {
    const struct written *a = left, *b = right;
    if (a->keyspace != b->keyspace) return a->keyspace->id < b->keyspace->id ? -1 : 1;
    return ((uintptr_t)a->entry > (uintptr_t)b->entry) -
           ((uintptr_t)a->entry < (uintptr_t)b->entry);
}

/* Fills room for one a step with the entries that the steps have left, and returns their number. */
static size_t list_written(const struct undo_log *undo, struct written *written) {
    size_t count = 0, distinct = 0;
    for (size_t i = 0; i < step_count(undo); i++) {
        const struct undo_step *step = step_at(undo, i);
        struct entry *entry = cache_find(step->keyspace->cache, step_key(undo, step));
        if (entry) written[count++] = (struct written){step->keyspace, entry};
    }
    qsort(written, count, sizeof *written, by_keyspace_and_entry);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || written[i].entry != written[distinct - 1].entry)
            written[distinct++] = written[i];
    return distinct;
}

static const char *make_room(struct transaction *transaction) {
    struct undo_log *undo = transaction->undo;
    struct written *written = (struct written *)buffer_reserve(&transaction->result.columns.numbers,
                                                               step_count(undo) * sizeof *written);
    return room_settle_together(&transaction->outer->turn, written, list_written(undo, written));
}

const char *transaction_commit(struct transaction *transaction) {
    const struct execution *outer = transaction->outer;
    const char *error = transaction->is_too_large ? TOO_LARGE : NULL;
    if (!error && has_passed_a_limit(transaction)) {
        if (outer->keyspace) keyspace_note_size(outer->turn.dataset, outer->keyspace);
        uint64_t start_us = read_clock_us(&outer->turn);
        error = make_room(transaction);
        charge_as_script(&transaction->outer->turn, start_us);
    }
    if (error) {
        transaction_roll_back(transaction);
        return error;
    }
    leasing_commit(&transaction->outer->turn);
    end(transaction);
    return NULL;
}
