#include "client/src/io/sentry.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "client/src/io/system.h"

enum { RETRY_US = 1000 };

static bool watch(struct sentry *sentry, int descriptor, uint32_t events) {
    struct epoll_event event = {events, .data.fd = descriptor};
    return epoll_ctl(sentry->poller, EPOLL_CTL_ADD, descriptor, &event) == 0;
}

bool sentry_open(struct sentry *sentry) {
    *sentry = (struct sentry){.poller = epoll_create1(EPOLL_CLOEXEC),
                              .timer = timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC)};
    return watch(sentry, sentry->timer, EPOLLIN | EPOLLET);
}

void sentry_close(struct sentry *sentry) {
    if (sentry->poller >= 0) close(sentry->poller);
    if (sentry->timer >= 0) close(sentry->timer);
}

void sentry_wake_at(struct sentry *sentry, uint64_t due_us) {
    if (due_us == sentry->due_us) return;
    sentry->due_us = due_us;
    struct itimerspec when = {0};
    if (due_us != UINT64_MAX)
        when.it_value =
            (struct timespec){(time_t)(due_us / 1000000), (long)(due_us % 1000000 * 1000)};
    timerfd_settime(sentry->timer, TFD_TIMER_ABSTIME, &when, NULL);
}

void sentry_post(struct sentry *sentry, const struct driver *driver) {
    uint64_t due_us = driver_next_turn_us(driver);
    sentry->watched_count = driver_interests(driver, sentry->watched);
    for (size_t i = 0; i < sentry->watched_count; i++) {
        uint32_t events = sentry->watched[i].events & POLLOUT ? EPOLLIN | EPOLLOUT : EPOLLIN;
        if (!watch(sentry, sentry->watched[i].fd, events | EPOLLONESHOT))
            due_us = system_now_us() + RETRY_US;
    }
    sentry_wake_at(sentry, due_us);
}

void sentry_recall(struct sentry *sentry) {
    while (sentry->watched_count)
        epoll_ctl(sentry->poller, EPOLL_CTL_DEL, sentry->watched[--sentry->watched_count].fd, NULL);
}

bool sentry_sleep(const struct sentry *sentry) {
    struct epoll_event event;
    return epoll_wait(sentry->poller, &event, 1, -1) == 1 && event.data.fd == sentry->timer;
}
