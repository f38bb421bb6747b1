/* Puts a file in the program. At file scope, EMBED(page, "server/console/index.html") defines
 * `struct slice page(void)`. The Makefile must name the file as a prerequisite of the object. */
#pragma once

#include <stdint.h>

#include "proto/base/slice.h"

#define EMBED(name, path)                                                                     \
    __asm__(".pushsection .rodata\n"                                                          \
            ".globl embedded_" #name ", embedded_" #name "_end\n"                             \
            "embedded_" #name ": .incbin \"" path "\"\n"                                      \
            "embedded_" #name "_end:\n"                                                       \
            ".popsection");                                                                   \
    extern const char embedded_##name[], embedded_##name##_end[];                             \
    static struct slice name(void) {                                                          \
        return (struct slice){embedded_##name,                                                \
                              (uintptr_t)embedded_##name##_end - (uintptr_t)embedded_##name}; \
    }
