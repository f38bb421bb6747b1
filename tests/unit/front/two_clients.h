/* A fixture for tests that each need one node and two RESP clients. */
#pragma once

#include "tests/unit/front/resp_rig.h"

static struct rig rig;
static struct client client, other;

static inline void start(struct rig_options options) {
    rig = rig_open(options);
    client = client_open(&rig);
    other = client_open(&rig);
}

static inline void stop(void) {
    client_close(&client);
    client_close(&other);
    rig_close(&rig);
}
