/* EXPLAIN: a row for each step of a plan. */
#pragma once

#include "server/query/page.h"
#include "server/query/plan.h"
#include "server/query/progress.h"

/* Begins the page. For EXPLAIN ANALYZE, the progress is that of the finished query. */
void explain(struct result_page *page, const struct statement *statement, const struct plan *plan,
             const struct progress *progress);
