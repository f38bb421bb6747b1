/* Which fields of a zc_op each kind reads. */
#pragma once

#include <stdbool.h>

#include "client/include/zcache.h"

static inline bool is_set(const zc_op *op) {
    return op->kind >= ZC_SET && op->kind <= ZC_SET_IF_EQUAL;
}

static inline bool has_arguments(const zc_op *op) {
    return op->kind >= ZC_PROCESS && op->kind <= ZC_QUERY;
}

static inline bool is_on_hash(const zc_op *op) {
    return op->kind >= ZC_GET_FIELD;
}

static inline bool has_pairs(const zc_op *op) {
    return op->kind == ZC_SET_FIELDS || op->kind == ZC_RESTORE_HASH;
}

static inline bool has_field(const zc_op *op) {
    return is_on_hash(op) && op->kind != ZC_GET_FIELDS && !has_pairs(op);
}

static inline bool restores(const zc_op *op) {
    return op->kind == ZC_RESTORE || op->kind == ZC_RESTORE_HASH;
}

static inline bool has_words(const zc_op *op) {
    return op->kind == ZC_COMMAND || has_arguments(op) || has_pairs(op);
}

static inline bool has_value(const zc_op *op) {
    return is_set(op) || op->kind == ZC_RESTORE || op->kind == ZC_PUT_PROCESSOR ||
           op->kind == ZC_SET_FIELD || has_arguments(op);
}

static inline bool has_key(const zc_op *op) {
    return op->kind <= ZC_SCAN || op->kind == ZC_LIST_CACHES ||
           (op->kind >= ZC_RESTORE && op->kind <= ZC_DROP_PROCESSOR) || op->kind == ZC_PROCESS ||
           op->kind == ZC_PROCESS_WHERE || op->kind == ZC_QUERY_MORE || op->kind >= ZC_GET_WITH_TTL;
}

static inline bool asks_hot_keys(const zc_op *op) {
    return op->kind == ZC_HOT_KEYS || op->kind == ZC_HOT_KEYS_RESET;
}
