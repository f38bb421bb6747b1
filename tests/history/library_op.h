/* An operation of a history as libzcache takes it. */
#pragma once

#include "client/include/zcache.h"
#include "tests/history/history.h"

/* The operation's numbers as they are stored. */
struct operation_words {
    const char *key;
    char value[24], expected[24];
};

/* Borrows `words`. */
static inline zc_op library_op(const struct history_operation *operation,
                               const struct operation_words *words) {
    static const zc_kind kinds[] = {[HISTORY_GET] = ZC_GET,
                                    [HISTORY_SET] = ZC_SET,
                                    [HISTORY_SET_IF_ABSENT] = ZC_SET_IF_ABSENT,
                                    [HISTORY_COMPARE_AND_SET] = ZC_SET_IF_EQUAL,
                                    [HISTORY_DELETE] = ZC_DELETE,
                                    [HISTORY_INCREMENT] = ZC_INCREMENT};
    return (zc_op){.kind = kinds[operation->kind],
                   .key = zc_text(words->key),
                   .value = zc_text(words->value),
                   .expected = zc_text(words->expected),
                   .amount = operation->value};
}
