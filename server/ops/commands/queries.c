/* ZC.QUERY and ZC.QUERY.MORE. A query names its own cache, whichever is selected. */
#include "server/ops/commands/queries.h"

#include <inttypes.h>

#include "server/ops/arguments.h"
#include "server/ops/handlers.h"
#include "server/ops/keeping/entries.h"
#include "server/ops/keeping/names.h"
#include "server/query/query.h"

enum { TEXT_AT = 1, ARGUMENTS_AT };
enum { OPENING_WORK = 50, TEXT_BYTES_PER_WORK = 4 };

bool query_only_reads(const struct request *request) {
    return request->arg_count <= TEXT_AT || !statement_may_write(request->args[TEXT_AT]);
}

struct keyspace *queried_keyspace(struct execution *run, const struct statement *statement) {
    struct keyspace *keyspace = open_keyspace(&run->turn, statement->cache);
    if (!keyspace) refuse_cache_name(run->turn.dataset, statement->cache, run->reply);
    return keyspace;
}

struct removal {
    struct turn *turn;
    struct keyspace *keyspace;
};

static void remove_entry(void *context, struct entry *entry) {
    const struct removal *removal = context;
    delete_entry(removal->turn, removal->keyspace, entry);
}

static void refuse_query(struct execution *run, const struct query *query, const char *cause) {
    uint64_t deleted_count = query_deleted_count(query);
    if (deleted_count)
        reply_error(run->reply, "ERR %s (it had deleted %" PRIu64 ")", cause, deleted_count);
    else
        reply_error(run->reply, "ERR %s", cause);
}

/* One turn's share. Writes the reply, unless the query is busy or has a full page. */
static enum query_state advance(struct execution *run, struct query *query, uint64_t keyspace_id) {
    struct turn *turn = &run->turn;
    struct keyspace *keyspace = keyspace_by_id(turn->dataset, keyspace_id);
    if (!keyspace) {
        refuse_query(run, query, "the cache was dropped while the query ran");
        return QUERY_FAILED;
    }
    struct query_slice slice = {.source = {keyspace->cache, keyspace->indexes, turn->now_wall_ms},
                                .work = &turn->work,
                                .max_work = TURN_WORK,
                                .remove = remove_entry,
                                .context = &(struct removal){turn, keyspace}};
    enum query_state state = query_advance(query, &slice);
    keyspace_note_size(turn->dataset, keyspace);
    if (state == QUERY_FAILED) refuse_query(run, query, query_failure(query));
    if (state == QUERY_DONE) {
        reply_bytes(run->reply, query_end_page(query, NULL));
        query_report(query, keyspace->indexes, &keyspace->query_stats);
    }
    return state;
}

/* Takes a query that is no longer busy. */
static void park_or_close(struct execution *run, struct cursor cursor, enum query_state state) {
    struct dataset *dataset = run->turn.dataset;
    if (state != QUERY_PAGE_FULL) {
        query_close(cursor.query);
        return;
    }
    cursor.parked_boot_ms = dataset->ticked_boot_ms;
    const char *name =
        cursors_park(&dataset->cursors, cursor, dataset->headroom, run->turn.now_wall_ms);
    reply_bytes(run->reply, query_end_page(cursor.query, name));
}

static void continue_query(struct execution *run, struct task *task) {
    struct cursor cursor = {.query = task->query, .keyspace = task->queried_keyspace};
    enum query_state state = advance(run, cursor.query, cursor.keyspace);
    if (state == QUERY_BUSY) {
        execution_postpone(run);
        return;
    }
    task->query = NULL;
    park_or_close(run, cursor, state);
}

/* Takes the statement. */
static void begin_query(struct execution *run, struct statement *statement) {
    const struct keyspace *keyspace = queried_keyspace(run, statement);
    if (!keyspace) {
        statement_free(statement);
        return;
    }
    struct task *task = execution_task(run);
    task->queried_keyspace = keyspace->id;
    task->query = query_open(statement, keyspace->indexes, &run->turn.dataset->query_kept_bytes,
                             run->turn.dataset->headroom, run->turn.clock_us);
    /* Only the first command of a batch keeps its task, and next time this one is the first. */
    if (statement->kind == STATEMENT_DELETE) {
        query_count_earlier_deletes(task->query, run->turn.earlier_progress);
        /* Any value that is on its way might match. */
        if (!statement->explain) leasing_end_all(&run->turn, keyspace->id);
        execution_postpone(run);
    } else {
        continue_query(run, task);
    }
}

void run_query(struct execution *run) {
    if (*run->task && (*run->task)->query) {
        continue_query(run, *run->task);
        return;
    }
    struct query_error error = {0};
    struct slice text = run->args[TEXT_AT];
    struct statement *statement =
        statement_parse(text, run->args + ARGUMENTS_AT, run->arg_count - ARGUMENTS_AT, &error);
    run->turn.work += OPENING_WORK + text.length / TEXT_BYTES_PER_WORK;
    if (!statement) {
        reply_error(run->reply, "ERR %s", error.text);
    } else if (statement->kind == STATEMENT_SELECT || statement->kind == STATEMENT_DELETE) {
        begin_query(run, statement);
    } else {
        run_index_statement(run, statement);
        statement_free(statement);
    }
}

/* The query stays with its cursor while it is busy, so it outlasts an abandoned task. */
void run_query_more(struct execution *run) {
    struct cursors *cursors = &run->turn.dataset->cursors;
    struct cursor *found = cursors_find(cursors, run->args[1]);
    if (!found) {
        reply_error(run->reply,
                    "ERR no cursor is named '%.*s': each is good once, for %d s, until a failover "
                    "or until newer ones crowd it out; run the query again",
                    QUOTED(run->args[1]), CURSOR_LIFETIME_MS / 1000);
        return;
    }
    struct cursor cursor = *found;
    enum query_state state = advance(run, cursor.query, cursor.keyspace);
    if (state == QUERY_BUSY) {
        execution_postpone(run);
        return;
    }
    cursors_remove(cursors, found);
    park_or_close(run, cursor, state);
}
