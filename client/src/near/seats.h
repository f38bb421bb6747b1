/* Lets threads read the near cache with no lock. A reader takes a seat, which is memory that it
 * alone writes. The one writer learns from the seats what was hit, and when nobody can still be
 * looking at a copy that it has removed. */
#pragma once

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { SEAT_COUNT = 64, SEAT_SAMPLES = 512 };

struct seat {
    alignas(128) _Atomic uint64_t moves; /* odd while it is taken */
    _Atomic uint64_t hits, misses;
    uint64_t unreported; /* hits, of which `samples` is a fair choice */
    uint64_t samples[SEAT_SAMPLES];
};

/* Who was seated at one moment. */
struct seating {
    uint64_t moves[SEAT_COUNT];
};

/* NULL if all are taken. */
struct seat *seats_take_any(struct seat *seats);
bool seat_take(struct seat *seat);
void seat_leave(struct seat *seat);

void seat_count_hit(struct seat *seat, uint64_t tag);
void seat_count_miss(struct seat *seat);

void seats_note(const struct seat *seats, struct seating *seating);
bool seats_were_left(const struct seat *seats, const struct seating *seating);
