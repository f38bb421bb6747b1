/* Counts, sizes and times as people write and read them.
 *
 * A parser returns NULL and sets its result, or returns a constant complaint that is written to
 * follow the quoted text:   printf("--max-memory: \"%s\" %s", text, complaint);
 * Results never exceed INT64_MAX. Nothing here allocates. */
#pragma once

#include <stdint.h>

/* Digits only: "0", "1000". */
const char *units_parse_count(const char *text, uint64_t *count);

/* "4096", "64m", "64mb", "64MiB", "64 M", "1.5g". Every unit is a power of 1024. */
const char *units_parse_size(const char *text, uint64_t *bytes);

/* "250ms", "1.5s", "10m", "2h", "7d". Only "0" may go without a unit. */
const char *units_parse_time(const char *text, uint64_t *ms);

/* Lives until the end of the statement: printf("%s", units_format_size(bytes).text). */
struct units_text {
    char text[32];
};

/* Rounded to a tenth of the largest unit that fits: "512 B", "1.5 MiB", "250ms", "2.5h". */
struct units_text units_format_size(uint64_t bytes);
struct units_text units_format_time(uint64_t ms);
