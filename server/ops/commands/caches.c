/* Commands about whole caches. */
#include "proto/base/bounds.h"
#include "server/ops/arguments.h"
#include "server/ops/commands/description.h"
#include "server/ops/commands/draft.h"
#include "server/ops/handlers.h"
#include "server/ops/keeping/entries.h"
#include "server/ops/keeping/names.h"
#include "server/ops/subcommands.h"

void run_dbsize(struct execution *run) {
    reply_integer(run->reply, (int64_t)cache_count(run->keyspace->cache));
}

/* SYNC and ASYNC do the same: the entries are gone at once, and their memory is freed in slices. */
static bool parse_flush_mode(struct execution *run) {
    if (run->arg_count == 1) return true;
    struct slice mode = run->args[1];
    if (run->arg_count == 2 && (slice_is_word(mode, "sync") || slice_is_word(mode, "async")))
        return true;
    refuse_syntax(run);
    return false;
}

static void clear(struct turn *turn, const struct keyspace *keyspace) {
    turn_perform(turn, &(struct effect){.kind = EFFECT_CLEAR, .keyspace = keyspace->id});
}

void run_flushdb(struct execution *run) {
    if (!parse_flush_mode(run)) return;
    clear(&run->turn, run->keyspace);
    reply_ok(run->reply);
}

void run_flushall(struct execution *run) {
    if (!parse_flush_mode(run)) return;
    KEYSPACES_EACH (keyspace, run->turn.dataset) clear(&run->turn, keyspace);
    reply_ok(run->reply);
}

/* The words of ZC.CACHE. */
enum { SUBCOMMAND_AT = 1, NAME_AT, SETTINGS_AT };

/* NULL if it has written an error. */
static struct keyspace *named_keyspace(struct execution *run) {
    struct slice name = run->args[NAME_AT];
    struct keyspace *keyspace = name.length ? open_keyspace(&run->turn, name) : NULL;
    if (!keyspace) refuse_cache_name(run->turn.dataset, name, run->reply);
    return keyspace;
}

/* The settings are checked even if the cache exists, so that a mistake shows on every start. */
static void create_cache(struct execution *run) {
    struct dataset *dataset = run->turn.dataset;
    struct slice name = run->args[NAME_AT];
    bool exists = slice_equals(name, SLICE("0")) || keyspace_by_name(dataset, name);
    if (!exists && !admit_new_name(run, name)) return;

    char name_text[MAX_NAME_BYTES + 1] = {0};
    memcpy(name_text, name.bytes, name.length);
    Stored__Definition blank = definition_of(name_text, (struct cache_settings){0});
    struct draft draft;
    if (draft_edit(&draft, &blank, run, SETTINGS_AT)) {
        if (!exists) define_keyspace(&run->turn, keyspace_next_id(dataset), &draft.definition);
        reply_integer(run->reply, !exists);
    }
    draft_free(&draft);
}

static void change_cache(struct execution *run) {
    const struct keyspace *keyspace = named_keyspace(run);
    if (!keyspace) return;
    struct draft draft;
    if (draft_edit(&draft, keyspace->definition, run, SETTINGS_AT)) {
        define_keyspace(&run->turn, keyspace->id, &draft.definition);
        reply_ok(run->reply);
    }
    draft_free(&draft);
}

static void clear_cache(struct execution *run) {
    const struct keyspace *keyspace = named_keyspace(run);
    if (!keyspace) return;
    clear(&run->turn, keyspace);
    reply_ok(run->reply);
}

static void drop_cache(struct execution *run) {
    const struct keyspace *keyspace = named_keyspace(run);
    if (!keyspace) return;
    if (keyspace->id == DEFAULT_KEYSPACE) {
        reply_error(run->reply, "ERR the cache 'default' cannot be dropped; clear it instead");
        return;
    }
    if (keyspace == run->keyspace) run->keyspace = NULL;
    drop_keyspace(&run->turn, keyspace);
    reply_ok(run->reply);
}

static void list_caches(struct execution *run) {
    struct buffer json = {0};
    if (run->arg_count > NAME_AT) {
        const struct keyspace *only = named_keyspace(run);
        if (!only) return;
        buffer_append(&json, SLICE("["));
        describe_keyspace(only, &json);
        buffer_append(&json, SLICE("]"));
    } else if (!describe_keyspaces(run, &json)) {
        return;
    }
    reply_bytes(run->reply, buffer_slice(&json));
    buffer_free(&json);
}

static const struct subcommand subcommands[] = {
    {"create", 3, SIZE_MAX, create_cache}, {"set", 4, SIZE_MAX, change_cache},
    {"clear", 3, 3, clear_cache},          {"drop", 3, 3, drop_cache},
    {"list", 2, 3, list_caches},
};

bool cache_only_reads(const struct request *request) {
    return request->arg_count > SUBCOMMAND_AT &&
           slice_is_word(request->args[SUBCOMMAND_AT], "list");
}

void run_cache(struct execution *run) {
    /* It ends the turn, so that the rest of the batch looks for its cache again. */
    run->turn.work += TURN_WORK;
    subcommand_run(run, subcommands, COUNT_OF(subcommands),
                   "; ZC.CACHE takes CREATE, SET, CLEAR, DROP or LIST");
}
