#include "server/io/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "proto/base/printable.h"

void log_line(const char *format, ...) {
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    make_printable(text);

    struct timespec now;
    struct tm parts;
    char date[sizeof "2000-01-01T00:00:00"];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(date, sizeof date, "%FT%T", gmtime_r(&now.tv_sec, &parts));
    fprintf(stderr, "%s.%03ldZ %s\n", date, now.tv_nsec / 1000000, text);
}
