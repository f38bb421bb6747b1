#include "proto/base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "proto/base/common.h"
#include "proto/base/text.h"

struct unit {
    const char *shown;
    const char *spellings[3];
    uint64_t worth;
};

/* What is measured: its units, smallest first, and the complaints about it. */
struct measure {
    struct unit units[5];
    const char *malformed, *too_small;
};

static const struct measure sizes = {
    .units = {{" B", {"", "b"}, 1},
              {" KiB", {"k", "kb", "kib"}, 1ULL << 10},
              {" MiB", {"m", "mb", "mib"}, 1ULL << 20},
              {" GiB", {"g", "gb", "gib"}, 1ULL << 30},
              {" TiB", {"t", "tb", "tib"}, 1ULL << 40}},
    .malformed = "is not a size; write 512m or 12g",
    .too_small = "is less than a byte; write 512m or 12g",
};

static const struct measure times = {
    .units = {{"ms", {"ms"}, 1},
              {"s", {"s"}, 1000},
              {"m", {"m"}, 60ULL * 1000},
              {"h", {"h"}, 60ULL * 60 * 1000},
              {"d", {"d"}, 24ULL * 60 * 60 * 1000}},
    .malformed = "is not a time; write a number with ms, s, m, h or d, such as 30s",
    .too_small = "is less than a millisecond; write 1ms or more",
};

static const char too_large[] = "is too large; write a smaller number";

/* Wide enough for any product of a capped number and a unit. */
typedef unsigned __int128 wide;

static struct slice take_digits(struct slice *text) {
    struct slice digits = {text->bytes, 0};
    while (digits.length < text->length && isdigit((unsigned char)text->bytes[digits.length]))
        digits.length++;
    *text = slice_after(*text, digits.length);
    return digits;
}

/* Stops growing once it is past INT64_MAX. */
static wide whole_value(struct slice digits) {
    wide value = 0;
    for (size_t i = 0; i < digits.length && value <= INT64_MAX; i++)
        value = value * 10 + ((unsigned char)digits.bytes[i] - (unsigned)'0');
    return value;
}

/* 0.DIGITS times `worth`, rounded down. */
static uint64_t fraction_value(struct slice digits, uint64_t worth) {
    uint64_t value = 0;
    for (size_t i = digits.length; i-- > 0;)
        value = (value + (uint64_t)(digits.bytes[i] - '0') * worth) / 10;
    return value;
}

static const struct unit *find_unit(const struct measure *measure, struct slice spelling) {
    for (size_t i = 0; i < COUNT_OF(measure->units); i++) {
        const struct unit *unit = &measure->units[i];
        for (size_t j = 0; j < COUNT_OF(unit->spellings) && unit->spellings[j]; j++)
            if (slice_is_word(spelling, unit->spellings[j])) return unit;
    }
    return NULL;
}

static const char *parse(const struct measure *measure, const char *text, uint64_t *result) {
    struct slice rest = text_trim(slice_of(text));
    if (slice_equals(rest, SLICE("0"))) {
        *result = 0;
        return NULL;
    }
    struct slice whole = take_digits(&rest), fraction = SLICE("0");
    if (slice_starts_with(rest, SLICE("."))) {
        rest = slice_after(rest, 1);
        fraction = take_digits(&rest);
    }
    const struct unit *unit = find_unit(measure, text_trim(rest));
    if (!whole.length || !fraction.length || !unit) return measure->malformed;

    wide value = whole_value(whole) * unit->worth + fraction_value(fraction, unit->worth);
    if (value > INT64_MAX) return too_large;
    /* Zero often means "no limit", so nothing else may round to it. */
    if (value == 0 && whole_value(fraction) != 0) return measure->too_small;
    *result = (uint64_t)value;
    return NULL;
}

const char *units_parse_count(const char *text, uint64_t *count) {
    struct slice rest = text_trim(slice_of(text));
    struct slice digits = take_digits(&rest);
    if (!digits.length || rest.length) return "is not a count; write digits only, such as 100";
    wide value = whole_value(digits);
    if (value > INT64_MAX) return too_large;
    *count = (uint64_t)value;
    return NULL;
}

const char *units_parse_size(const char *text, uint64_t *bytes) {
    return parse(&sizes, text, bytes);
}

const char *units_parse_time(const char *text, uint64_t *ms) {
    return parse(&times, text, ms);
}

static struct units_text format(const struct measure *measure, uint64_t value) {
    const struct unit *unit = &measure->units[COUNT_OF(measure->units) - 1];
    while (unit > measure->units && value < unit->worth) unit--;
    wide tenths = ((wide)value * 10 + unit->worth / 2) / unit->worth;
    uint64_t whole = (uint64_t)(tenths / 10);
    int tenth = (int)(tenths % 10);

    struct units_text shown;
    if (tenth)
        snprintf(shown.text, sizeof shown.text, "%" PRIu64 ".%d%s", whole, tenth, unit->shown);
    else
        snprintf(shown.text, sizeof shown.text, "%" PRIu64 "%s", whole, unit->shown);
    return shown;
}

struct units_text units_format_size(uint64_t bytes) {
    return format(&sizes, bytes);
}

struct units_text units_format_time(uint64_t ms) {
    return format(&times, ms);
}
