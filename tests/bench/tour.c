/* Uses every feature of the library in rounds, -i apart, over -k keys, and checks each answer
 * against what was acknowledged before. A wrong answer is reported as a miss. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/bench/driver.h"

enum { RULE_TTL_S = 20, EVENT_WAIT_MS = 10000, ROUNDS_PER_QUERY = 50, MOST_COMPLAINTS = 50 };

#define NEAR_STALENESS_NS 1000000000

struct tour {
    struct run run;
    struct tally tally;
    uint64_t round; /* from 1 */
    zc_client *plain, *near, *accounts, *timed, *loaded;
    zc_watch *watch;
    /* The counter was `count` at `noted_ns`, and a near copy may no longer be below `floor`. */
    uint64_t count, noted_ns, floor;
};

struct text {
    char bytes[64];
};

static struct text numbered(const char *prefix, uint64_t number, const char *suffix) {
    struct text text;
    snprintf(text.bytes, sizeof text.bytes, "%s%" PRIu64 "%s", prefix, number, suffix);
    return text;
}

static struct text key_of_round(const struct tour *tour, const char *prefix) {
    return numbered(prefix, tour->round % tour->run.settings.key_count, "");
}

/* How many rounds have used this round's key. */
static uint64_t visits(const struct tour *tour) {
    return (tour->round - 1) / tour->run.settings.key_count + 1;
}

static bool equals(zc_bytes bytes, const char *text) {
    return bytes.length == strlen(text) && memcmp(bytes.data, text, bytes.length) == 0;
}

static void complain(const struct tour *tour, const char *subject, const char *complaint) {
    if (tour->tally.errors + tour->tally.misses <= MOST_COMPLAINTS)
        fprintf(stderr, "round %" PRIu64 ": %s: %s\n", tour->round, subject, complaint);
}

static void judge(struct tour *tour, const char *subject, zc_status status, bool is_right) {
    tour->tally.operations++;
    if (status != ZC_OK && status != ZC_NOT_FOUND) {
        tour->tally.errors++;
        complain(tour, subject, zc_error());
    } else if (status == ZC_NOT_FOUND || !is_right) {
        tour->tally.misses++;
        complain(tour, subject, status == ZC_OK ? "a wrong answer" : "not found");
    }
}

/* These two free the result. */
static void expect_text(struct tour *tour, const char *subject, zc_result *result,
                        struct text text) {
    judge(tour, subject, result->status, equals(result->bytes, text.bytes));
    zc_results_free(result, 1);
}

static void expect_between(struct tour *tour, const char *subject, zc_result *result,
                           uint64_t least, uint64_t most) {
    uint64_t number = result->type == ZC_BYTES ? strtoull(result->bytes.data, NULL, 10)
                                               : (uint64_t)result->integer;
    judge(tour, subject, result->status, least <= number && number <= most);
    zc_results_free(result, 1);
}

static void use_strings_and_events(struct tour *tour) {
    struct text key = key_of_round(tour, "string:"), value = numbered("round ", tour->round, "");
    if (visits(tour) > 1) {
        zc_result old;
        zc_get(tour->plain, zc_text(key.bytes), &old);
        expect_text(tour, "get", &old,
                    numbered("round ", tour->round - tour->run.settings.key_count, ""));
    }
    judge(tour, "set", zc_set(tour->plain, zc_text(key.bytes), zc_text(value.bytes), 0), true);

    zc_event event = {0};
    zc_status status = zc_watch_next(tour->watch, EVENT_WAIT_MS, &event);
    judge(tour, "event", status,
          event.kind == ZC_EVENT_PUT && equals(event.key, key.bytes) &&
              equals(event.value, value.bytes));
}

static void use_counters_and_hashes(struct tour *tour) {
    struct text key = key_of_round(tour, "hash:");
    zc_op ops[] = {
        {ZC_INCREMENT, zc_text("counter"), .amount = 1},
        {ZC_INCREMENT_FIELD, zc_text(key.bytes), .field = zc_text("visits"), .amount = 1},
    };
    zc_result results[COUNT_OF(ops)];
    zc_batch(tour->plain, ops, COUNT_OF(ops), results);
    expect_between(tour, "counter", &results[0], tour->round, tour->round);
    expect_between(tour, "hash", &results[1], visits(tour), visits(tour));
}

