#include "client/cli/commands.h"

#include "client/cli/print/output.h"
#include "proto/base/text.h"

#define CACHE_SETTINGS                                                         \
    (WITH(MAX_MEMORY) | WITH(MAX_ENTRIES) | WITH(DEFAULT_TTL) | WITH(POLICY) | \
     WITH(PROMOTE_AFTER) | WITH(GEN0_AGE) | WITH(SAVE) | WITH(TTL_RULE) | WITH(PARAM))

static const struct command commands[] = {
    {
        .name = "status",
        .summary = "show the leader and every node",
        .details = "With no leader, it says what the cluster waits for, and exits with 3.",
        .examples = "zcache status\n"
                    "zcache status --zookeeper zk1:2181 --json",
        .run = run_status,
    },
    {
        .name = "leader",
        .summary = "print the leader's address",
        .details = "With --json, it prints the leader's whole row of the status.",
        .examples = "zcache leader",
        .run = run_leader,
    },
    {
        .name = "top",
        .summary = "show traffic, latency, memory and hot keys, live",
        .details =
            "On a terminal it goes on through failovers, until Ctrl-C. Into a pipe, or with\n"
            "--json, it measures one interval and prints that.",
        .examples = "zcache top\n"
                    "zcache top --cache stock --interval 5s --json",
        .options = WITH(INTERVAL),
        .run = run_top,
    },
    {
        .name = "get",
        .arguments = "KEY",
        .summary = "print a value",
        .details = "A pipe or a file gets the exact bytes. A terminal gets them escaped.",
        .examples = "zcache get greeting\n"
                    "zcache get logo > logo.png",
        .least_words = 1,
        .most_words = 1,
        .run = run_get,
    },
    {
        .name = "set",
        .arguments = "KEY [VALUE]",
        .summary = "store a value",
        .details = "With no VALUE, or with -, it stores the exact bytes of standard input.\n"
                   "If a condition does not hold, it changes nothing and exits with 1.",
        .examples = "zcache set greeting hello --ttl 10m\n"
                    "zcache set logo < logo.png\n"
                    "zcache set lock me --if-absent --ttl 30s\n"
                    "zcache set flags -- --verbose",
        .least_words = 1,
        .most_words = 2,
        .options = WITH(TTL) | WITH(IF_ABSENT) | WITH(IF_PRESENT) | WITH(IF_EQUAL),
        .run = run_set,
    },
    {
        .name = "del",
        .arguments = "KEY... | --prefix PREFIX",
        .summary = "delete keys, and print how many existed",
        .details = "It exits with 1 if none of the named keys existed.\n"
                   "An empty prefix matches every key, and needs --force.",
        .examples = "zcache del greeting logo\n"
                    "zcache del --prefix session:",
        .most_words = SIZE_MAX,
        .options = WITH(PREFIX) | WITH(FORCE),
        .run = run_del,
    },
    {
        .name = "incr",
        .arguments = "KEY [AMOUNT]",
        .summary = "add to a counter, and print the sum",
        .details = "AMOUNT is 1 unless given. A missing key counts as 0.",
        .examples = "zcache incr visits\n"
                    "zcache incr stock -5",
        .least_words = 1,
        .most_words = 2,
        .run = run_incr,
    },
    {
        .name = "scan",
        .arguments = "[PREFIX]",
        .summary = "list keys",
        .details = "Keys come in no order. One may come twice if the cache changes meanwhile.",
        .examples = "zcache scan user: --limit 20\n"
                    "zcache scan --null | xargs -0 -n 1 zcache get --json --",
        .most_words = 1,
        .options = WITH(PREFIX) | WITH(LIMIT) | WITH(NULL),
        .run = run_scan,
    },
    {
        .name = "watch",
        .arguments = "[PREFIX]",
        .summary = "print changes as they happen",
        .details = "Each line is put, delete, expire or evict with a key; clear; or missed, if\n"
                   "events were lost. It goes on through failovers, until Ctrl-C.",
        .examples = "zcache watch user:\n"
                    "zcache watch --cache stock --values --json",
        .most_words = 1,
        .options = WITH(VALUES),
        .run = run_watch,
    },
    {
        .name = "cache list",
        .arguments = "[NAME]",
        .summary = "show the caches, or one in detail",
        .details = "The detail has every setting, the generations, and the TTL rule's errors.",
        .examples = "zcache cache list\n"
                    "zcache cache list stock --json",
        .most_words = 1,
        .run = run_cache_list,
    },
    {
        .name = "cache create",
        .arguments = "NAME",
        .summary = "make a cache, unless it exists",
        .details = "A cache that exists is left as it is; it says which settings differ.",
        .examples = "zcache cache create pages --max-memory 256m --policy generational\n"
                    "zcache cache create stock --default-ttl 60s --param threshold=10 \\\n"
                    "  --ttl-rule 'value.stock < params.threshold and default or 10 * default'",
        .least_words = 1,
        .most_words = 1,
        .options = CACHE_SETTINGS,
        .run = run_cache_create,
    },
    {
        .name = "cache set",
        .arguments = "NAME",
        .summary = "change a cache's settings",
        .details = "It changes only what is named. An empty rule or parameter is removed.",
        .examples = "zcache cache set stock --param threshold=25\n"
                    "zcache cache set stock --ttl-rule '' --param threshold= --max-entries 0",
        .least_words = 1,
        .most_words = 1,
        .options = CACHE_SETTINGS,
        .run = run_cache_set,
    },
    {
        .name = "cache clear",
        .arguments = "NAME",
        .summary = "delete a cache's entries",
        .details = "The cache and its settings stay.",
        .examples = "zcache cache clear stock",
        .least_words = 1,
        .most_words = 1,
        .run = run_cache_clear,
    },
    {
        .name = "cache drop",
        .arguments = "NAME",
        .summary = "delete a cache with its entries",
        .details = "The cache \"default\" can only be cleared.",
        .examples = "zcache cache drop stock",
        .least_words = 1,
        .most_words = 1,
        .run = run_cache_drop,
    },
    {
        .name = "hotkeys",
        .arguments = "[N]",
        .summary = "show the most used keys",
        .details = "N is 10 unless given. Each read or write of an entry counts one.",
        .examples = "zcache hotkeys\n"
                    "zcache hotkeys 100 --cache plans --reset --json",
        .most_words = 1,
        .options = WITH(RESET),
        .run = run_hotkeys,
    },
    {
        .name = "dump",
        .summary = "write a cache's entries as JSON Lines",
        .details = "zcache load reads them back exactly, with expiry times and generations.",
        .examples = "zcache dump --cache stock > stock.jsonl\n"
                    "zcache dump --generation 2 | zcache load - --nodes other:7420",
        .options = WITH(GENERATION),
        .run = run_dump,
    },
    {
        .name = "load",
        .arguments = "FILE",
        .summary = "store a dump, or JSON or CSV documents",
        .details = "FILE may be - for standard input. Without --key it is a dump. With --key it\n"
                   "is JSON Lines, a JSON array or CSV, and each record becomes a JSON value.\n"
                   "It stops at a bad record, and says its line and how many were loaded.",
        .examples = "zcache load stock.jsonl --cache stock\n"
                    "zcache load products.json --key sku --ttl 1h\n"
                    "zcache load prices.csv --key sku --decimal comma --encoding windows-1252",
        .least_words = 1,
        .most_words = 1,
        .options =
            WITH(KEY) | WITH(TTL) | WITH(ENCODING) | WITH(DELIMITER) | WITH(DECIMAL) | WITH(TEXT),
        .run = run_load,
    },
    {
        .name = "query",
        .arguments = "[SQL [ARG...]]",
        .summary = "run SQL over a cache's JSON values",
        .details = "Each ? takes an ARG: a JSON number, string, boolean or null, or else text.\n"
                   "With no SQL it opens a prompt, or runs the statements of standard input.\n"
                   "Once the cluster answers, a statement may take 5m, unless --timeout is given.",
        .examples = "zcache query \"SELECT avg(balance) FROM customers WHERE region = 'South'\"\n"
                    "zcache query 'SELECT id FROM customers WHERE balance > ?' 100 --csv\n"
                    "zcache query 'CREATE INDEX ON customers (region)'\n"
                    "zcache query < report.sql",
        .most_words = SIZE_MAX,
        .options = WITH(CSV) | WITH(ENCODING),
        .run = run_query,
    },
    {
        .name = "query-stats",
        .summary = "show how a cache's queries fare",
        .details = "It shows the longest query, the times with and without an index, and the\n"
                   "fields that are worth indexing.",
        .examples = "zcache query-stats --cache customers\n"
                    "zcache query-stats --cache customers --threshold 10ms --reset",
        .options = WITH(RESET) | WITH(THRESHOLD),
        .run = run_query_stats,
    },
    {
        .name = "processor put",
        .arguments = "NAME FILE",
        .summary = "store a Lua processor in the cluster",
        .details = "FILE may be - for standard input. It replaces a processor of that name.",
        .examples = "zcache processor put place_order place_order.lua",
        .least_words = 2,
        .most_words = 2,
        .options = WITH(ENCODING),
        .run = run_processor_put,
    },
    {
        .name = "processor get",
        .arguments = "NAME",
        .summary = "print a processor's source",
        .details = "It exits with 1 if there is no such processor.",
        .examples = "zcache processor get place_order > place_order.lua",
        .least_words = 1,
        .most_words = 1,
        .run = run_processor_get,
    },
    {
        .name = "processor list",
        .summary = "list the processors",
        .details = "Every cache can use each of them.",
        .examples = "zcache processor list",
        .run = run_processor_list,
    },
    {
        .name = "processor drop",
        .arguments = "NAME",
        .summary = "delete a processor",
        .details = "It exits with 1 if there is no such processor.",
        .examples = "zcache processor drop place_order",
        .least_words = 1,
        .most_words = 1,
        .run = run_processor_drop,
    },
    {
        .name = "process",
        .arguments = "NAME KEY [ARG...]",
        .summary = "run a processor, and print its result as JSON",
        .details = "With --keys or --where, leave KEY out: it prints each key with its result.\n"
                   "In --keys, write \\, for a comma and \\\\ for a backslash.",
        .examples = "zcache process deposit c1 25 --cache customers\n"
                    "zcache process deposit 25 --keys c1,c2 --cache customers\n"
                    "zcache process deposit 25 --where \"region = 'South'\" --cache customers",
        .least_words = 1,
        .most_words = SIZE_MAX,
        .options = WITH(KEY_LIST) | WITH(WHERE),
        .run = run_process,
    },
    {
        .name = "eval",
        .arguments = "SCRIPT [ARG...]",
        .summary = "run a Redis script",
        .details = "The script finds --keys in KEYS, and each ARG in ARGV. With --file, leave\n"
                   "SCRIPT out. Text is printed as it is, and any other result as JSON.",
        .examples =
            "zcache eval \"return redis.call('INCRBY', KEYS[1], ARGV[1])\" 5 --keys visits\n"
            "zcache eval --file unlock.lua --keys lock me",
        .most_words = SIZE_MAX,
        .options = WITH(KEY_LIST) | WITH(FILE) | WITH(ENCODING),
        .run = run_eval,
    },
    {
        .name = "cluster reset",
        .summary = "start afresh when no node can safely lead",
        .details = "The cluster's entries are lost. First stop every node that zcache status\n"
                   "shows as unreachable, or two nodes may lead at once.",
        .examples = "zcache cluster reset --nodes 10.0.0.5:7420",
        .options = WITH(FORCE),
        .run = run_cluster_reset,
    },
    {
        .name = "bench",
        .summary = "measure sets and gets from here",
        .details = "It uses keys of its own, and deletes them afterwards. Without --force, it\n"
                   "does not start if they could push other entries out.",
        .examples = "zcache bench\n"
                    "zcache bench --threads 1 --batch 1 --value-size 1k",
        .options = WITH(DURATION) | WITH(KEYS) | WITH(VALUE_SIZE) | WITH(THREADS) | WITH(BATCH) |
                   WITH(FORCE),
        .run = run_bench,
    },
};

