#include "server/io/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "proto/base/text.h"
#include "server/io/clock.h"

enum { RATION_LINES = 10, RATION_PERIOD_US = 60 * 1000 * 1000 };

void log_line(const char *format, ...) {
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    text_mask(text);

    struct timespec now;
    struct tm parts;
    char date[sizeof "2000-01-01T00:00:00"];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(date, sizeof date, "%FT%T", gmtime_r(&now.tv_sec, &parts));
    fprintf(stderr, "%s.%03ldZ %s\n", date, now.tv_nsec / 1000000, text);
}

bool log_ration_allows(struct log_ration *ration) {
    uint64_t now_boot_us = clock_now().boot_us;
    if (now_boot_us >= ration->renewal_boot_us)
        *ration = (struct log_ration){.renewal_boot_us = now_boot_us + RATION_PERIOD_US};
    if (ration->lines == RATION_LINES) log_line("leaving out more such lines for up to a minute");
    return ration->lines++ < RATION_LINES;
}
