/* This node's own figures and settings, under the names that Redis tools look for. */
#pragma once

#include "server/front/connection.h"

/* INFO: the named sections, or all. */
void info_report(const struct front *front, const struct slice *sections, size_t section_count,
                 struct instant now, struct reply *reply);

/* CONFIG GET: the settings that match any of the glob patterns. */
void info_settings(const struct front *front, const struct slice *patterns, size_t pattern_count,
                   struct reply *reply);