const struct command *command_at(size_t index) {
    return index < COUNT_OF(commands) ? &commands[index] : NULL;
}

/* Counts the first words that spell the start of `name`, and leaves the rest of it there. */
static size_t match_name(const struct cli *cli, const char **name) {
    size_t matched = 0;
    while (**name && matched < cli->word_count) {
        struct slice part = {*name, strcspn(*name, " ")};
        if (!slice_is_word(part, cli->words[matched])) break;
        *name += part.length + ((*name)[part.length] == ' ');
        matched++;
    }
    return matched;
}

bool command_find(struct cli *cli) {
    const struct command *similar = NULL;
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const char *rest = commands[i].name;
        size_t matched = match_name(cli, &rest);
        if (*rest) {
            if (matched && !similar) similar = &commands[i];
            continue;
        }
        cli->command = &commands[i];
        cli->words += matched;
        cli->word_count -= matched;
        return true;
    }
    struct text_excerpt word = text_excerpt(slice_of(cli->words[0]));
    if (similar)
        fail(cli, EXIT_WRONG_USE, "\"%s\" starts a longer command, such as zcache %s", word.text,
             similar->name);
    else
        fail(cli, EXIT_WRONG_USE, "there is no command \"%s\"; see zcache --help", word.text);
    return false;
}

bool command_check_use(struct cli *cli) {
    const struct command *command = cli->command;
    if (!options_settle_namesakes(cli, command->options)) return false;
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if (!cli->options[id].given || (COMMON_OPTIONS | command->options) >> id & 1) continue;
        fail(cli, EXIT_WRONG_USE, "--%s does not go with %s; see zcache %s --help",
             option_row(id)->name, command->name, command->name);
        return false;
    }
    if (cli->word_count >= command->least_words && cli->word_count <= command->most_words)
        return true;
    fail(cli, EXIT_WRONG_USE, "too %s arguments; write zcache %s%s%s",
         cli->word_count < command->least_words ? "few" : "many", command->name,
         command->arguments ? " " : "", command->arguments ? command->arguments : "");
    return false;
}
