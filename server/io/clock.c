#include "server/io/clock.h"

#include <stdlib.h>
#include <time.h>
#include <uv.h>

#include "server/io/log.h"

static uint64_t read_us(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_nsec / 1000;
}

uint64_t clock_boot_us(void) {
    return read_us(CLOCK_BOOTTIME);
}

/* Not libuv's clock, which stands still in a callback and while the machine is suspended. */
struct instant clock_now(void) {
    return (struct instant){clock_boot_us(), read_us(CLOCK_REALTIME) / 1000};
}

void random_fill(void *bytes, size_t count) {
    int error = uv_random(NULL, NULL, bytes, count, 0, NULL);
    if (!error) return;
    log_line("the system gives no random numbers: %s", uv_strerror(error));
    abort();
}
