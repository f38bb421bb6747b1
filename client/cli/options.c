#include "client/cli/options.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/cli/print/output.h"
#include "proto/base/bounds.h"
#include "proto/base/text.h"
#include "proto/base/units.h"

/* Gives the word's place among `choices`, from 1. */
static bool choose(const char *text, const char *const *choices, uint64_t *number) {
    for (*number = 1; *choices; choices++, ++*number)
        if (strcasecmp(text, *choices) == 0) return true;
    return false;
}

static const char *parse_policy(const char *text, uint64_t *policy) {
    static const char *const choices[] = {"lru", "generational", NULL};
    return choose(text, choices, policy) ? NULL : "is no policy; write lru or generational";
}

static const char *parse_save(const char *text, uint64_t *save) {
    static const char *const choices[] = {"all", "gen1", "gen2", "none", NULL};
    return choose(text, choices, save) ? NULL : "is no choice; write all, gen1, gen2 or none";
}

static const char *parse_decimal(const char *text, uint64_t *mark) {
    static const char *const choices[] = {"point", ".", "comma", ",", NULL};
    if (!choose(text, choices, mark)) return "is no decimal mark; write point or comma";
    *mark = *mark <= 2 ? '.' : ',';
    return NULL;
}

static const char *parse_delimiter(const char *text, uint64_t *delimiter) {
    bool is_tab = strcasecmp(text, "tab") == 0 || strcmp(text, "\\t") == 0;
    *delimiter = is_tab ? '\t' : (unsigned char)text[0];
    if (is_tab || (strlen(text) == 1 && !strchr("\"\r\n", text[0]))) return NULL;
    return "is no delimiter; write one character, such as ';', or tab";
}

