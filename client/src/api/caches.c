/* The functions on named caches. Each puts its settings into the words of one ZC.CACHE command. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/src/api/failure.h"

enum { MAX_FIXED_WORDS = 3 + 2 * 8, MAX_PARAMS = 10000 };

struct cache_command {
    size_t count;
    char digits[MAX_FIXED_WORDS][24];
    zc_bytes words[]; /* the parameters' text follows them */
};

static zc_status check_settings(const zc_cache_settings *settings) {
    if (fail_unless_sized(settings, sizeof *settings, sizeof *settings, "zc_cache_settings") !=
        ZC_OK)
        return ZC_INVALID;
    if ((unsigned)settings->policy > ZC_POLICY_GENERATIONAL)
        return fail_with(ZC_INVALID, "the policy is no zc_policy");
    if ((unsigned)settings->save > ZC_SAVE_NONE) return fail_with(ZC_INVALID, "save is no zc_save");
    if (settings->param_count > MAX_PARAMS || (settings->param_count && !settings->params))
        return fail_with(ZC_INVALID, "the parameters are NULL, or more than %d", MAX_PARAMS);
    for (size_t i = 0; i < settings->param_count; i++) {
        zc_param param = settings->params[i];
        if (!param.name || !param.value || strchr(param.name, '='))
            return fail_with(ZC_INVALID, "params[%zu] needs a name without = and a value", i);
    }
    return ZC_OK;
}

/* Adds nothing if `value` is NULL. */
static void add_pair(struct cache_command *command, const char *name, const char *value) {
    if (!value) return;
    command->words[command->count++] = zc_text(name);
    command->words[command->count++] = zc_text(value);
}

static void add_amount(struct cache_command *command, const char *name, uint64_t amount,
                       const char *unit) {
    char *digits = command->digits[command->count];
    snprintf(digits, sizeof command->digits[0], "%" PRIu64 "%s", amount, unit);
    if (amount) add_pair(command, name, amount == ZC_NONE ? "0" : digits);
}

static void add_settings(struct cache_command *command, const zc_cache_settings *settings,
                         char *room) {
    static const char *const policies[] = {NULL, "lru", "generational"};
    static const char *const saves[] = {NULL, "all", "gen1", "gen2", "none"};
    add_amount(command, "MAX-MEMORY", settings->max_memory, "");
    add_amount(command, "MAX-ENTRIES", settings->max_entries, "");
    add_amount(command, "DEFAULT-TTL", settings->default_ttl_ms, "ms");
    add_amount(command, "PROMOTE-AFTER", settings->promote_after, "");
    add_amount(command, "GEN0-AGE", settings->gen0_age_ms, "ms");
    add_pair(command, "POLICY", policies[settings->policy]);
    add_pair(command, "SAVE", saves[settings->save]);
    add_pair(command, "TTL-RULE", settings->ttl_rule);
    for (size_t i = 0; i < settings->param_count; i++) {
        const char *text = room;
        room =
            stpcpy(stpcpy(stpcpy(room, settings->params[i].name), "="), settings->params[i].value) +
            1;
        add_pair(command, "PARAM", text);
    }
}

static zc_status run(zc_client *client, const char *verb, const char *name,
                     const zc_cache_settings *settings, zc_result *result) {
    static const zc_cache_settings no_settings = {.size = sizeof no_settings};
    if (!settings) settings = &no_settings;
    if (!name) return fail_with(ZC_INVALID, "the cache's name is NULL");
    if (check_settings(settings) != ZC_OK) return ZC_INVALID;

    size_t most_words = MAX_FIXED_WORDS + 2 * settings->param_count, text_bytes = 0;
    for (size_t i = 0; i < settings->param_count; i++)
        text_bytes += strlen(settings->params[i].name) + strlen(settings->params[i].value) + 2;
    struct cache_command *command =
        calloc(1, sizeof *command + most_words * sizeof(zc_bytes) + text_bytes);
    if (!command) return fail_for_resources();

    command->words[command->count++] = zc_text("ZC.CACHE");
    add_pair(command, verb, name);
    add_settings(command, settings, (char *)(command->words + most_words));
    zc_status status = zc_command(client, command->words, command->count, result);
    free(command);
    return status;
}

zc_status zc_cache_create(zc_client *client, const char *name, const zc_cache_settings *settings,
                          int *created) {
    zc_result result = {0};
    zc_status status = run(client, "CREATE", name, settings, &result);
    if (created) *created = result.integer == 1;
    zc_results_free(&result, 1);
    return status;
}

zc_status zc_cache_change(zc_client *client, const char *name, const zc_cache_settings *settings) {
    return run(client, "SET", name, settings, NULL);
}

zc_status zc_cache_clear(zc_client *client, const char *name) {
    return run(client, "CLEAR", name, NULL, NULL);
}

zc_status zc_cache_drop(zc_client *client, const char *name) {
    return run(client, "DROP", name, NULL, NULL);
}

zc_status zc_cache_list(zc_client *client, const char *name, zc_result *json) {
    return zc_run(client, &(zc_op){ZC_LIST_CACHES, .key = zc_text(name ? name : "")}, json);
}
