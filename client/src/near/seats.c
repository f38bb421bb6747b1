#include "client/src/near/seats.h"

#include <stddef.h>

#include "proto/base/random.h"

/* Threads that meet at a seat move on, so each soon has its own. */
static _Thread_local unsigned usual_seat;

bool seat_take(struct seat *seat) {
    uint64_t moves = atomic_load_explicit(&seat->moves, memory_order_relaxed);
    return moves % 2 == 0 && atomic_compare_exchange_strong(&seat->moves, &moves, moves + 1);
}

struct seat *seats_take_any(struct seat *seats) {
    for (unsigned tries = 0; tries < SEAT_COUNT; tries++) {
        struct seat *seat = &seats[usual_seat];
        if (seat_take(seat)) return seat;
        usual_seat = (usual_seat + 1) % SEAT_COUNT;
    }
    return NULL;
}

/* Only the seat's holder writes, so this needs no locked instruction. */
static uint64_t step(_Atomic uint64_t *number) {
    uint64_t before = atomic_load_explicit(number, memory_order_relaxed);
    atomic_store_explicit(number, before + 1, memory_order_release);
    return before;
}

void seat_leave(struct seat *seat) {
    step(&seat->moves);
}

/* Reservoir sampling. */
void seat_count_hit(struct seat *seat, uint64_t tag) {
    uint64_t random = step(&seat->hits);
    uint64_t place = seat->unreported++;
    if (place >= SEAT_SAMPLES) place = (random_next(&random) >> 32) * seat->unreported >> 32;
    if (place < SEAT_SAMPLES) seat->samples[place] = tag;
}

void seat_count_miss(struct seat *seat) {
    step(&seat->misses);
}

void seats_note(const struct seat *seats, struct seating *seating) {
    for (unsigned i = 0; i < SEAT_COUNT; i++) seating->moves[i] = seats[i].moves;
}

bool seats_were_left(const struct seat *seats, const struct seating *seating) {
    for (unsigned i = 0; i < SEAT_COUNT; i++)
        if (seating->moves[i] % 2 && seats[i].moves == seating->moves[i]) return false;
    return true;
}
