/* A clean stop: hand over or leave the view, finish the calls in hand, then exit (S1 to S3). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct partition;

struct stopping {
    bool begun;
    uint64_t begun_boot_us;
};

void stopping_begin(struct partition *node);
void stopping_advance(struct partition *node);