static void use_near_cache(struct tour *tour) {
    uint64_t now_ns = latency_now_ns();
    if (now_ns - tour->noted_ns > NEAR_STALENESS_NS) {
        tour->floor = tour->count;
        tour->count = tour->round;
        tour->noted_ns = now_ns;
    }
    for (int i = 0; i < 3; i++) {
        zc_result copy;
        zc_get(tour->near, zc_text("counter"), &copy);
        expect_between(tour, "near copy", &copy, tour->floor, tour->round);
    }
}

/* Each key is new, so only expiry keeps this cache small. */
static void use_ttl_rule(struct tour *tour) {
    struct text key = numbered("", tour->round, "");
    struct text value = numbered("{\"seconds\":", RULE_TTL_S, "}");
    judge(tour, "timed set", zc_set(tour->timed, zc_text(key.bytes), zc_text(value.bytes), 0),
          true);
    zc_result ttl;
    zc_run(tour->timed, &(zc_op){ZC_TTL, .key = zc_text(key.bytes)}, &ttl);
    expect_between(tour, "TTL", &ttl, 1, RULE_TTL_S * 1000);
}

static int load_own_key(void *context, const zc_bytes *keys, size_t count, zc_load *load) {
    (void)context, (void)count;
    return zc_load_found(load, 0, keys[0], 0) != ZC_OK;
}

/* Every other key is new, so only eviction keeps this cache small. */
static void use_loader(struct tour *tour) {
    struct text key = numbered("", tour->round / 2, "");
    zc_loader loader = {.size = sizeof loader, .load = load_own_key};
    zc_result value;
    zc_get_or_load(tour->loaded, zc_text(key.bytes), &loader, &value);
    expect_text(tour, "load", &value, key);
}

static const char deposit[] = "return function(account)\n"
                              "    local balance = account:exists() and account:json().balance\n"
                              "    account:set_json({ balance = (balance or 0) + 1 })\n"
                              "    return account:json().balance\n"
                              "end";

static void use_processor_and_query(struct tour *tour) {
    struct text key = key_of_round(tour, "account:");
    zc_result result;
    zc_process(tour->accounts, "deposit", zc_text(key.bytes), NULL, 0, &result);
    expect_between(tour, "processor", &result, visits(tour), visits(tour));
    if (tour->round % ROUNDS_PER_QUERY) return;

    zc_status status = zc_query(tour->plain, "SELECT sum(balance) FROM accounts", NULL, 0, &result);
    struct text rows = numbered("[[", tour->round, "]]");
    judge(tour, "query", status, status == ZC_OK && strstr(result.bytes.data, rows.bytes));
    zc_results_free(&result, 1);
}

static void must(zc_status status) {
    if (status != ZC_OK) die("%s", zc_error());
}

static zc_client *open_cache(zc_client *client, const char *name, zc_cache_settings settings) {
    zc_client *handle;
    settings.size = sizeof settings;
    must(zc_cache_create(client, name, &settings, NULL));
    must(zc_share(client, name, 0, &handle));
    return handle;
}

static void set_up(struct tour *tour) {
    const struct settings *settings = &tour->run.settings;
    zc_client *plain = tour->plain = library_connect(settings);
    tour->near = library_connect_near(settings, MIB);
    tour->accounts = open_cache(plain, "accounts", (zc_cache_settings){0});
    tour->timed = open_cache(plain, "timed", (zc_cache_settings){.ttl_rule = "value.seconds"});
    tour->loaded = open_cache(
        plain, "loaded",
        (zc_cache_settings){.max_entries = settings->key_count, .policy = ZC_POLICY_GENERATIONAL});
    must(zc_processor_put(plain, "deposit", zc_text(deposit)));
    must(zc_query(plain, "CREATE INDEX ON accounts (balance)", NULL, 0, NULL));
    must(zc_watch_open(plain, zc_text("string:"), true, &tour->watch));
}

int main(int count, char **arguments) {
    struct tour tour = {.run.settings = settings_read(count, arguments)};
    set_up(&tour);
    run_start(&tour.run);
    while (!run_is_over(&tour.run, latency_now_ns())) {
        tour.round++;
        use_strings_and_events(&tour);
        use_counters_and_hashes(&tour);
        use_near_cache(&tour);
        use_ttl_rule(&tour);
        use_loader(&tour);
        use_processor_and_query(&tour);
        usleep((useconds_t)tour.run.settings.pause_us);
    }
    run_report(&tour.run, &tour.tally);

    zc_watch_close(tour.watch);
    zc_client *clients[] = {tour.plain, tour.near, tour.accounts, tour.timed, tour.loaded};
    for (size_t i = 0; i < COUNT_OF(clients); i++) zc_close(clients[i]);
    return 0;
}
