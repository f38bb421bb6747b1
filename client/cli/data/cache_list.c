#include "client/cli/data/cache_list.h"

#include "client/cli/commands.h"
#include "client/cli/connect.h"
#include "client/cli/print/figures.h"
#include "client/cli/print/output.h"
#include "proto/base/units.h"

struct json_value *fetch_caches(struct cli *cli, const char *name) {
    struct json_value *caches;
    zc_status called = run_for_json(cli, (zc_op){ZC_LIST_CACHES, .key = zc_text(name)}, &caches);
    if (called != ZC_OK)
        fail_call(cli, called);
    else if (!caches)
        fail(cli, EXIT_FAILED, "the node's list of caches is not JSON");
    return caches;
}

static void add_measure(struct text_table *table, const struct json_value *object, const char *key,
                        struct units_text (*format)(uint64_t)) {
    uint64_t amount;
    table_add(table, "%s", number_in(object, key, &amount) ? format(amount).text : "-");
}

static void add_size(struct text_table *table, const struct json_value *object, const char *key) {
    add_measure(table, object, key, units_format_size);
}

static void add_time(struct text_table *table, const struct json_value *object, const char *key) {
    add_measure(table, object, key, units_format_time);
}

static void add_text(struct text_table *table, const struct json_value *object, const char *key) {
    table_add(table, "%s", text_or_dash(object, key));
}

static void add_ratio(struct text_table *table, const struct json_value *cache, const char *key) {
    (void)key;
    add_hit_ratio(table, cache);
}

static void add_presence(struct text_table *table, const struct json_value *cache,
                         const char *key) {
    table_add(table, "%s", text_in(cache, key) ? "yes" : "-");
}

struct figure {
    const char *label, *key;
    void (*add)(struct text_table *table, const struct json_value *object, const char *key);
};

static void print_overview(struct buffer *out, const struct json_value *caches) {
    static const struct figure columns[] = {
        {"NAME", "name", add_text},          {"POLICY", "policy", add_text},
        {"ENTRIES", "entries", add_count},   {"MAX ENTRIES", "max_entries", add_count},
        {"MEMORY", "used_memory", add_size}, {"MAX MEMORY", "max_memory", add_size},
        {"TTL", "default_ttl_ms", add_time}, {"RULE", "ttl_rule", add_presence},
        {"HIT RATIO", NULL, add_ratio},      {"EVICTIONS", "evictions", add_count},
    };
    struct text_table table = {.alignments = "llrrrrrlrr"};
    for (size_t i = 0; i < COUNT_OF(columns); i++) table_add(&table, "%s", columns[i].label);
    const struct json_value *cache;
    for (size_t row = 0; (cache = json_item(caches, row)); row++)
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            columns[i].add(&table, cache, columns[i].key);
    table_finish(&table, out);
}

static void add_params(struct text_table *table, const struct json_value *cache, const char *key) {
    struct buffer text = written_form(json_member(cache, key));
    table_add(table, "%s", strcmp(text.bytes, "{}") == 0 ? "-" : text.bytes);
    buffer_free(&text);
}

static void print_generations(struct buffer *out, const struct json_value *generations) {
    if (!json_item(generations, 0)) return;
    struct text_table table = {.alignments = "lrr"};
    table_add_row(&table, (const char *[]){"GENERATION", "ENTRIES", "MEMORY"});
    const struct json_value *generation;
    for (size_t i = 0; (generation = json_item(generations, i)); i++) {
        table_add(&table, "%zu", i);
        add_count(&table, generation, "entries");
        add_size(&table, generation, "used_memory");
    }
    buffer_append(out, SLICE("\n"));
    table_finish(&table, out);
}

static void print_detail(struct buffer *out, const struct json_value *cache) {
    static const struct figure lines[] = {
        {"Name", "name", add_text},
        {"Policy", "policy", add_text},
        {"Entries", "entries", add_count},
        {"Max entries", "max_entries", add_count},
        {"Memory", "used_memory", add_size},
        {"Max memory", "max_memory", add_size},
        {"Default TTL", "default_ttl_ms", add_time},
        {"Promote after", "promote_after", add_count},
        {"Gen0 age", "gen0_age_ms", add_time},
        {"Save", "save", add_text},
        {"Hits", "hits", add_count},
        {"Misses", "misses", add_count},
        {"Hit ratio", NULL, add_ratio},
        {"Evictions", "evictions", add_count},
        {"Expiries", "expiries", add_count},
        {"TTL rule", "ttl_rule", add_text},
        {"Parameters", "params", add_params},
        {"Rule errors", "rule_errors", add_count},
        {"Last rule error", "last_rule_error", add_text},
    };
    struct text_table table = {.alignments = "ll"};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        table_add(&table, "%s:", lines[i].label);
        lines[i].add(&table, cache, lines[i].key);
    }
    table_finish(&table, out);
    print_generations(out, json_member(cache, "generations"));
}

enum exit_status run_cache_list(struct cli *cli) {
    const char *name = cli->word_count ? cli->words[0] : "";
    struct json_value *caches = fetch_caches(cli, name);
    if (!caches) return EXIT_FAILED;
    if (cli->json)
        json_copy(cli->json, caches);
    else if (*name)
        print_detail(&cli->out, json_item(caches, 0));
    else
        print_overview(&cli->out, caches);
    json_free(caches);
    return EXIT_DONE;
}