static const struct option_row rows[OPTION_COUNT] = {
    [OPTION_NODES] = {"nodes", "HOST:PORT,...", "any nodes of the cluster", "127.0.0.1:7420"},
    [OPTION_ZOOKEEPER] = {"zookeeper", "HOST:PORT,...", "look the nodes up in ZooKeeper instead"},
    [OPTION_CLUSTER] = {"cluster", "NAME", "the cluster to look up, or to insist on"},
    [OPTION_CACHE] = {"cache", "NAME", "the cache to use", "default"},
    [OPTION_TIMEOUT] = {"timeout", "TIME", "how long to wait for each answer", "3s",
                        units_parse_time, 1},
    [OPTION_PASSWORD_FILE] = {"password-file", "FILE", "holds the password; or ZCACHE_PASSWORD"},
    [OPTION_ZOOKEEPER_AUTH_FILE] = {"zookeeper-auth-file", "FILE",
                                    "holds USER:PASSWORD; or ZCACHE_ZOOKEEPER_AUTH"},
    [OPTION_TLS] = {"tls", NULL, "use TLS; each --tls- option implies it"},
    [OPTION_TLS_CA] = {"tls-ca", "FILE", "who signs the nodes' certificates, if not the system"},
    [OPTION_TLS_CERT] = {"tls-cert", "FILE", "a certificate, for nodes that demand one"},
    [OPTION_TLS_KEY] = {"tls-key", "FILE", "its key"},
    [OPTION_TLS_NAME] = {"tls-name", "NAME",
                         "the name in the nodes' certificates, if not the host"},
    [OPTION_JSON] = {"json", NULL, "print one JSON value"},
    [OPTION_HELP] = {"help", NULL, "explain the program, or a command"},
    [OPTION_VERSION] = {"version", NULL, "print the version"},

    [OPTION_TTL] = {"ttl", "TIME", "expire after this long, such as 500ms, 30s or 2h", NULL,
                    units_parse_time, 1},
    [OPTION_IF_ABSENT] = {"if-absent", NULL, "only if the key does not exist"},
    [OPTION_IF_PRESENT] = {"if-present", NULL, "only if the key exists"},
    [OPTION_IF_EQUAL] = {"if-equal", "OLD", "only if the key holds OLD"},
    [OPTION_PREFIX] = {"prefix", "PREFIX", "the keys that start with these very bytes"},
    [OPTION_LIMIT] = {"limit", "N", "stop after N keys", NULL, units_parse_count, 1},
    [OPTION_NULL] = {"null", NULL, "end each key with a NUL byte, for xargs -0"},
    [OPTION_KEY_LIST] = {"keys", "KEY,...", "the keys to work on; may be repeated"},
    [OPTION_DURATION] = {"duration", "TIME", "how long to run each test", "2s", units_parse_time, 1,
                         24ULL * 60 * 60 * 1000},
    [OPTION_KEYS] = {"keys", "N", "how many keys to use", "10000", units_parse_count, 1,
                     1000000000},
    [OPTION_VALUE_SIZE] = {"value-size", "SIZE", "the size of each value", "32", units_parse_size,
                           0, MAX_VALUE_BYTES},
    [OPTION_THREADS] = {"threads", "N", "how many threads call at once", "4", units_parse_count, 1,
                        256},
    [OPTION_BATCH] = {"batch", "N", "operations in each call", "128", units_parse_count, 1, 10000},
    [OPTION_FORCE] = {"force", NULL, "go ahead although entries may be lost"},
    [OPTION_MAX_MEMORY] = {"max-memory", "SIZE",
                           "the most memory to use; 0 for no limit of its own", NULL,
                           units_parse_size},
    [OPTION_MAX_ENTRIES] = {"max-entries", "N", "the most entries to hold; 0 for no limit", NULL,
                            units_parse_count},
    [OPTION_DEFAULT_TTL] = {"default-ttl", "TIME", "for entries that are given none; 0 for none",
                            NULL, units_parse_time},
    [OPTION_POLICY] = {"policy", "POLICY", "what to keep when full: lru or generational", NULL,
                       parse_policy},
    [OPTION_PROMOTE_AFTER] = {"promote-after", "HITS",
                              "the hits that lift an entry out of generation 0", NULL,
                              units_parse_count, 1},
    [OPTION_GEN0_AGE] = {"gen0-age", "TIME", "drop generation 0 at this age; 0 for never", NULL,
                         units_parse_time},
    [OPTION_SAVE] = {"save", "WHAT", "what a restart keeps: all, gen1 (and 2), gen2 or none", NULL,
                     parse_save},
    [OPTION_TTL_RULE] = {"ttl-rule", "EXPR",
                         "seconds, in Lua, from key, value, default and params"},
    [OPTION_PARAM] = {"param", "NAME=VALUE", "a parameter of the rule; may be repeated"},
    [OPTION_RESET] = {"reset", NULL, "then start counting afresh"},
    [OPTION_GENERATION] = {"generation", "N", "only generation N and above", NULL,
                           units_parse_count, 0, 2},
    [OPTION_KEY] = {"key", "FIELD", "the file holds documents, and this field is their key"},
    [OPTION_ENCODING] = {"encoding", "NAME", "of a file with no byte-order mark", "utf-8"},
    [OPTION_DELIMITER] = {"delimiter", "CHAR", "between CSV cells, if not , ; | or tab", NULL,
                          parse_delimiter},
    [OPTION_DECIMAL] = {"decimal", "MARK", "in CSV numbers: point (1,234.5) or comma (1.234,5)",
                        NULL, parse_decimal},
    [OPTION_TEXT] = {"text", "FIELD", "keep this CSV column as text; may be repeated"},
    [OPTION_WHERE] = {"where", "CONDITION", "work on the entries that meet this SQL condition"},
    [OPTION_FILE] = {"file", "FILE", "holds the script; - for standard input"},
    [OPTION_CSV] = {"csv", NULL, "print CSV"},
    [OPTION_THRESHOLD] = {"threshold", "TIME", "from now on, note the longest query above this",
                          NULL, units_parse_time},
    [OPTION_VALUES] = {"values", NULL, "print the value of each put too"},
    [OPTION_INTERVAL] = {"interval", "TIME", "the time between two samples", "1s", units_parse_time,
                         100, 60ULL * 60 * 1000},
};

const struct option_row *option_row(enum option_id id) {
    return &rows[id];
}

/* `source` is the flag or variable that the text came from. */
static bool take_value(struct cli *cli, enum option_id id, const char *source, const char *text) {
    const struct option_row *row = &rows[id];
    struct option_value *value = &cli->options[id];
    value->text = text;
    if (!row->parse) return true;

    struct text_excerpt shown = text_excerpt(slice_of(text));
    const char *complaint = row->parse(text, &value->number);
    if (complaint)
        fail(cli, EXIT_WRONG_USE, "%s: \"%s\" %s", source, shown.text, complaint);
    else if (value->number < row->least)
        fail(cli, EXIT_WRONG_USE, "%s must be more than zero", source);
    else if (row->most && value->number > row->most)
        fail(cli, EXIT_WRONG_USE, "%s: \"%s\" is too large; the most is %" PRIu64 "%s", source,
             shown.text, row->most, row->parse == units_parse_time ? "ms" : "");
    else
        return true;
    return false;
}

