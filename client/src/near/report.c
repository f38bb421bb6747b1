#include "client/src/near/report.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_KEYS = 2 * SEAT_SAMPLES, COUNT_BYTES = 21, SEAT_TRIES = 100, TIMEOUT_US = 10000000 };

#define MAX_REPORTED_BYTES MIB

struct hit_copies {
    struct near_copy *copies[MAX_KEYS];
    size_t count, key_bytes;
};

static void add_report(struct hit_reports *reports, const char *cache,
                       struct near_copy *const *copies, size_t count, uint64_t now_us) {
    size_t word_count = 1 + 2 * count, text_bytes = strlen(cache) + 1;
    for (size_t i = 0; i < count; i++) text_bytes += copies[i]->key_length + COUNT_BYTES;
    struct hit_report *report = malloc(sizeof *report + word_count * sizeof(zc_bytes) + text_bytes);
    if (!report) return;

    char *room = (char *)(report->words + word_count);
    *report =
        (struct hit_report){.job = {&report->op, &report->result, 1, room,
                                    .deadline_us = now_us + TIMEOUT_US, .is_report = true},
                            .op = {ZC_COMMAND, .words = report->words, .word_count = word_count}};
    room = stpcpy(room, cache) + 1;
    zc_bytes *word = report->words;
    *word++ = zc_text("ZC.TOUCHED");
    for (size_t i = 0; i < count; i++) {
        *word++ = (zc_bytes){room, copies[i]->key_length};
        room = mempcpy(room, copies[i]->bytes, copies[i]->key_length);
        snprintf(room, COUNT_BYTES, "%" PRIu64, copies[i]->unreported);
        *word++ = zc_text(room);
        room += COUNT_BYTES;
    }
    list_append(&reports->unfinished, &report->in_reports);
}

/* Each sample stands for an equal part of the seat's hits. */
static void empty_seat(struct seat *seat, const struct copy_table *table, struct hit_copies *hit) {
    size_t count = MIN(seat->unreported, SEAT_SAMPLES);
    for (size_t i = 0; i < count && hit->key_bytes < MAX_REPORTED_BYTES; i++) {
        struct near_copy *copy = copies_find_tag(table, seat->samples[i]);
        if (!copy) continue;
        if (!copy->unreported) {
            hit->copies[hit->count++] = copy;
            hit->key_bytes += copy->key_length;
        }
        copy->unreported += (seat->unreported + i) / count;
    }
    seat->unreported = 0;
}

/* A busy reader is seated much of the time. */
static void visit_seat(struct seat *seat, const struct copy_table *table, struct hit_copies *hit) {
    for (unsigned tries = 0; tries < SEAT_TRIES; tries++) {
        if (!seat_take(seat)) continue;
        empty_seat(seat, table, hit);
        seat_leave(seat);
        return;
    }
}

static int compare_caches(const void *a, const void *b) {
    return strcmp(copy_cache(*(struct near_copy *const *)a),
                  copy_cache(*(struct near_copy *const *)b));
}

void reports_add_hits(struct hit_reports *reports, struct copy_table *table, uint64_t now_us) {
    struct hit_copies hit = {0};
    for (unsigned i = 0; i < SEAT_COUNT && hit.count + SEAT_SAMPLES <= MAX_KEYS; i++)
        visit_seat(&table->seats[reports->next_seat++ % SEAT_COUNT], table, &hit);

    qsort(hit.copies, hit.count, sizeof(struct near_copy *), compare_caches);
    for (size_t first = 0, end = 0; first < hit.count; first = end) {
        while (end < hit.count && compare_caches(&hit.copies[first], &hit.copies[end]) == 0) end++;
        add_report(reports, copy_cache(hit.copies[first]), &hit.copies[first], end - first, now_us);
    }
    for (size_t i = 0; i < hit.count; i++) hit.copies[i]->unreported = 0;
}

void reports_add_ping(struct hit_reports *reports, uint64_t now_us) {
    add_report(reports, "", NULL, 0, now_us);
}

void report_free(struct hit_report *report) {
    list_remove(&report->in_reports);
    zc_results_free(&report->result, 1);
    free(report);
}
