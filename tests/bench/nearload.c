/* nearload: blocking calls through a near cache that has read every key, or through hiredis. Keys
 * are picked by Zipf's law. -c is the number of threads, and -m one of:
 *
 *   near, hiredis  reads, and -w percent of writes
 *   sealed         near hits, in a thread that the kernel kills at its first system call
 *   invalidation   the time from the start of another client's write until the copy is gone */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proto/base/memory.h"
#include "proto/base/random.h"
#include "tests/bench/driver.h"

enum { TRACE_STEPS = 1 << 20, STEPS_PER_LOOK = 256, WRITES = 1 << 30, MAX_THREADS = 64 };

static struct run run;
static zc_client *near;
static char (*keys)[KEY_BYTES];
static uint32_t trace[TRACE_STEPS]; /* keys' numbers, plus WRITES for a write */

struct near_caller {
    pthread_t thread;
    size_t first_step;
    uint64_t operations;
};

static void make_trace(void) {
    const struct settings *settings = &run.settings;
    keys = must_allocate(settings->key_count * KEY_BYTES);
    for (uint64_t i = 0; i < settings->key_count; i++)
        write_digits(mempcpy(keys[i], KEY_PREFIX, KEY_BYTES - DIGITS), i);
    uint64_t random = 0;
    for (size_t i = 0; i < TRACE_STEPS; i++) {
        double share = (double)random_below(&random, 1 << 30) / (1 << 30);
        trace[i] = (uint32_t)pow((double)settings->key_count + 1, share) - 1;
        if (pick_set(settings, &random)) trace[i] += WRITES;
    }
}

static zc_bytes key_at(uint32_t number) {
    return (zc_bytes){keys[number], KEY_BYTES};
}

static void check_value(uint32_t number, const char *bytes, size_t length) {
    if (length != run.settings.value_bytes ||
        memcmp(bytes, keys[number] + KEY_BYTES - DIGITS, DIGITS) != 0)
        die("wrong value for key %u", number);
}

static void near_read(uint32_t number) {
    zc_result result;
    zc_get(near, key_at(number), &result);
    check_value(number, result.bytes.data, result.bytes.length);
    zc_results_free(&result, 1);
}

static void hiredis_read(redisContext *hiredis, uint32_t number) {
    redisReply *reply = redisCommand(hiredis, "GET %b", keys[number], (size_t)KEY_BYTES);
    if (!reply) die("%s", hiredis->errstr);
    check_value(number, reply->str, reply->len);
    freeReplyObject(reply);
}

static void write_key(zc_client *library, redisContext *hiredis, uint32_t number, char *value) {
    write_digits(value, number);
    if (library) {
        if (zc_set(library, key_at(number), zc_text(value), 0) != ZC_OK) die("%s", zc_error());
        return;
    }
    redisReply *reply = redisCommand(hiredis, "SET %b %s", keys[number], (size_t)KEY_BYTES, value);
    if (!reply || reply->type != REDIS_REPLY_STATUS) die("a SET failed");
    freeReplyObject(reply);
}

static void *follow_trace(void *argument) {
    struct near_caller *caller = argument;
    redisContext *hiredis = near ? NULL : hiredis_connect(&run.settings);
    char *value = value_new(&run.settings);
    size_t step = caller->first_step;
    do {
        uint32_t number = trace[step++ % TRACE_STEPS];
        if (number >= WRITES)
            write_key(near, hiredis, number - WRITES, value);
        else if (near)
            near_read(number);
        else
            hiredis_read(hiredis, number);
    } while (step % STEPS_PER_LOOK || !run_is_over(&run, latency_now_ns()));
    caller->operations = step - caller->first_step;
    redisFree(hiredis);
    free(value);
    return NULL;
}

/* The scheduler can take longer than a run to move two new threads apart. */
static void pin(pthread_t thread, size_t place) {
    cpu_set_t allowed, chosen;
    sched_getaffinity(0, sizeof allowed, &allowed);
    place %= (size_t)CPU_COUNT(&allowed);
    CPU_ZERO(&chosen);
    for (size_t cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && seen++ == place) CPU_SET(cpu, &chosen);
    pthread_setaffinity_np(thread, sizeof chosen, &chosen);
}

static void run_callers(struct tally *tally) {
    struct near_caller callers[MAX_THREADS];
    size_t count = MIN(run.settings.connections, MAX_THREADS);
    for (size_t i = 0; i < count; i++) {
        callers[i].first_step = i * TRACE_STEPS / count;
        if (pthread_create(&callers[i].thread, NULL, follow_trace, &callers[i])) die("no thread");
        if (count > 1) pin(callers[i].thread, i);
    }
    for (size_t i = 0; i < count; i++) {
        pthread_join(callers[i].thread, NULL);
        tally->operations += callers[i].operations;
    }
}

static _Noreturn void run_sealed(void) {
    struct sock_filter only_exit[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
              &(struct sock_fprog){COUNT_OF(only_exit), only_exit}) != 0)
        die("this system has no seccomp filters");
    for (size_t step = 0; !run_is_over(&run, latency_now_ns()); step++)
        near_read(trace[step % TRACE_STEPS]);
    _exit(0);
}

static uint64_t invalidations(void) {
    zc_near_stats stats = {.size = sizeof stats};
    zc_near_statistics(near, &stats);
    return stats.invalidations;
}

static void time_invalidations(struct tally *tally) {
    zc_client *writer = library_connect(&run.settings);
    char *value = value_new(&run.settings);
    while (!run_is_over(&run, latency_now_ns())) {
        near_read(0);
        uint64_t started_ns = latency_now_ns();
        write_key(writer, NULL, 0, value);
        while (invalidations() == tally->operations) sched_yield();
        latencies_add(&tally->round_trips, latency_now_ns() - started_ns);
        tally->operations++;
    }
    free(value);
    zc_close(writer);
}

int main(int argument_count, char **arguments) {
    run.settings = settings_read(argument_count, arguments);
    const char *method = run.settings.method;
    make_trace();
    if (strcmp(method, "hiredis") != 0) {
        near = library_connect_near(&run.settings, 64 * MIB);
        for (uint32_t i = 0; i < run.settings.key_count; i++) near_read(i);
    }

    static struct tally tally;
    run_start(&run);
    if (strcmp(method, "sealed") == 0) run_sealed();
    if (strcmp(method, "invalidation") == 0)
        time_invalidations(&tally);
    else
        run_callers(&tally);
    run_report(&run, &tally);
    zc_close(near);
    return 0;
}
