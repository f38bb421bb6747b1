/* This node's own figures and settings, under the names that Redis tools look for. */
#pragma once

#include "server/front/connection.h"

#define EVICTION_POLICY "allkeys-lru"

/* INFO: the named sections, or all. */
void info_report(const struct front *front, const struct slice *sections, size_t section_count,
                 struct instant now, struct reply *reply);
