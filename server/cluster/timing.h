/* The protocol's times. Those that follow --failure-timeout are in the files that use them. */
#pragma once

#include <stdint.h>

#define MS_US ((uint64_t)1000)
#define SECOND_US (1000 * MS_US)
#define NEVER_US UINT64_MAX

#define BEAT_US (50 * MS_US)

/* A promise outlasts its lease while the two clocks' rates differ by under 5%. */
#define LEASE_US (200 * MS_US)
#define PROMISE_US (210 * MS_US)

/* How long a closed or refused connection may be a passing fault (D2). */
#define REDIAL_GRACE_US (100 * MS_US)
