#include "client/src/api/failure.h"

#include <stdarg.h>
#include <stdio.h>

#include "proto/base/text.h"

/* Like errno, and the library's only state outside its handles. */
static _Thread_local char last_error[512];

const char *zc_error(void) {
    return last_error;
}

zc_status fail_with(zc_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_error, sizeof last_error, format, arguments);
    va_end(arguments);
    text_mask(last_error);
    return status;
}

zc_status fail_for_resources(void) {
    return fail_with(ZC_NO_RESOURCES, "the system has no memory or thread to spare");
}

zc_status fail_unless_sized(const void *given, size_t first_size, size_t known_size,
                            const char *type) {
    size_t size = *(const size_t *)given;
    if (size < first_size || size % sizeof size)
        return fail_with(ZC_INVALID, "set the size to sizeof(%s)", type);
    for (size_t i = known_size; i < size; i++)
        if (((const char *)given)[i])
            return fail_with(ZC_INVALID, "a field of %s needs a newer libzcache", type);
    return ZC_OK;
}
