/* Counts the events of one watch, with values. Each "missed" counts as a miss. */
#include "tests/bench/driver.h"

enum { EVENTS_BETWEEN_CHECKS = 4096, WAIT_MS = 50 };

int main(int count, char **arguments) {
    static struct tally tally;
    struct run run = {.settings = settings_read(count, arguments)};
    zc_client *client = library_connect(&run.settings);
    zc_watch *watch;
    if (zc_watch_open(client, zc_text(KEY_PREFIX), 1, &watch) != ZC_OK) die("%s", zc_error());

    run_start(&run);
    while (!run_is_over(&run, latency_now_ns())) {
        for (int i = 0; i < EVENTS_BETWEEN_CHECKS; i++) {
            zc_event event;
            zc_status status = zc_watch_next(watch, WAIT_MS, &event);
            if (status == ZC_NOT_FOUND) break;
            if (status != ZC_OK) die("%s", zc_error());
            tally.misses += event.kind == ZC_EVENT_MISSED;
            tally.operations += event.kind != ZC_EVENT_MISSED;
        }
    }
    run_report(&run, &tally);
    zc_watch_close(watch);
    zc_close(client);
    return 0;
}
