/* Each NAME_test.c defines add_tests, and main.c runs them. */
#pragma once

#include <check.h>

#include "proto/base/random.h"

void add_tests(TCase *tests);
