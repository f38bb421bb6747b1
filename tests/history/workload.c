/* Records a history of random operations on a real cluster, until standard input ends.
 *
 *   workload FILE TIMEOUT_MS PAUSE_US CLIENT...
 *
 * A CLIENT is `library=NODES` or `resp=HOST:PORT`, and runs in two threads. Each line of input is
 * answered with a JSON array of the clients' figures. Times are CLOCK_MONOTONIC. */
#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "proto/base/common.h"
#include "proto/base/memory.h"
#include "proto/base/random.h"
#include "tests/history/performer.h"

enum {
    KEYS = 16,
    COUNTER_KEYS = 4, /* never overwritten, so no lost or repeated increment can hide */
    THREADS_PER_CLIENT = 2,
    VALUE_SPACING = 1000, /* increments do not carry one written value to the next */
    PAUSE_AFTER_ERROR_US = 50000,
};

struct workload {
    FILE *history;
    uint64_t timeout_ms, pause_us;
    atomic_int_fast64_t values_drawn;
    atomic_bool stopping;
};

struct worker {
    struct workload *workload;
    const char *name;
    uint32_t number;
    pthread_t thread;
    struct performer performer;
    uint64_t random_state;
    struct history_operation previous;
    _Atomic uint64_t answered, errors, longest_gap_us, last_answer_us;
};

static uint64_t monotonic_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

static struct history_operation draw_operation(struct worker *worker) {
    static const enum history_kind mix[] = {HISTORY_GET,
                                            HISTORY_INCREMENT, /* counters get only these two */
                                            HISTORY_GET,
                                            HISTORY_GET,
                                            HISTORY_SET,
                                            HISTORY_SET_IF_ABSENT,
                                            HISTORY_COMPARE_AND_SET,
                                            HISTORY_DELETE};
    uint32_t key = random_below(&worker->random_state, KEYS);
    enum history_kind kind =
        mix[random_below(&worker->random_state, key < COUNTER_KEYS ? 2 : COUNT_OF(mix))];
    /* A swap can succeed only with a value that was seen a moment ago. */
    if (kind == HISTORY_COMPARE_AND_SET && worker->previous.key >= COUNTER_KEYS)
        key = worker->previous.key;
    return (struct history_operation){
        .client = worker->number,
        .key = key,
        .kind = kind,
        .value = kind == HISTORY_INCREMENT ? 1 : ++worker->workload->values_drawn * VALUE_SPACING,
        .expected = worker->previous.result};
}

static bool perform(struct worker *worker, struct history_operation *operation) {
    operation->start_us = monotonic_us();
    enum performer_status status = performer_run(&worker->performer, operation);
    operation->end_us = monotonic_us();
    if (status == PERFORMER_WRONG_ANSWER)
        errx(1, "%s: %s", worker->name, worker->performer.failure);
    if (status == PERFORMER_UNREACHABLE) return false;

    history_print(operation, worker->workload->history);
    if (operation->outcome == HISTORY_ANSWERED) return true;
    warnx("%s: after %" PRIu64 " ms: %s", worker->name,
          (operation->end_us - operation->start_us) / 1000, worker->performer.failure);
    return false;
}

static void *work(void *argument) {
    struct worker *worker = argument;
    while (!worker->workload->stopping) {
        struct history_operation operation = draw_operation(worker);
        if (!perform(worker, &operation)) {
            worker->errors++;
            usleep(PAUSE_AFTER_ERROR_US);
            continue;
        }
        uint64_t gap_us = operation.end_us - worker->last_answer_us;
        if (gap_us > worker->longest_gap_us) worker->longest_gap_us = gap_us;
        worker->last_answer_us = operation.end_us;
        worker->answered++;
        worker->previous = operation;
        usleep(random_below(&worker->random_state, 2 * worker->workload->pause_us + 1));
    }
    performer_close(&worker->performer);
    return NULL;
}

static struct performer open_performer(const char *client, uint64_t timeout_ms) {
    struct performer performer = {.timeout_ms = timeout_ms};
    char port[6];
    if (sscanf(client, "resp=%63[^:]:%5[0-9]", performer.host, port) == 2) {
        performer.port = (int)strtol(port, NULL, 10);
        return performer;
    }
    if (strstr(client, "library=") != client)
        errx(2, "%s is neither library=NODES nor resp=HOST:PORT", client);
    zc_options options = {
        .size = sizeof options, .nodes = strchr(client, '=') + 1, .timeout_ms = timeout_ms};
    if (zc_open(&options, &performer.library) != ZC_OK) errx(2, "%s: %s", client, zc_error());
    return performer;
}

/* A client is as well off as its worst thread. */
static void print_figures(const struct worker *workers, size_t count) {
    for (size_t first = 0; first < count; first += THREADS_PER_CLIENT) {
        uint64_t answered = UINT64_MAX, errors = 0, gap_us = 0;
        for (size_t index = first; index < first + THREADS_PER_CLIENT; index++) {
            answered = MIN(answered, workers[index].answered);
            errors += workers[index].errors;
            gap_us = MAX(gap_us, workers[index].longest_gap_us);
        }
        printf("%s{\"answered\": %" PRIu64 ", \"errors\": %" PRIu64 ", \"longest_gap_ms\": %.1f}",
               first ? ", " : "[", answered, errors, gap_us / 1000.0);
    }
    puts("]");
    fflush(stdout);
}

int main(int argc, char **argv) {
    if (argc < 5) errx(2, "usage: workload FILE TIMEOUT_MS PAUSE_US CLIENT...");
    signal(SIGPIPE, SIG_IGN); /* for hiredis */
    struct workload workload = {.history = fopen(argv[1], "w"),
                                .timeout_ms = strtoull(argv[2], NULL, 10),
                                .pause_us = strtoull(argv[3], NULL, 10)};
    if (!workload.history) err(2, "%s", argv[1]);

    size_t count = (size_t)(argc - 4) * THREADS_PER_CLIENT;
    struct worker *workers = must_allocate_zeroed(count, sizeof *workers);
    struct performer performer = {0};
    for (uint32_t number = 0; number < count; number++) {
        const char *client = argv[4 + number / THREADS_PER_CLIENT];
        if (number % THREADS_PER_CLIENT == 0)
            performer = open_performer(client, workload.timeout_ms);
        workers[number] = (struct worker){.workload = &workload,
                                          .name = client,
                                          .number = number,
                                          .performer = performer,
                                          .random_state = (uint64_t)number << 32,
                                          .last_answer_us = monotonic_us()};
        if (pthread_create(&workers[number].thread, NULL, work, &workers[number]) != 0)
            errx(1, "cannot start a thread");
    }

    for (int character; (character = getchar()) != EOF;)
        if (character == '\n') print_figures(workers, count);

    workload.stopping = true;
    for (size_t index = 0; index < count; index++) pthread_join(workers[index].thread, NULL);
    for (size_t index = 0; index < count; index += THREADS_PER_CLIENT)
        if (workers[index].performer.library) zc_close(workers[index].performer.library);
    free(workers);
    if (fclose(workload.history) != 0) err(1, "%s", argv[1]);
    return 0;
}
