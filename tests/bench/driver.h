/* What the benchmark's C programs share: options, data, clocks and the report.
 *
 * Each drives a server on loopback, checks every reply, and prints one line of JSON.
 *
 *   -p PORT[,PORT...]  the server, or a cluster's nodes
 *   -P PID[,PID...]    the processes whose CPU time counts
 *   -t MS              how long to run; 0 means until SIGTERM (3000)
 *   -k N, -o N         how many keys (1000000), and the number of the first (0)
 *   -K N, -v N         bytes in a key, 16 or more (16), and in a value (32)
 *   -z                 skew the choice of keys by Zipf's law
 *   -e S               the TTL of each SET (none)
 *   -w N               percent of requests that are SETs (0)
 *   -c N, -d N         connections (32), and requests in flight on each (32)
 *   -r N               cacheload, caller: requests a second, each timed from when it was due
 *   -l N               batchload: library clients that share those callers (1)
 *   -f                 cacheload: store every key once, then end
 *   -x UNIX_MS         cacheload: when the entries expire (never)
 *   -T WORDS, -R WORDS cacheload: a request in place of GET and SET, and its reply (template.h)
 *   -C NAME            the cache, or the number of Valkey's database (the default)
 *   -A FILE            cacheload: use TLS, and trust this CA
 *   -m NAME            the method, which each driver explains; cacheload: the dialect
 *   -i US              caller: the pause between calls (0) */
#pragma once

#include <hiredis/hiredis.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>
#include <zcache.h>

#include "client/cli/bench/latency.h"
#include "proto/base/common.h"

/* A key ends with its number, and its value starts with as many of the last digits as fit. */
#define KEY_PREFIX "key:"
enum { DIGITS = 12, KEY_BYTES = sizeof KEY_PREFIX - 1 + DIGITS };

struct settings {
    const char *ports, *pids, *method, *request, *reply, *ca, *cache;
    uint64_t duration_ms, key_count, first_key, value_bytes, set_percent, connections, depth;
    uint64_t expires_wall_ms, pause_us, clients, key_bytes, ttl_s, rate;
    bool fill, skewed;
};

struct run {
    struct settings settings;
    uint64_t started_ns;
    double started_cpu_s, started_own_cpu_s;
};

struct tally {
    uint64_t operations, misses;
    uint64_t errors, longest_gap_ns;
    struct latencies round_trips;
};

_Noreturn void die(const char *format, ...) PRINTF_LIKE(1, 2);

/* Also blocks SIGTERM, so call it before any thread starts. */
struct settings settings_read(int count, char **arguments);
uint16_t settings_first_port(const struct settings *settings);

uint64_t pick_key(const struct settings *settings, uint64_t *random_state);
bool pick_set(const struct settings *settings, uint64_t *random_state);
void write_last_digits(char *digits, size_t count, uint64_t number);
void write_digits(char *digits, uint64_t number);

/* Each returns a string for the caller to number, and to free. */
char *key_new(const struct settings *settings);
char *value_new(const struct settings *settings);
void number_entry(const struct settings *settings, char *key, char *value, uint64_t number);

/* A client with a connection of its own to the cluster at `ports`, already connected. */
zc_client *library_connect_near(const struct settings *settings, size_t near_max_bytes);
zc_client *library_connect(const struct settings *settings);
redisContext *hiredis_connect(const struct settings *settings);

struct timespec timespec_of(uint64_t time_ns);

/* Starts the clocks, and prints "ready". */
void run_start(struct run *run);
uint64_t run_due_ns(const struct run *run, uint64_t request_number);
bool run_is_over(const struct run *run, uint64_t now_ns);

/* Rates are per second of the servers' CPU time too, which holds even when the driver is the
 * bottleneck; and per second of theirs and the driver's together. */
void run_report(const struct run *run, const struct tally *tally);
