#include "tests/sim/world.h"

#include <stdarg.h>

void world_trace(const struct world *world, const char *who, const char *format, ...) {
    printf("%10.6f %-9s ", (double)world->now_us / SECOND_US, who);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}

void world_fail(struct world *world, const char *format, ...) {
    if (world->failure[0]) return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(world->failure, sizeof world->failure, format, arguments);
    va_end(arguments);
    TRACE(world, "judge", "FAILED: %s", world->failure);
}

uint64_t draw_scale(struct world *world, uint64_t least, uint64_t most) {
    uint64_t doublings = (uint64_t)(64 - __builtin_clzll(most / least));
    uint64_t low = least << draw_below(world, doublings);
    return draw_between(world, low, MIN(2 * low, most));
}

void draw_bytes(struct world *world, uint8_t *bytes, size_t count) {
    for (size_t i = 0; i < count; i++) bytes[i] = (uint8_t)draw(world);
}
