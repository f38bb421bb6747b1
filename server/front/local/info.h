/* INFO: this node's figures and its leader's, under the names that Redis tools look for. */
#pragma once

#include "server/front/connection.h"

#define EVICTION_POLICY "allkeys-lru"

/* This node's part of CONFIG RESETSTAT. */
void info_reset(struct front *front);
