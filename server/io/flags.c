#include "server/io/flags.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "election/zookeeper.h"
#include "proto/base/text.h"
#include "proto/base/units.h"
#include "server/data/dataset.h"
#include "server/store/cache.h"

#define SECOND_MS ((uint64_t)1000)
#define HOUR_MS (3600 * SECOND_MS)
#define YEAR_MS (365 * 24 * HOUR_MS)

struct flag {
    const char *name, *placeholder; /* a switch has no placeholder */
    enum { FLAG_TEXT, FLAG_COUNT, FLAG_SIZE, FLAG_TIME, FLAG_SWITCH } kind;
    size_t offset;        /* in struct config */
    const char *fallback; /* the default, or NULL to leave the field as it is */
    const char *help;
    uint64_t least, most;                   /* for a number; with `most` 0, any above `least` */
    bool can_be_off;                        /* "off", "none" or 0 */
    const char *(*check)(const char *text); /* returns NULL, or what is wrong */
};

static const char *check_node_id(const char *id) {
    if (strlen(id) > MAX_NAME_BYTES) return "is too long; an id may have 127 bytes";
    for (; *id; id++)
        if (*id <= ' ' || *id > '~') return "may hold only printable ASCII, with no space";
    return NULL;
}

static const char *check_policy(const char *name) {
    bool is_known = strcmp(name, policy_name(POLICY_LRU)) == 0 ||
                    strcmp(name, policy_name(POLICY_GENERATIONAL)) == 0;
    return is_known ? NULL : "is not a policy; write lru or generational";
}

static const char *check_hosts(const char *names) {
    return strpbrk(names, ":/") ? "is not a list of names; leave out schemes and ports" : NULL;
}

#define AT(field) offsetof(struct config, field)

