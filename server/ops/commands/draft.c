#include "server/ops/commands/draft.h"

#include "proto/base/text.h"
#include "proto/base/units.h"

#define MAX_SETTINGS_BYTES (64 * KIB)

/* Each returns NULL, or a complaint to follow the quoted text. */
typedef const char *setter(struct draft *draft, char *text);

static const char *set_max_memory(struct draft *draft, char *text) {
    return units_parse_size(text, &draft->definition.max_memory);
}

static const char *set_max_entries(struct draft *draft, char *text) {
    return units_parse_count(text, &draft->definition.max_entries);
}

static const char *set_default_ttl(struct draft *draft, char *text) {
    return units_parse_time(text, &draft->definition.default_ttl_ms);
}

static const char *set_gen0_age(struct draft *draft, char *text) {
    return units_parse_time(text, &draft->definition.gen0_age_ms);
}

static const char *set_policy(struct draft *draft, char *text) {
    for (enum policy policy = POLICY_LRU; policy <= POLICY_GENERATIONAL; policy++) {
        draft->definition.policy = policy;
        if (strcasecmp(text, policy_name(policy)) == 0) return NULL;
    }
    return "is not a policy; write lru or generational";
}

static const char *set_save(struct draft *draft, char *text) {
    for (enum saving save = SAVE_ALL; save <= SAVE_NONE; save++) {
        draft->definition.save = save;
        if (strcasecmp(text, saving_name(save)) == 0) return NULL;
    }
    return "is not one of all, gen1, gen2 and none";
}

static const char *set_promote_after(struct draft *draft, char *text) {
    _Static_assert(MAX_PROMOTE_AFTER == 15, "the complaint names it");
    uint64_t hits;
    if (units_parse_count(text, &hits) || hits > MAX_PROMOTE_AFTER)
        return "is not a number of hits from 1 to 15, or 0 for the default";
    draft->definition.promote_after = (uint32_t)hits;
    return NULL;
}

static const char *set_ttl_rule(struct draft *draft, char *text) {
    draft->definition.ttl_rule = text;
    return NULL;
}

static const char *set_param(struct draft *draft, char *text) {
    _Static_assert(RULE_MAX_PARAMS == 64, "the complaint names it");
    char *equals = strchr(text, '=');
    if (!equals || equals == text) return "is not name=value, or name= to remove it";
    *equals = '\0';

    size_t *count = &draft->definition.n_params, at = 0;
    while (at < *count && strcmp(draft->params[at].name, text) != 0) at++;
    if (equals[1] == '\0') {
        if (at < *count) draft->params[at] = draft->params[--*count];
        return NULL;
    }
    if (at == RULE_MAX_PARAMS) return "is one too many: a cache has at most 64 parameters";
    stored__param__init(&draft->params[at]);
    draft->params[at].name = text;
    draft->params[at].text = equals + 1;
    *count = MAX(*count, at + 1);
    return NULL;
}

static const struct setting {
    const char *name;
    setter *set;
} settings[] = {
    {"MAX-MEMORY", set_max_memory},
    {"MAX-ENTRIES", set_max_entries},
    {"DEFAULT-TTL", set_default_ttl},
    {"POLICY", set_policy},
    {"PROMOTE-AFTER", set_promote_after},
    {"GEN0-AGE", set_gen0_age},
    {"SAVE", set_save},
    {"TTL-RULE", set_ttl_rule},
    {"PARAM", set_param},
};

static const struct setting *find_setting(struct slice name, struct reply *reply) {
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (slice_is_word(name, settings[i].name)) return &settings[i];

    struct buffer names = {0};
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", settings[i].name);
    reply_error(reply, "ERR no setting is named '%s'; the settings are %s", text_excerpt(name).text,
                names.bytes);
    buffer_free(&names);
    return NULL;
}

/* There is room for the word, so that earlier ones do not move. */
static const char *apply_setting(struct draft *draft, const struct setting *setting,
                                 struct slice word) {
    char *text = draft->words.bytes + draft->words.length;
    buffer_append(&draft->words, word);
    buffer_append(&draft->words, (struct slice){"", 1});
    return strlen(text) < word.length ? "holds a NUL byte" : setting->set(draft, text);
}

static bool apply_settings(struct draft *draft, struct execution *run, size_t first) {
    size_t bytes = 0;
    for (size_t i = first; i < run->arg_count; i++) bytes += run->args[i].length + 1;
    if (bytes > MAX_SETTINGS_BYTES) {
        reply_error(run->reply, "ERR the settings are over the limit of %zu KiB",
                    MAX_SETTINGS_BYTES / KIB);
        return false;
    }
    buffer_reserve(&draft->words, bytes);

    for (size_t i = first; i < run->arg_count; i += 2) {
        const struct setting *setting = find_setting(run->args[i], run->reply);
        if (!setting) return false;
        if (i + 1 == run->arg_count) {
            reply_error(run->reply, "ERR %s needs a value", setting->name);
            return false;
        }
        const char *complaint = apply_setting(draft, setting, run->args[i + 1]);
        if (!complaint) continue;
        reply_error(run->reply, "ERR %s: \"%s\" %s", setting->name,
                    text_excerpt(run->args[i + 1]).text, complaint);
        return false;
    }
    return true;
}

/* A setting that is left over from an earlier policy does no harm, unless it would save nothing. */
static bool suits_policy(const Stored__Definition *edited, const Stored__Definition *original,
                         struct reply *reply) {
    const char *unsuited = NULL;
    if (edited->promote_after && edited->promote_after != original->promote_after)
        unsuited = "PROMOTE-AFTER";
    if (edited->gen0_age_ms && edited->gen0_age_ms != original->gen0_age_ms) unsuited = "GEN0-AGE";
    if (edited->save == SAVE_GEN1 || edited->save == SAVE_GEN2) unsuited = "SAVE gen1 or gen2";
    if (!unsuited || edited->policy == POLICY_GENERATIONAL) return true;
    reply_error(reply, "ERR %s needs POLICY generational", unsuited);
    return false;
}

static bool rule_compiles(Stored__Definition definition, struct execution *run) {
    bool has_rule = definition.ttl_rule[0] != '\0';
    if (!has_rule && definition.n_params == 0) return true;
    if (!has_rule) definition.ttl_rule = "0"; /* parameters are checked without a rule too */

    struct rule_message error;
    struct rule *rule =
        definition_compile_rule(&definition, run->turn.dataset->rule_engine, &error);
    bool compiles = rule != NULL;
    rule_free(rule);
    if (!compiles)
        reply_error(run->reply, "ERR %s: %s", has_rule ? "TTL-RULE" : "PARAM", error.text);
    return compiles;
}

bool draft_edit(struct draft *draft, const Stored__Definition *original, struct execution *run,
                size_t first) {
    draft->definition = *original;
    draft->definition.params = draft->listed_params;
    draft->words = (struct buffer){0};
    for (size_t i = 0; i < RULE_MAX_PARAMS; i++) draft->listed_params[i] = &draft->params[i];
    for (size_t i = 0; i < original->n_params; i++) draft->params[i] = *original->params[i];

    return apply_settings(draft, run, first) &&
           suits_policy(&draft->definition, original, run->reply) &&
           rule_compiles(draft->definition, run);
}

void draft_free(struct draft *draft) {
    buffer_free(&draft->words);
}
