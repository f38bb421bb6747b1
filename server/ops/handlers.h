/* Declares the functions that the table's rows name. */
#pragma once

#include "server/ops/execution.h"

#define OP(name, handler, ...) void handler(struct execution *run);
#define MIXED_OP(name, handler, only_reads, ...) \
    OP(name, handler, __VA_ARGS__) bool only_reads(const struct request *request);
#include "server/ops/rows.h"
#undef OP
#undef MIXED_OP