static const struct flag flags[] = {
    {"bind", "HOST", FLAG_TEXT, AT(bind), "127.0.0.1", .help = "where to listen; 0.0.0.0 for all"},
    {"port", "N", FLAG_COUNT, AT(port), "7420", "the port for Redis clients, native ones and nodes",
     .least = 1, .most = UINT16_MAX},
    {"http-port", "N", FLAG_COUNT, AT(http_port), NULL,
     "the port for HTTP, or 0 for none (--port plus 1000)", .most = UINT16_MAX, .can_be_off = true},
    {"http-hosts", "NAMES", FLAG_TEXT, AT(http_hosts), NULL,
     "more names by which HTTP clients call this node", .check = check_hosts},
    {"max-memory", "SIZE", FLAG_SIZE, AT(max_memory), NULL,
     "memory for data (1g, or half the container's if less)", .least = MIB, .most = POOL_MAX_BYTES},
    {"max-entries", "N", FLAG_COUNT, AT(max_entries), "none", "most entries in the default cache",
     .can_be_off = true},
    {"default-ttl", "TIME", FLAG_TIME, AT(default_ttl_ms), "none",
     "for the default cache's entries that name no TTL", .most = 100 * YEAR_MS, .can_be_off = true},
    {"policy", "NAME", FLAG_TEXT, AT(policy), "lru", "the default cache's: lru or generational",
     .check = check_policy},
    {"data-dir", "FOLDER", FLAG_TEXT, AT(data_dir), NULL,
     .help = "where to save, for warm restarts; without it nothing is saved"},
    {"save-interval", "TIME", FLAG_TIME, AT(save_interval_ms), "30s",
     "the pause between saves in the background", .least = 10, .most = YEAR_MS},
    {"password-file", "FILE", FLAG_TEXT, AT(password_file), NULL,
     .help = "holds the password; or set ZCACHE_PASSWORD"},
    {"readonly-password-file", "FILE", FLAG_TEXT, AT(readonly_password_file), NULL,
     .help = "a second one, for reading; or ZCACHE_READONLY_PASSWORD"},
    {"allow-anonymous", NULL, FLAG_SWITCH, AT(allow_anonymous), NULL,
     .help = "listen beyond loopback with no password"},
    {"tls-cert", "FILE", FLAG_TEXT, AT(tls.cert), NULL,
     .help = "this node's certificate; all its ports then speak only TLS"},
    {"tls-key", "FILE", FLAG_TEXT, AT(tls.key), NULL, .help = "its key; SIGHUP reloads the files"},
    {"tls-ca", "FILE", FLAG_TEXT, AT(tls.ca), NULL,
     .help = "who signs nodes' and clients' certificates (the system's)"},
    {"tls-name", "NAME", FLAG_TEXT, AT(tls.name), NULL,
     .help = "the name in other nodes' certificates (the advertised host)"},
    {"tls-client-certs", NULL, FLAG_SWITCH, AT(tls.demands_client_certs), NULL,
     .help = "admit only callers with a certificate from --tls-ca"},
    {"zookeeper", "SERVERS", FLAG_TEXT, AT(zookeeper), NULL,
     "HOST:PORT[,...][/chroot]; without it the node runs alone", .check = zookeeper_check_servers},
    {"zookeeper-auth-file", "FILE", FLAG_TEXT, AT(zookeeper_auth_file), NULL,
     .help = "holds USER:PASSWORD for it; or ZCACHE_ZOOKEEPER_AUTH"},
    {"cluster", "NAME", FLAG_TEXT, AT(cluster), "default", "the cluster to join",
     .check = zookeeper_check_cluster},
    {"cluster-size", "N", FLAG_COUNT, AT(cluster_size), "3", "nodes needed to found a cluster",
     .least = 1, .most = MAX_NODES},
    {"advertise", "HOST:PORT", FLAG_TEXT, AT(advertise), NULL,
     .help = "where others reach this node (where it listens)"},
    {"node-id", "ID", FLAG_TEXT, AT(node_id), NULL, "this node's name (the advertised address)",
     .check = check_node_id},
    {"request-timeout", "TIME", FLAG_TIME, AT(request_timeout_ms), "10s",
     "how long a Redis command waits for a leader", .least = 1, .most = HOUR_MS},
    {"script-timeout", "TIME", FLAG_TIME, AT(script_timeout_ms), "100ms",
     "how long a script or a processor may run", .least = 1, .most = HOUR_MS},
    {"failure-timeout", "TIME", FLAG_TIME, AT(failure_timeout_ms), "1s",
     "silence after which a node counts as failed", .least = 400, .most = HOUR_MS},
    {"session-timeout", "TIME", FLAG_TIME, AT(session_timeout_ms), "6s", "asked of ZooKeeper",
     .least = 100, .most = HOUR_MS},
    {"reset-after", "TIME", FLAG_TIME, AT(reset_after_ms), "off",
     "reset a cluster that waits this long for lost nodes", .most = YEAR_MS, .can_be_off = true},
    {"backlog", "SIZE", FLAG_SIZE, AT(backlog_bytes), NULL,
     .help = "log kept for followers that are briefly away (32m or less)"},
};

static const char usage[] =
    "usage: zcached [FLAG]...\n\n"
    "Runs one node of a replicated cache, for Redis clients and libzcache.\n\n";

static const char epilogue[] =
    "  --help, --version\n\n"
    "Each flag is also an environment variable: --max-memory is ZCACHE_MAX_MEMORY.\n"
    "Sizes take k, m or g, and times take ms, s, m, h or d.\n\n"
    "Examples:\n"
    "  zcached --max-memory 512m\n"
    "  zcached --port 7421 --zookeeper 127.0.0.1:2181\n"
    "  zcached --bind 0.0.0.0 --advertise cache1:7420 --zookeeper zk1,zk2,zk3 \\\n"
    "          --password-file /etc/zcache/password\n";

enum { HELP_COLUMN = 26 };

_Noreturn static void print_help(void) {
    fputs(usage, stdout);
    for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
        int width = printf("  --%s %s", flag->name, flag->placeholder ? flag->placeholder : "");
        if (width > HELP_COLUMN - 2) {
            putchar('\n');
            width = 0;
        }
        printf("%*s%s", HELP_COLUMN - width, "", flag->help);
        if (flag->fallback) printf(" (%s)", flag->fallback);
        putchar('\n');
    }
    fputs(epilogue, stdout);
    exit(EXIT_SUCCESS);
}