static enum option_id find_option(struct slice name) {
    enum option_id id = 0;
    while (id < OPTION_COUNT && !slice_equals(name, slice_of(rows[id].name))) id++;
    return id;
}

/* Reads "--name", "--name=value" or "--name value", and leaves `*at` on the last word it used. */
static bool read_flag(struct cli *cli, char ***at) {
    const char *word = **at, *equals = strchrnul(word, '=');
    struct slice flag = {word, (size_t)(equals - word)};
    struct text_excerpt shown = text_excerpt(flag);
    enum option_id id = find_option(slice_after(flag, 2));

    if (id == OPTION_COUNT) {
        fail(cli, EXIT_WRONG_USE,
             "there is no option %s; see zcache --help, or put -- before a word that is no option",
             shown.text);
        return false;
    }
    cli->options[id].given = true;
    if (!rows[id].value_name) {
        if (*equals) fail(cli, EXIT_WRONG_USE, "%s takes no value", shown.text);
        return !*equals;
    }
    const char *text = *equals ? equals + 1 : *++*at;
    if (!text) fail(cli, EXIT_WRONG_USE, "%s needs %s after it", shown.text, rows[id].value_name);
    buffer_append(&cli->options[id].every_text, (struct slice){(const char *)&text, sizeof text});
    return text && take_value(cli, id, shown.text, text);
}

static bool read_command_line(struct cli *cli, char **arguments) {
    cli->words = arguments;
    bool options_ended = false;
    for (char **at = arguments; *at; at++) {
        if (options_ended) {
            cli->words[cli->word_count++] = *at;
        } else if (strcmp(*at, "--") == 0) {
            options_ended = true;
        } else if (strcmp(*at, "-h") == 0) {
            cli->options[OPTION_HELP].given = true;
        } else if (strncmp(*at, "--", 2) == 0) {
            if (!read_flag(cli, &at)) return false;
        } else {
            if (strcmp(*at, "-") == 0) cli->stdin_dash = *at;
            cli->words[cli->word_count++] = *at;
        }
    }
    return true;
}

static bool read_variable(struct cli *cli, enum option_id id) {
    char name[64];
    snprintf(name, sizeof name, "ZCACHE_%s", rows[id].name);
    for (char *at = name; *at; at++) *at = *at == '-' ? '_' : (char)toupper(*at);
    const char *text = getenv(name);
    if (!text || !*text) return true;

    bool off = strcmp(text, "0") == 0 || strcasecmp(text, "false") == 0;
    cli->options[id].given = rows[id].value_name || !off;
    return take_value(cli, id, name, text);
}

static bool read_environment(struct cli *cli) {
    const struct option_value *options = cli->options;
    for (enum option_id id = 0; id < OPTION_HELP; id++) {
        /* These two say the same thing, so whichever was read first settles it. */
        bool settled = (id == OPTION_NODES && options[OPTION_ZOOKEEPER].given) ||
                       (id == OPTION_ZOOKEEPER && options[OPTION_NODES].given);
        if (!options[id].given && !settled && !read_variable(cli, id)) return false;
    }
    return true;
}

bool options_read(struct cli *cli, char **arguments) {
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        if (rows[id].fallback) take_value(cli, id, rows[id].name, rows[id].fallback);
    return read_command_line(cli, arguments) && read_environment(cli);
}

bool options_settle_namesakes(struct cli *cli, option_set taken) {
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        struct option_value *holder = &cli->options[find_option(slice_of(rows[id].name))];
        if (!(taken >> id & 1) || holder == &cli->options[id] || !holder->given) continue;
        holder->given = false;
        cli->options[id].given = true;
        char flag[64];
        snprintf(flag, sizeof flag, "--%s", rows[id].name);
        if (!take_value(cli, id, flag, holder->text)) return false;
    }
    return true;
}

void options_free(struct cli *cli) {
    for (enum option_id id = 0; id < OPTION_COUNT; id++) buffer_free(&cli->options[id].every_text);
}

const char *option_text_at(const struct option_value *value, size_t index) {
    const char **texts = (const char **)value->every_text.bytes;
    return index < value->every_text.length / sizeof *texts ? texts[index] : NULL;
}
