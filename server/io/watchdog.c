#include "server/io/watchdog.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "server/io/clock.h"
#include "server/script/meter.h"

enum { REPEAT_US = 5000, US_PER_S = 1000000 };

static timer_t timer;
static _Atomic uint64_t alarm_boot_us = UINT64_MAX;
static struct meter *_Atomic watched;

static void set_alarm(uint64_t boot_us) {
    alarm_boot_us = boot_us;
    struct itimerspec when = {
        .it_value = {(time_t)(boot_us / US_PER_S), (long)(boot_us % US_PER_S * 1000)}};
    timer_settime(timer, TIMER_ABSTIME, &when, NULL);
}

static void on_alarm(int number) {
    (void)number;
    alarm_boot_us = UINT64_MAX;
    struct meter *meter = watched;
    if (!meter) return;
    int saved_errno = errno;
    bool is_late = clock_boot_us() >= meter->deadline_us;
    if (is_late) meter_alert(meter);
    set_alarm(is_late ? clock_boot_us() + REPEAT_US : meter->deadline_us);
    errno = saved_errno;
}

/* The handler runs on this thread, so only the compiler could reorder what the two share. */
static void watch(struct meter *meter) {
    atomic_store_explicit(&watched, meter, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst);
    if (meter && meter->deadline_us < alarm_boot_us) set_alarm(meter->deadline_us);
}

void watchdog_start(void) {
#ifdef __SANITIZE_THREAD__
    return; /* it holds a signal back until the next call to libc, which a loop may never make */
#endif
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM};
    event._sigev_un._tid = gettid(); /* glibc 2.36 has no other name for it */
    if (timer_create(CLOCK_BOOTTIME, &event, &timer) != 0) return;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_RESTART}, NULL);
    sigset_t only_alarm;
    sigemptyset(&only_alarm);
    sigaddset(&only_alarm, SIGALRM);
    pthread_sigmask(SIG_UNBLOCK, &only_alarm, NULL);
    meter_use_watchdog(watch);
}
