/* A fuzz target feeds any bytes to one parser, inside a real node, and aborts if the node
 * misbehaves. libFuzzer drives the targets in `make fuzz`, and corpus_test.c in `make test`. */
#pragma once

#include "proto/base/buffer.h"

typedef void seed_taker(struct slice seed);

struct target {
    const char *name;
    /* Whether the node took the input as a good one. It must so take every seed. */
    bool (*run)(struct slice input);
    /* Makes good inputs with today's code, so that they never go out of date. */
    void (*sow)(seed_taker *take);
};

extern const struct target resp_target, native_target, peer_target, sql_target, snapshot_target,
    journal_target, definitions_target;

static const struct target *const targets[] = {
    &resp_target,     &native_target,  &peer_target,        &sql_target,
    &snapshot_target, &journal_target, &definitions_target,
};
