#include "tests/bench/driver.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "proto/base/buffer.h"
#include "proto/base/random.h"
#include "proto/base/units.h"

void die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", program_invocation_short_name);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    _exit(1);
}

static void read_option(struct settings *settings, int letter, const char *text) {
    const struct {
        int letter;
        uint64_t *number;
    } numbers[] = {
        {'t', &settings->duration_ms}, {'k', &settings->key_count},
        {'o', &settings->first_key},   {'v', &settings->value_bytes},
        {'w', &settings->set_percent}, {'c', &settings->connections},
        {'d', &settings->depth},       {'x', &settings->expires_wall_ms},
        {'i', &settings->pause_us},    {'l', &settings->clients},
        {'K', &settings->key_bytes},   {'e', &settings->ttl_s},
        {'r', &settings->rate},
    };
    if (letter == '?') die("tests/bench/driver.h lists the options");
    if (letter == 'p') settings->ports = text;
    if (letter == 'P') settings->pids = text;
    if (letter == 'm') settings->method = text;
    if (letter == 'T') settings->request = text;
    if (letter == 'R') settings->reply = text;
    if (letter == 'A') settings->ca = text;
    if (letter == 'C') settings->cache = text;
    if (letter == 'f') settings->fill = true;
    if (letter == 'z') settings->skewed = true;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (numbers[i].letter != letter) continue;
        const char *complaint = units_parse_count(text, numbers[i].number);
        if (complaint) die("-%c: \"%s\" %s", letter, text, complaint);
    }
}

struct settings settings_read(int count, char **arguments) {
    struct settings settings = {.pids = "",
                                .method = "",
                                .duration_ms = 3000,
                                .key_count = 1000000,
                                .key_bytes = KEY_BYTES,
                                .value_bytes = 32,
                                .connections = 32,
                                .clients = 1,
                                .depth = 32};
    for (int letter;
         (letter = getopt(count, arguments, "p:P:t:k:o:v:w:c:d:x:m:i:l:T:R:A:C:K:e:r:fz")) != -1;)
        read_option(&settings, letter, optarg);
    if (!settings.ports || !settings.key_count || settings.key_bytes < KEY_BYTES ||
        !settings.connections || !settings.clients || !settings.depth ||
        !settings.request != !settings.reply)
        die("tests/bench/driver.h lists the options");

    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGPIPE);
    if (!settings.duration_ms) sigaddset(&blocked, SIGTERM);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    return settings;
}

/* Takes a number and its comma from the front of a list. */
static int take_number(const char **list) {
    char *end;
    long number = strtol(*list, &end, 10);
    if (end == *list) die("\"%s\" is not a list of numbers", *list);
    *list = end + (*end == ',');
    return (int)number;
}

uint16_t settings_first_port(const struct settings *settings) {
    const char *ports = settings->ports;
    return (uint16_t)take_number(&ports);
}

/* The nth most popular key comes about 1/n times as often as the first. A prime scatters the
 * popular ones, which would otherwise be neighbours in memory. */
static uint64_t pick_skewed(uint64_t count, uint64_t *random_state) {
    double share = (double)random_next(random_state) / (double)UINT64_MAX;
    return (uint64_t)pow((double)count + 1, share) * 2654435761 % count;
}

uint64_t pick_key(const struct settings *settings, uint64_t *random_state) {
    if (settings->skewed)
        return settings->first_key + pick_skewed(settings->key_count, random_state);
    return settings->first_key + random_below(random_state, settings->key_count);
}

bool pick_set(const struct settings *settings, uint64_t *random_state) {
    return random_below(random_state, 100) < settings->set_percent;
}

void write_last_digits(char *digits, size_t count, uint64_t number) {
    for (size_t i = count; i-- > 0; number /= 10) digits[i] = (char)('0' + number % 10);
}

void write_digits(char *digits, uint64_t number) {
    write_last_digits(digits, DIGITS, number);
}

char *key_new(const struct settings *settings) {
    char *key = must_allocate(settings->key_bytes + 1);
    snprintf(key, settings->key_bytes + 1, KEY_PREFIX "%0*d",
             (int)(settings->key_bytes - strlen(KEY_PREFIX)), 0);
    return key;
}

