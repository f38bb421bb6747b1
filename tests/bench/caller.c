/* caller: one thread that makes one blocking call at a time, through libzcache or hiredis. It
 * reports the calls' latency, and the longest gap between two that succeeded. With a pause between
 * calls it is a probe for the slowest reply. */
#include <stdlib.h>
#include <unistd.h>

#include "proto/base/slice.h"
#include "tests/bench/driver.h"

/* Short, so that the gap measures Sentinel and not this client. */
enum { SENTINEL_CLIENT_TIMEOUT_US = 100 * 1000, SENTINEL_RETRY_US = 5 * 1000 };

struct caller {
    struct run run;
    struct tally tally;
    char *key, *value;
    zc_client *library;
    redisContext *hiredis, *sentinel;
};

static void check_value(struct caller *caller, const char *bytes, size_t length) {
    if (!bytes)
        caller->tally.misses++;
    else if (!slice_equals((struct slice){bytes, length}, slice_of(caller->value)))
        die("wrong value for %s", caller->key);
}

static void library_open(struct caller *caller) {
    caller->library = library_connect(&caller->run.settings);
}

static bool library_get(struct caller *caller) {
    zc_result result;
    zc_status status = zc_get(caller->library, zc_text(caller->key), &result);
    bool answered = status == ZC_OK || status == ZC_NOT_FOUND;
    if (answered)
        check_value(caller, status == ZC_OK ? result.bytes.data : NULL, result.bytes.length);
    zc_results_free(&result, 1);
    return answered;
}

static bool library_set(struct caller *caller) {
    return zc_set(caller->library, zc_text(caller->key), zc_text(caller->value), 0) == ZC_OK;
}

static void hiredis_open(struct caller *caller) {
    caller->hiredis = hiredis_connect(&caller->run.settings);
}

static void hiredis_append(struct caller *caller, int count, const char **words) {
    redisAppendCommandArgv(caller->hiredis, count, words, NULL);
}

static redisReply *hiredis_reply(struct caller *caller) {
    void *reply;
    return redisGetReply(caller->hiredis, &reply) == REDIS_OK ? reply : NULL;
}

static bool hiredis_reply_is(struct caller *caller, int type, long long integer) {
    redisReply *reply = hiredis_reply(caller);
    bool matches = reply && reply->type == type && reply->integer == integer;
    freeReplyObject(reply);
    return matches;
}

static bool hiredis_get(struct caller *caller) {
    hiredis_append(caller, 2, (const char *[]){"GET", caller->key});
    redisReply *reply = hiredis_reply(caller);
    bool answered = reply && (reply->type == REDIS_REPLY_STRING || reply->type == REDIS_REPLY_NIL);
    if (answered) check_value(caller, reply->str, reply->len);
    freeReplyObject(reply);
    return answered;
}

static bool hiredis_set_and_wait(struct caller *caller) {
    hiredis_append(caller, 3, (const char *[]){"SET", caller->key, caller->value});
    hiredis_append(caller, 3, (const char *[]){"WAIT", "2", "0"});
    bool stored = hiredis_reply_is(caller, REDIS_REPLY_STATUS, 0);
    return hiredis_reply_is(caller, REDIS_REPLY_INTEGER, 2) && stored;
}

static void sentinel_find_primary(struct caller *caller) {
    redisReply *address = redisCommand(caller->sentinel, "SENTINEL GET-MASTER-ADDR-BY-NAME bench");
    if (!address || address->elements != 2) die("Sentinel names no primary");
    struct timeval timeout = {.tv_usec = SENTINEL_CLIENT_TIMEOUT_US};
    redisFree(caller->hiredis);
    caller->hiredis = redisConnectWithTimeout(
        "127.0.0.1", (int)strtol(address->element[1]->str, NULL, 10), timeout);
    if (!caller->hiredis) die("out of memory");
    if (!caller->hiredis->err) redisSetTimeout(caller->hiredis, timeout);
    freeReplyObject(address);
}

static void sentinel_open(struct caller *caller) {
    caller->sentinel = hiredis_connect(&caller->run.settings);
    sentinel_find_primary(caller);
}

static bool sentinel_set(struct caller *caller) {
    hiredis_append(caller, 3, (const char *[]){"SET", caller->key, caller->value});
    if (hiredis_reply_is(caller, REDIS_REPLY_STATUS, 0)) return true;
    usleep(SENTINEL_RETRY_US);
    sentinel_find_primary(caller);
    return false;
}

static const struct method {
    const char *name;
    void (*open)(struct caller *caller);
    bool (*call)(struct caller *caller);
} methods[] = {
    {"library-get", library_open, library_get},
    {"library-set", library_open, library_set},
    {"hiredis-get", hiredis_open, hiredis_get},
    {"hiredis-set-wait", hiredis_open, hiredis_set_and_wait},
    {"sentinel-set", sentinel_open, sentinel_set},
};

static const struct method *find_method(const char *name) {
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (strcmp(methods[i].name, name) == 0) return &methods[i];
    die("-m: there is no method \"%s\"; caller.c lists them", name);
}

static uint64_t sleep_until_due(const struct caller *caller) {
    uint64_t due_ns = run_due_ns(&caller->run, caller->tally.round_trips.count);
    struct timespec due = timespec_of(due_ns);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    return due_ns;
}

static void call_until_over(struct caller *caller, const struct method *method) {
    const struct settings *settings = &caller->run.settings;
    struct tally *tally = &caller->tally;
    uint64_t random_state = 0, succeeded_ns = caller->run.started_ns, now_ns;
    do {
        if (settings->pause_us) usleep((useconds_t)settings->pause_us);
        number_entry(settings, caller->key, caller->value, pick_key(settings, &random_state));

        uint64_t started_ns = settings->rate ? sleep_until_due(caller) : latency_now_ns();
        bool succeeded = method->call(caller);
        now_ns = latency_now_ns();
        latencies_add(&tally->round_trips, now_ns - started_ns);
        tally->longest_gap_ns = MAX(tally->longest_gap_ns, now_ns - succeeded_ns);
        tally->operations += succeeded;
        tally->errors += !succeeded;
        if (succeeded) succeeded_ns = now_ns;
    } while (!run_is_over(&caller->run, now_ns));
}

int main(int argument_count, char **arguments) {
    struct caller caller = {.run.settings = settings_read(argument_count, arguments)};
    const struct method *method = find_method(caller.run.settings.method);
    caller.key = key_new(&caller.run.settings);
    caller.value = value_new(&caller.run.settings);
    method->open(&caller);

    run_start(&caller.run);
    call_until_over(&caller, method);
    run_report(&caller.run, &caller.tally);
    if (caller.library) zc_close(caller.library);
    return 0;
}
