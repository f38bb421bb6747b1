/* The commands that change a cache: create, set, clear and drop. */
#include <stdlib.h>

#include "client/cli/commands.h"
#include "client/cli/data/cache_list.h"
#include "client/cli/print/figures.h"
#include "client/cli/print/output.h"
#include "proto/base/text.h"

/* Each setting's option, and its member in the list of caches. */
static const struct {
    enum option_id option;
    const char *member;
} members[] = {
    {OPTION_MAX_MEMORY, "max_memory"},
    {OPTION_MAX_ENTRIES, "max_entries"},
    {OPTION_DEFAULT_TTL, "default_ttl_ms"},
    {OPTION_POLICY, "policy"},
    {OPTION_PROMOTE_AFTER, "promote_after"},
    {OPTION_GEN0_AGE, "gen0_age_ms"},
    {OPTION_SAVE, "save"},
    {OPTION_TTL_RULE, "ttl_rule"},
    {OPTION_PARAM, "params"},
};

static uint64_t amount_of(const struct option_value *option) {
    return option->given && option->number == 0 ? ZC_NONE : option->number;
}

typedef enum exit_status settings_function(struct cli *cli, const zc_cache_settings *settings);

static enum exit_status run_with_settings(struct cli *cli, settings_function *run) {
    const struct option_value *options = cli->options;
    size_t count = 0;
    for (const char *text; (text = option_text_at(&options[OPTION_PARAM], count)); count++)
        if (text[0] == '=' || !strchr(text, '='))
            return fail(cli, EXIT_WRONG_USE, "--param: \"%s\" is not NAME=VALUE, such as limit=10",
                        text_excerpt(slice_of(text)).text);

    zc_param *params = must_allocate_zeroed(count + 1, sizeof *params);
    for (size_t i = 0; i < count; i++) {
        const char *text = option_text_at(&options[OPTION_PARAM], i);
        size_t length = strcspn(text, "=");
        params[i] = (zc_param){memcpy(must_allocate_zeroed(length + 1, 1), text, length),
                               text + length + 1};
    }
    zc_cache_settings settings = {
        .size = sizeof settings,
        .max_memory = amount_of(&options[OPTION_MAX_MEMORY]),
        .max_entries = amount_of(&options[OPTION_MAX_ENTRIES]),
        .default_ttl_ms = amount_of(&options[OPTION_DEFAULT_TTL]),
        .policy = (zc_policy)options[OPTION_POLICY].number,
        .save = (zc_save)options[OPTION_SAVE].number,
        .promote_after = options[OPTION_PROMOTE_AFTER].number,
        .gen0_age_ms = amount_of(&options[OPTION_GEN0_AGE]),
        .ttl_rule = options[OPTION_TTL_RULE].text,
        .params = params,
        .param_count = count,
    };
    enum exit_status status = run(cli, &settings);
    for (size_t i = 0; i < count; i++) free((char *)params[i].name);
    free(params);
    return status;
}

static bool param_is(const struct json_value *held, const char *asked) {
    if (!held) return !*asked;
    if (json_as_text(held)) return strcmp(json_as_text(held), asked) == 0;

    struct buffer text = written_form(held);
    char *held_end, *asked_end;
    bool same_number = strtold(text.bytes, &held_end) == strtold(asked, &asked_end);
    bool same =
        strcmp(text.bytes, asked) == 0 || (same_number && *asked && !*held_end && !*asked_end);
    buffer_free(&text);
    return same;
}

static bool differs(const struct cli *cli, enum option_id id, const struct json_value *held,
                    const zc_cache_settings *settings) {
    const struct option_value *asked = &cli->options[id];
    const char *text = json_as_text(held);
    if (!asked->given) return false;
    if (id == OPTION_TTL_RULE) return strcmp(text ? text : "", asked->text) != 0;
    if (id == OPTION_PARAM) {
        for (size_t i = 0; i < settings->param_count; i++)
            if (!param_is(json_member(held, settings->params[i].name), settings->params[i].value))
                return true;
        return false;
    }
    if (text) return strcasecmp(text, asked->text) != 0;
    uint64_t number = 0;
    json_as_unsigned(held, &number);
    return number != asked->number;
}

/* Writes {"cache": NAME, "member": truth and leaves the end to the caller. */
static void begin_answer(const struct cli *cli, const char *member, bool truth) {
    json_begin_object(cli->json);
    json_text(json_key(cli->json, "cache"), cli->words[0]);
    json_bool(json_key(cli->json, member), truth);
}

static void write_creation(struct cli *cli, bool created, const char *const *differing) {
    begin_answer(cli, "created", created);
    json_begin_array(json_key(cli->json, "differs"));
    for (; *differing; differing++) json_text(cli->json, *differing);
    json_end_array(cli->json);
    json_end_object(cli->json);
}

static void print_creation(struct cli *cli, bool created, const char *const *differing) {
    struct text_excerpt name = text_excerpt(slice_of(cli->words[0]));
    buffer_printf(&cli->out, created ? "Created the cache %s" : "The cache %s exists already",
                  name.text);
    for (size_t i = 0; differing[i]; i++)
        buffer_printf(&cli->out, "%s --%s", i ? "," : ", and differs in", differing[i]);
    buffer_append(&cli->out, SLICE(".\n"));
    if (*differing)
        buffer_printf(&cli->out, "It was left as it is; zcache cache set %s changes it.\n",
                      name.text);
}

static enum exit_status create(struct cli *cli, const zc_cache_settings *settings) {
    int created;
    zc_status status = zc_cache_create(cli->client, cli->words[0], settings, &created);
    if (status != ZC_OK) return fail_call(cli, status);

    const char *differing[COUNT_OF(members) + 1] = {0};
    if (!created) {
        struct json_value *caches = fetch_caches(cli, cli->words[0]);
        if (!caches) return EXIT_FAILED;
        for (size_t i = 0, count = 0; i < COUNT_OF(members); i++) {
            const struct json_value *held = json_member(json_item(caches, 0), members[i].member);
            if (differs(cli, members[i].option, held, settings))
                differing[count++] = option_row(members[i].option)->name;
        }
        json_free(caches);
    }
    (cli->json ? write_creation : print_creation)(cli, created, differing);
    return EXIT_DONE;
}

static enum exit_status confirm(struct cli *cli, zc_status status, const char *deed) {
    if (status != ZC_OK) return fail_call(cli, status);
    if (cli->json) {
        begin_answer(cli, deed, true);
        json_end_object(cli->json);
    } else {
        buffer_printf(&cli->out, "The cache %s was %s.\n",
                      text_excerpt(slice_of(cli->words[0])).text, deed);
    }
    return EXIT_DONE;
}

static enum exit_status change(struct cli *cli, const zc_cache_settings *settings) {
    return confirm(cli, zc_cache_change(cli->client, cli->words[0], settings), "changed");
}

enum exit_status run_cache_create(struct cli *cli) {
    return run_with_settings(cli, create);
}

enum exit_status run_cache_set(struct cli *cli) {
    for (size_t i = 0; i < COUNT_OF(members); i++)
        if (cli->options[members[i].option].given) return run_with_settings(cli, change);
    return fail(cli, EXIT_WRONG_USE, "name a setting to change; see zcache cache set --help");
}

enum exit_status run_cache_clear(struct cli *cli) {
    return confirm(cli, zc_cache_clear(cli->client, cli->words[0]), "cleared");
}

enum exit_status run_cache_drop(struct cli *cli) {
    return confirm(cli, zc_cache_drop(cli->client, cli->words[0]), "dropped");
}
