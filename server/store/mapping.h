/* Memory straight from the system, so that it can be given back. */
#pragma once

#include <stdbool.h>

#include "proto/base/common.h"

#define HUGE_PAGE_BYTES (2 * MIB)

/* Aligned to a huge page, and not resident until it is written. Aborts if there is none. */
char *mapping_open(size_t length, bool use_huge_pages);
void mapping_close(char *bytes, size_t length);

/* Returns where a whole mapping now lies, or NULL if the system refuses and it stays as it was. */
char *mapping_resize(char *bytes, size_t old_length, size_t length);

/* Makes a range resident in one step, which costs less than a fault for each page. */
void mapping_populate(char *bytes, size_t length);

/* Lets the system turn a range that is in use into huge pages, in its own time: doing it at once
 * can take 10 ms. */
void mapping_allow_huge_pages(char *bytes, size_t length);

/* Gives a range's memory back, and keeps its addresses. */
void mapping_release(char *bytes, size_t length);