void flags_refuse(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("zcached: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(EXIT_WRONG_USE);
}

static bool is_any_of(const char *text, const char *const *words) {
    while (*words && strcasecmp(text, *words) != 0) words++;
    return *words;
}

static const char *parse_switch(const char *text, bool *on) {
    *on = is_any_of(text, (const char *[]){"1", "true", "yes", "on", NULL});
    if (*on || is_any_of(text, (const char *[]){"0", "false", "no", "off", NULL})) return NULL;
    return "is neither true nor false";
}

static struct units_text format_number(const struct flag *flag, uint64_t number) {
    if (flag->kind == FLAG_SIZE) return units_format_size(number);
    if (flag->kind == FLAG_TIME) return units_format_time(number);
    struct units_text digits;
    snprintf(digits.text, sizeof digits.text, "%" PRIu64, number);
    return digits;
}

static const char *parse_number(const struct flag *flag, const char *text, uint64_t *number,
                                char (*complaint)[96]) {
    *number = 0;
    if (flag->can_be_off && is_any_of(text, (const char *[]){"off", "none", NULL})) return NULL;
    const char *fault = flag->kind == FLAG_SIZE   ? units_parse_size(text, number)
                        : flag->kind == FLAG_TIME ? units_parse_time(text, number)
                                                  : units_parse_count(text, number);
    bool low = *number < flag->least, high = flag->most && *number > flag->most;
    if (fault || !(low || high)) return fault;
    snprintf(*complaint, sizeof *complaint, "is out of range; the %s is %s", low ? "least" : "most",
             format_number(flag, low ? flag->least : flag->most).text);
    return *complaint;
}

/* `source` is the flag or the variable, as the user spelled it. */
static void set_flag(struct config *config, const struct flag *flag, const char *source,
                     const char *text) {
    void *field = (char *)config + flag->offset;
    char room[96];
    const char *complaint;
    if (flag->kind == FLAG_TEXT) {
        *(const char **)field = text;
        complaint = !*text ? "is empty" : flag->check ? flag->check(text) : NULL;
    } else if (flag->kind == FLAG_SWITCH) {
        complaint = parse_switch(text, field);
    } else {
        complaint = parse_number(flag, text, field, &room);
    }
    if (complaint)
        flags_refuse("%s: \"%s\" %s", source, text_excerpt(slice_of(text)).text, complaint);
}

/* An empty variable counts as unset, which suits compose files. */
static void set_unless_given(struct config *config, const struct flag *flag) {
    char variable[64];
    snprintf(variable, sizeof variable, "ZCACHE_%s", flag->name);
    for (char *at = variable; *at; at++) *at = *at == '-' ? '_' : (char)toupper((unsigned char)*at);
    const char *text = getenv(variable);
    if (!text || !*text) text = flag->fallback;
    if (text) set_flag(config, flag, variable, text);
}

/* Not getopt_long: it would take --password for --password-file, and then quote the password. */
static const struct flag *find_flag(struct slice name) {
    for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++)
        if (slice_starts_with(name, SLICE("--")) &&
            slice_equals(slice_after(name, 2), slice_of(flag->name)))
            return flag;
    if (slice_equals(name, SLICE("--help")) || slice_equals(name, SLICE("-h"))) print_help();
    if (slice_equals(name, SLICE("--version"))) {
        puts("zcached " ZCACHE_VERSION);
        exit(EXIT_SUCCESS);
    }
    if (slice_equals(name, SLICE("--password")) || slice_equals(name, SLICE("--requirepass")))
        flags_refuse("no flag takes the password, since `ps` would show it; use --password-file or "
                     "ZCACHE_PASSWORD");
    flags_refuse("\"%s\" is not a flag; see zcached --help", text_excerpt(name).text);
}

void flags_parse(struct config *config, int argument_count, char **arguments) {
    bool given[COUNT_OF(flags)] = {0};
    for (int i = 1; i < argument_count; i++) {
        struct slice name = {arguments[i], strcspn(arguments[i], "=")};
        const struct flag *flag = find_flag(name);
        struct text_excerpt source = text_excerpt(name);
        const char *text = "true";
        if (name.bytes[name.length] == '=')
            text = name.bytes + name.length + 1;
        else if (flag->placeholder)
            text = arguments[++i];
        if (!text || strncmp(text, "--", 2) == 0)
            flags_refuse("%s needs a value: %s %s", source.text, source.text,
                         flag->placeholder ? flag->placeholder : "");
        set_flag(config, flag, source.text, text);
        given[flag - flags] = true;
    }
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (!given[i]) set_unless_given(config, &flags[i]);
}
