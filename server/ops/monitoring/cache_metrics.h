/* The metrics of each cache, and of each generation of a generational one. */
#pragma once

#include "server/data/dataset.h"
#include "server/ops/monitoring/exposition.h"

void expose_caches(struct exposition *page, const struct dataset *dataset);
