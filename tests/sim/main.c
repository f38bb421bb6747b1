/* Runs a range of seeds. They run in a child process, so that a crash, a sanitizer's report or an
 * endless loop is pinned on its seed like any other failure. */
#include <getopt.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/sim/run.h"

#define USAGE                                                                   \
    "usage: sim [--trace | --frames] [--failures N] SEED | FIRST-LAST\n"        \
    "  --trace       print faults, log lines and changes in ZooKeeper\n"        \
    "  --frames      and also every frame between nodes, and every operation\n" \
    "  --failures N  stop after that many seeds have failed (10)\n"

enum { REPLAY_EVERY = 50, MOST_SECONDS_A_SEED = 120, SEEDS_FOR_ALL_EVIDENCE = 2000 };

struct options {
    uint64_t first_seed, last_seed, most_failures;
    enum trace_level trace_level;
};

/* Shared with the child. */
struct progress {
    uint64_t seed;
    struct totals totals;
};

static bool parse_options(int count, char **words, struct options *options) {
    static const struct option known[] = {{"trace", no_argument, NULL, TRACE_EVENTS},
                                          {"frames", no_argument, NULL, TRACE_FRAMES},
                                          {"failures", required_argument, NULL, 'n'},
                                          {0}};
    *options = (struct options){.most_failures = 10};
    for (int option; (option = getopt_long(count, words, "", known, NULL)) != -1;) {
        if (option == '?') return false;
        if (option == 'n')
            options->most_failures = strtoull(optarg, NULL, 10);
        else
            options->trace_level = (enum trace_level)option;
    }
    if (optind != count - 1) return false;
    char *end;
    options->first_seed = options->last_seed = strtoull(words[optind], &end, 10);
    if (*end == '-') options->last_seed = strtoull(end + 1, &end, 10);
    return end != words[optind] && !*end && options->first_seed <= options->last_seed &&
           options->most_failures;
}

static bool has_work(const struct options *options, const struct progress *progress) {
    return progress->seed <= options->last_seed &&
           progress->totals.failures < options->most_failures;
}

static void report_failure(struct progress *progress, const char *failure) {
    printf("seed %" PRIu64 ": %s\n", progress->seed, failure);
    progress->totals.failures++;
}

static void run_seeds(const struct options *options, struct progress *progress) {
    for (; has_work(options, progress); progress->seed++) {
        alarm(MOST_SECONDS_A_SEED);
        struct run_result result =
            run_seed(progress->seed, options->trace_level, &progress->totals);
        if (result.failure[0]) {
            report_failure(progress, result.failure);
        } else if (progress->seed % REPLAY_EVERY == 0) {
            struct run_result replay = run_seed(progress->seed, TRACE_NOTHING, &(struct totals){0});
            if (replay.fingerprint != result.fingerprint)
                report_failure(progress, "a second run took another course");
        }
    }
}

static void supervise(const struct options *options, struct progress *progress) {
    pid_t child = fork();
    if (child == 0) {
        run_seeds(options, progress);
        exit(EXIT_SUCCESS);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0) {
        perror("sim");
        exit(EXIT_FAILURE);
    }
    if (status == 0) return;
    if (has_work(options, progress)) {
        report_failure(progress, WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                                                     : "see the sanitizer's report");
        progress->totals.runs++;
        progress->seed++;
    } else {
        puts("one of the seeds leaked memory");
        progress->totals.failures++;
    }
}

static void print_totals(const struct totals *totals) {
    printf("%" PRIu64 " seeds, %" PRIu64 " failed: %" PRIu64 " simulated seconds, %" PRIu64
           " events, %" PRIu64 " storms, %" PRIu64 " epochs, %" PRIu64 " operations; %" PRIu64
           " restarted warm, %" PRIu64 " needed the operator, %" PRIu64 " histories undecided\n",
           totals->runs, totals->failures, totals->simulated_us / SECOND_US, totals->events,
           totals->storms, totals->epochs, totals->operations, totals->warm_restarts,
           totals->rescues, totals->undecided_histories);
    if (totals->failures) puts("To see a run: make sim SEEDS=N SIM_FLAGS=--trace");
}

/* False if there were enough seeds, and yet some check had nothing to judge. */
static bool weigh_evidence(const struct totals *totals) {
    bool is_enough = true;
    for (enum evidence each = 0; each < EVIDENCE_COUNT; each++) {
        bool lacks = totals->evidence[each] == 0 && totals->runs >= SEEDS_FOR_ALL_EVIDENCE;
        printf("%10" PRIu64 " %s%s\n", totals->evidence[each], evidence_name(each),
               lacks ? ": FAILED, as this was never put to the test" : "");
        is_enough &= !lacks;
    }
    return is_enough;
}

int main(int count, char **words) {
    struct options options;
    if (!parse_options(count, words, &options)) {
        fputs(USAGE, stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    /* Each run reuses the last one's memory, rather than fault it in again. */
    mallopt(M_TRIM_THRESHOLD, 256 * MIB);
    mallopt(M_MMAP_THRESHOLD, 32 * MIB);

    struct progress *progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (progress == MAP_FAILED) out_of_memory(sizeof *progress);
    progress->seed = options.first_seed;
    while (has_work(&options, progress)) supervise(&options, progress);
    bool has_evidence = weigh_evidence(&progress->totals);
    print_totals(&progress->totals);
    return progress->totals.failures || !has_evidence ? EXIT_FAILURE : EXIT_SUCCESS;
}