char *value_new(const struct settings *settings) {
    char *value = must_allocate_zeroed(settings->value_bytes + 1, 1);
    uint64_t random_state = 0;
    for (size_t i = 0; i < settings->value_bytes; i++)
        value[i] = (char)('a' + random_below(&random_state, 26));
    return value;
}

void number_entry(const struct settings *settings, char *key, char *value, uint64_t number) {
    write_digits(key + settings->key_bytes - DIGITS, number);
    write_last_digits(value, MIN(settings->value_bytes, DIGITS), number);
}

zc_client *library_connect_near(const struct settings *settings, size_t near_max_bytes) {
    struct buffer nodes = {0};
    for (const char *ports = settings->ports; *ports;)
        buffer_printf(&nodes, "%s127.0.0.1:%d", nodes.length ? "," : "", take_number(&ports));
    zc_client *client;
    zc_options options = {sizeof options, nodes.bytes, .cache = settings->cache,
                          .near_max_bytes = near_max_bytes};
    if (zc_open(&options, &client) != ZC_OK ||
        zc_get(client, zc_text("absent"), NULL) != ZC_NOT_FOUND)
        die("%s", zc_error());
    buffer_free(&nodes);
    return client;
}

zc_client *library_connect(const struct settings *settings) {
    return library_connect_near(settings, 0);
}

redisContext *hiredis_connect(const struct settings *settings) {
    redisContext *context = redisConnect("127.0.0.1", settings_first_port(settings));
    if (!context || context->err) die("cannot connect");
    if (settings->cache) freeReplyObject(redisCommand(context, "SELECT %s", settings->cache));
    return context;
}

static double cpu_s_of(pid_t process) {
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &used) != 0)
        die("cannot read the CPU clock of process %d", process);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static double server_cpu_s(const char *pids) {
    double total = 0;
    while (*pids) total += cpu_s_of(take_number(&pids));
    return total;
}

struct timespec timespec_of(uint64_t time_ns) {
    return (struct timespec){(time_t)(time_ns / 1000000000), (long)(time_ns % 1000000000)};
}

void run_start(struct run *run) {
    if (run->settings.rate) prctl(PR_SET_TIMERSLACK, 1); /* else each sleep ends 50 us late */
    puts("ready");
    fflush(stdout);
    run->started_cpu_s = server_cpu_s(run->settings.pids);
    run->started_own_cpu_s = cpu_s_of(getpid());
    run->started_ns = latency_now_ns();
}

uint64_t run_due_ns(const struct run *run, uint64_t request_number) {
    return run->started_ns + request_number * 1000000000 / run->settings.rate;
}

bool run_is_over(const struct run *run, uint64_t now_ns) {
    if (run->settings.duration_ms)
        return now_ns - run->started_ns > run->settings.duration_ms * 1000000;
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGTERM);
}

void run_report(const struct run *run, const struct tally *tally) {
    double wall_s = (double)(latency_now_ns() - run->started_ns) / 1e9;
    double cpu_s = server_cpu_s(run->settings.pids) - run->started_cpu_s;
    double own_cpu_s = cpu_s_of(getpid()) - run->started_own_cpu_s;
    double operations = (double)tally->operations;
    printf("{\"ops\": %" PRIu64 ", \"misses\": %" PRIu64 ", \"errors\": %" PRIu64
           ", \"ops_per_s\": %.0f, \"ops_per_cpu_s\": %.0f, \"ops_per_all_cpu_s\": %.1f"
           ", \"p50_us\": %.1f, \"p99_us\": %.1f"
           ", \"p999_us\": %.1f, \"max_us\": %.1f, \"longest_gap_us\": %" PRIu64 "}\n",
           tally->operations, tally->misses, tally->errors, operations / wall_s,
           cpu_s > 0 ? operations / cpu_s : 0, operations / (cpu_s + own_cpu_s),
           latencies_percentile_us(&tally->round_trips, 0.5),
           latencies_percentile_us(&tally->round_trips, 0.99),
           latencies_percentile_us(&tally->round_trips, 0.999),
           latencies_percentile_us(&tally->round_trips, 1), tally->longest_gap_ns / 1000);
}
