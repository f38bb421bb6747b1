#include "server/query/error.h"

#include <stdarg.h>
#include <stdio.h>

bool query_fail(struct query_error *error, const char *format, ...) {
    if (query_failed(error)) return false;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    return false;
}
